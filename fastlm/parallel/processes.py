"""Worker processes on this machine.

They are fresh interpreters that never import the caller's script, so it needs no `__main__` guard. Each has one
item at a time, so a crash is charged to that item and costs the others nothing; the standard pool fails them all.
"""

import errno
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from fastlm.core.errors import FastlmError
from fastlm.parallel.backends import Backend, Function, WorkerDied
from fastlm.parallel.threads import SINGLE_THREADED

LAST_WORDS = 2000  # bytes of a worker's stderr to quote if it cannot start
FIRST_WINDOWS_FAULT = 0xC0000000  # Windows reports a crash as an exit status from here up, known by its hexadecimal

# Ctrl-C is for the parent, which then ends its workers.
if sys.platform == "win32":
    APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    APART: dict[str, Any] = {"process_group": 0}


class Processes(Backend):
    """Each thread of a thread pool minds one process."""

    def __init__(self, width: int, on_compile: Callable[[], None] | None = None) -> None:
        self.width = width
        self._threads = ThreadPoolExecutor(width, "fastlm")
        self._on_compile = on_compile
        self._processes: dict[int, _Process] = {}
        self._starting = threading.Lock()
        self.closed = False

    def share(self, value: Any) -> None:
        self.share_pickled(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))

    def share_pickled(self, pickled: bytes) -> None:
        self._shared = pickled

    def submit(self, function: Function, item: Any) -> Future:
        return self._threads.submit(self._call, function, self._shared, item)

    def close(self) -> None:
        with self._starting:
            self.closed = True
            for process in self._processes.values():
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes.values():
            process.close()

    def _call(self, function: Function, shared: bytes, item: Any) -> Any:
        with self._starting:
            if self.closed:
                raise FastlmError("the workers have been closed")
            process = self._processes.get(threading.get_ident())
            if process is None or process.ended:
                if process:
                    process.close()
                try:
                    process = self._processes[threading.get_ident()] = _Process(self._on_compile)
                except OSError as error:
                    raise FastlmError(f"a worker process cannot start: {error.strerror}") from error
        return process.call(function, shared, item)


class _Process:
    def __init__(self, on_compile: Callable[[], None] | None) -> None:
        self._on_compile = on_compile
        self._shared: bytes | None = None
        self._ready = False
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self._child: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "fastlm.parallel.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=os.environ | SINGLE_THREADED | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            **APART,
        )

    @property
    def ended(self) -> bool:
        return self._child.poll() is not None

    def call(self, function: Function, shared: bytes, item: Any) -> Any:
        request = pickle.dumps((function, item), pickle.HIGHEST_PROTOCOL)
        try:
            self._send((None if shared is self._shared else shared, request))
            self._shared = shared
            while (reply := pickle.load(self._child.stdout))[0] == "note":
                self._ready = True
                if reply[1] == "compiling" and self._on_compile:
                    self._on_compile()
        except (EOFError, pickle.UnpicklingError):
            raise self._death() from None
        value = pickle.loads(reply[1])
        if reply[0] == "error":
            raise value
        return value

    def kill(self) -> None:
        self._child.kill()

    def close(self) -> None:
        self._child.wait()
        for stream in (self._child.stdin, self._child.stdout, self._stderr):
            with suppress(OSError):  # what is left in the buffer of a dead pipe
                stream.close()

    def _send(self, message: Any) -> None:
        try:
            pickle.dump(message, self._child.stdin, pickle.HIGHEST_PROTOCOL)
            self._child.stdin.flush()
        except OSError as error:
            if error.errno in (errno.EPIPE, errno.EINVAL):  # Windows gives either for a dead pipe
                raise EOFError from error
            raise

    def _death(self) -> Exception:
        status = self._child.wait()
        if status < 0:
            return WorkerDied(signal.strsignal(-status) or f"signal {-status}")
        if self._ready:
            return WorkerDied(f"exit status {hex(status) if status >= FIRST_WINDOWS_FAULT else status}")
        self._stderr.seek(0)
        words = self._stderr.read()[-LAST_WORDS:].decode(errors="replace").strip()
        return FastlmError(f"a worker process cannot start: {words}")
