"""A signal stops a command properly, wherever it happens to land."""

import signal
import subprocess
import sys

import pytest

PROGRAM = """
import signal, time, click
from fastlm.cli.progress import Progress
from fastlm.cli.running import long_run

signal.signal(signal.SIGINT, signal.default_int_handler)

def send(times):
    for _ in range(times):
        signal.raise_signal({number})

class Destructor:
    def __del__(self):
        send(2)

def converted():
    try:
        send(2)
    except BaseException:
        raise SystemError from None

@click.command()
def main():
    with long_run("Run it again."), Progress("Working") as progress:
        {item}
        print("finished the item")
        progress(1, 2)
        print("began the next")

main()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    ("item", "finished"),
    [
        ("send(1)", True),
        ("send(1); [time.sleep(0.01) for _ in range(10_000)]", False),
        ("exec('send(2)')", False),  # after a plain KeyboardInterrupt there, Python would end itself by SIGINT
        ("Destructor()", True),
        ("converted()", False),
    ],
)
def test_a_signal_gives_the_advice_and_its_own_exit_status(tmp_path, number, item, finished):
    (tmp_path / "program.py").write_text(PROGRAM.format(number=int(number), item=item))
    run = subprocess.run([sys.executable, "-m", "program"], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (128 + number, "fastlm: stopped. Run it again.\n")
    assert run.stdout == "finished the item\n" * finished
