"""A library that may crash or hang on a damaged file, kept in a process of its own, which later files share."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

# A reader that takes longer than a minute and a second for each MB has hung.
PATIENCE_SECONDS, BYTES_PER_SECOND = 60, 2**20


class ReaderProcess:
    """`program` is a Python file that answers each pickle on its standard input with one on its standard output."""

    def __init__(self, program: str) -> None:
        self._program = program
        self._turn = threading.Lock()
        self._process: Any = None
        self._owner = 0  # the id of the process that started it: a forked copy needs one of its own
        atexit.register(self.stop)

    def ask(self, question: Any, size: int) -> Any:
        """The answer about `size` bytes of input, or None if the program crashed or hung."""
        with self._turn:
            if self._process is None or self._owner != os.getpid() or self._process.poll() is not None:
                self._start()
            patience = threading.Timer(PATIENCE_SECONDS + size / BYTES_PER_SECOND, self._process.kill)
            patience.start()
            answer = None
            try:
                with suppress(EOFError, OSError, pickle.UnpicklingError):
                    pickle.dump(question, self._process.stdin)
                    self._process.stdin.flush()
                    answer = pickle.load(self._process.stdout)
            finally:
                patience.cancel()
                if answer is None:  # also when interrupted, or the next file would get this one's answer
                    self.stop()
            return answer

    def _start(self) -> None:
        command = [sys.executable, "-P", self._program]  # -P: our vtk.py, for one, must not hide the package
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._owner = os.getpid()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None and self._owner == os.getpid():
            with suppress(OSError), process:
                process.kill()
