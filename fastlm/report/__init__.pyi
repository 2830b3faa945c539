from .person import write_person as write_person
from .writing import Report as Report
from .writing import write_report as write_report
