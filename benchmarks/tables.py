"""Timing, and Markdown tables."""

import time


def table(heading, rows):
    print("", "| " + " | ".join(heading) + " |", "|" + "---|" * len(heading), sep="\n")
    for row in rows:
        print(
            "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row) + " |",
            flush=True,
        )


def timed(call, repeats=1):
    """(the median CPU seconds, the last value)."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        value = call()
        times.append(time.process_time() - start)
    return sorted(times)[repeats // 2], value
