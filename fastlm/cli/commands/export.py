"""`fastlm export`."""

from typing import Any

import click

from fastlm.cli.options import late_units_option, only_ok_option, overwrite_option
from fastlm.cli.progress import Progress, one_line
from fastlm.cli.running import long_run


@click.command()
@click.argument("results", metavar="RESULTS.h5")
@click.option("-o", "--output", metavar="PATH", required=True, help="The file, or the folder, to write.")
@click.option("--format", metavar="FORMAT", help="One of those above.  [default: by the suffix]")
@click.option("--dense", is_flag=True, help="Write the dense points, and not the landmarks.")
@click.option("--scans", is_flag=True, help="Write the whole scans, with their textures and transforms, in --frame.")
@click.option("--frame", metavar="FRAME", help="face or frankfort: write mm in that frame.  [with --scans: face]")
@click.option("--inferred", is_flag=True, help="Write unseen points too, where the format cannot mark them.")
@click.option("--aligned", is_flag=True, help="Write Procrustes coordinates, in mm, and not each scan's own.")
@click.option("--symmetric", is_flag=True, help="Write the symmetric component of those, and the table of pairs.")
@click.option("--asymmetric", is_flag=True, help="Write their asymmetric component, and the table of pairs.")
@click.option("--pairs", is_flag=True, help="Add NAME_pairs.csv, with the rows of the left and right points.")
@click.option(
    "--subjects", metavar="SHEET", help="Add a CSV or Excel sheet's columns, to a CSV or in NAME_subjects.csv."
)
@click.option("--scaling/--no-scaling", default=True, help="With --aligned: bring faces to one size.  [default: yes]")
@late_units_option
@only_ok_option
@overwrite_option
def command(results: str, output: str, scans: bool, **options: Any) -> None:
    """Write landmarks, dense points or whole scans for other tools.

    \b
    Landmarks, in one file:     csv wide-csv tps morphologika npy npz
      with a file for each scan:  mrk.json fcsv pp ljson bare-csv
    Dense points, in one file:  csv npy npz
      with a file for each scan:  ply ascii-ply obj bare-csv
    Whole scans:                obj ply
    """
    what = "whole surface" if scans else "dense points" if options["dense"] else "landmarks"
    with long_run("Files that were being written are left as they were."), Progress("Exporting") as progress:
        from fastlm.export.results import export_results
        from fastlm.export.scans import export_scans

        if scans:
            exported = export_scans(results, output, progress=progress, **_for_scans(options))
        else:
            exported = export_results(results, output, progress=progress, **options)
    count = len(exported.ids)
    place = f"{exported.path}, a file for each" if exported.path.is_dir() else exported.path
    click.echo(one_line(f"Wrote the {what} of {count:,} scan{'s' * (count != 1)} to {place}."))
    for note in exported.notes:
        click.echo(one_line(note), err=True)
    if exported.failed:
        raise SystemExit(1)


def _for_scans(options: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value not in (None, name == "scaling")}
    for name in given.keys() - {"frame", "format", "units", "only_ok", "overwrite"}:
        raise click.UsageError(f"--{'no-' * (name == 'scaling')}{name} is for points, and does not go with --scans")
    return given
