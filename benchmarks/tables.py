"""Rewrite the docs' tables from the output of the benchmarks: `python -m benchmarks.tables speed.json accuracy.json`.

A table stands between `<!-- table: NAME -->` and `<!-- end -->`. One with no new output is left alone, and output that
has no such place is printed.
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

PAGES = [Path(__file__).parents[1] / "docs" / name for name in ("accuracy.md", "speed.md")]
MARKED = re.compile(r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
SUMMED = ("speed-real-scans", "speed-reading-real-scans")
WAITED = ("speed-first-run", "Wall, s")  # a note that is shown for the peer too


def cell(value):
    if isinstance(value, float):
        return "" if value != value else f"{value:.1g}" if 0 < abs(value) < 0.01 else f"{value:,.2f}"
    return f"{value:,}" if type(value) is int else "" if value is None else str(value)


def markdown(rows, caption=""):
    """Rows are dictionaries, by column."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns), *([cell(row.get(column)) for column in columns] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + (f"\n{caption}\n" if caption else "")


def duration(seconds):
    value, unit = (seconds, "s") if seconds >= 1 else (seconds * 1000, "ms")
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def speed_tables(benchmarks):
    """A table for each test, and a row for each case: median times, each peer's over fastlm's, and the notes."""
    tests = defaultdict(lambda: defaultdict(dict))
    for one in benchmarks:
        who, name = one["params"].pop("who"), one["name"].split("[")[0].replace("test", "speed", 1).replace("_", "-")
        one["seconds"] = one["stats"]["median"] * one["extra_info"].pop("Scaled by", 1)
        tests[name][tuple(one["params"].items())][who] = one
    for name, cases in tests.items():
        rows, sums = [], defaultdict(lambda: [0.0, 0.0])
        for case, runs in cases.items():
            row, notes, ours = {key.capitalize(): value for key, value in case}, {}, runs.get("fastlm")
            for who, one in runs.items():
                row[who] = duration(one["seconds"])
                if one is ours:
                    notes |= one["extra_info"]
                elif ours:
                    row[f"{who} / fastlm"] = one["seconds"] / ours["seconds"]
                    sums[who] = [sums[who][0] + one["seconds"], sums[who][1] + ours["seconds"]]
                    notes |= {
                        f"{key} ({who})": value
                        for key, value in one["extra_info"].items()
                        if "Error" in key or (name, key) == WAITED
                    }
            rows.append(row | notes)
        if name in SUMMED:
            rows.append({"Scan": "Summed"} | {f"{who} / fastlm": theirs / ours for who, (theirs, ours) in sums.items()})
        yield name, markdown(rows)


def main(files, pages=PAGES):
    tables, placed = {}, set()
    for output in (json.loads(Path(file).read_text("utf-8")) for file in files):
        tables |= speed_tables(output.get("benchmarks", ()))
        tables |= {name: markdown(**table) for name, table in output.get("tables", {}).items()}
    for page in pages:
        text = page.read_text("utf-8")
        placed |= {match[2] for match in MARKED.finditer(text)}
        text = MARKED.sub(lambda old: f"{old[1]}\n{tables[old[2]]}\n{old[3]}" if old[2] in tables else old[0], text)
        page.write_text(text, "utf-8", newline="\n")
    for name, table in tables.items():
        if name not in placed:
            print(f"<!-- table: {name} -->\n\n{table}\n<!-- end -->\n")


if __name__ == "__main__":
    main(sys.argv[1:])
