"""Options that several subcommands share."""

from collections.abc import Callable
from typing import Any

import click

overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace a file that was edited or is not this command's; never results or scans."
)
only_ok_option = click.option("--only-ok", is_flag=True, help="Leave out the scans that are to review.")
measures_option = click.option("--measures", metavar="FILE", help="A TOML file of your own measures.")
units_option = click.option("--units", metavar="UNIT", help="mm, cm, m, in, or mm per unit.  [default: guessed]")
late_units_option = click.option(
    "--units", metavar="UNIT", help="mm, cm, m, in, or mm per unit, for scans detected without --units."
)


def parallel_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --jobs and --scheduler, which go to the library as `jobs` and `executor`."""
    jobs = click.option("-j", "--jobs", type=click.IntRange(min=1), help="Processes to run.  [default: one a core]")
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
    return jobs(scheduler(command))


names_option = click.option(
    "--names", metavar="A,B,...|FILE", help="Names, in order, for labels that have none, as in TPS or a bare table."
)
