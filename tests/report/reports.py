"""Making a report, and reading its data."""

import json
import re

from tests.reference.true_results import run

ODD = "</script><img src=x onerror=console.error(1)> $data &amp; \"'<!--"


def report(results, *options):
    """(the scans in a new report, by id and in its order; what the command said)."""
    path = results.with_name("a report #1.html")
    said = run("report", results, "-o", path, *options)
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text("utf-8"))[1])
    return {scan["id"]: scan for scan in data["scans"]}, said
