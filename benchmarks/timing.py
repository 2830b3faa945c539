"""The timer, and calls that are timed in another Python. This file is that Python's program, so it needs no package."""

import io
import json
import os
import pkgutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path


def cpu_seconds():
    """The CPU time of this process, of its children that have ended, and of the calls that guests have made for it."""
    return time.process_time() + sum(os.times()[2:4]) + Guest.spent


class Guest:
    """A call, named as "module:function", in a process of its own: any checkout or environment can make it.

    Its memory is its own too. The arguments are JSON values or paths.
    """

    spent = 0.0

    def __init__(self, *call):
        self.call, self.walls = call, []

    def start(self, python, **options):
        line = [python, __file__, json.dumps(self.call, default=str)]
        self.process = subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options)
        return self.process

    def __call__(self):
        print(file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        assert reply, f"{self.call[0]} failed"
        cpu, wall, self.peak = json.loads(reply)
        Guest.spent += cpu
        self.walls.append(wall)


def python(*words):
    """Run a program. Status 1 is fastlm's for "some scans failed", and passes if the output was written."""
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    partly = done.returncode == 1 and any(Path().glob("out*")) and "Traceback" not in done.stderr
    assert done.returncode == 0 or partly, done.stderr


def command(*words):
    """Run `fastlm` in this process, which by the second time has all its imports and kernels."""
    from fastlm.cli import main

    with redirect_stdout(io.StringIO()):
        assert not main(list(words), standalone_mode=False)


def until_first_line(*words):
    """Run a server until it says that it is ready."""
    with subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        assert server.stdout.readline()
        server.kill()


def on_threads(function, items, threads):
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(pkgutil.resolve_name(function), items))


def peak_megabytes():
    """The most resident memory of this process or any one child, on Linux."""
    if sys.platform != "linux":
        return None
    import resource

    # This process's own ru_maxrss would start from its parent's size.
    own = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) // 1024


if __name__ == "__main__":
    name, *arguments = json.loads(sys.argv[1])
    function = pkgutil.resolve_name(name)
    for _ in sys.stdin:
        cpu, wall = cpu_seconds(), time.perf_counter()
        with redirect_stdout(sys.stderr):  # which would pass for the reply
            function(*arguments)
        print(json.dumps([cpu_seconds() - cpu, time.perf_counter() - wall, peak_megabytes()]), flush=True)
