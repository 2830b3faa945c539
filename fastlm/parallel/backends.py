"""What the parallel seam asks of a place to run, and the places that need no processes of ours."""

import pickle
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, nullcontext
from typing import Any

from fastlm.core.errors import FastlmError
from fastlm.parallel.threads import single_threaded

Function = Callable[[Any, Any], Any]


class WorkerDied(Exception):
    """The process that ran an item ended. The message says how."""


class Backend(ABC):
    remote = False  # whether items run on a cluster, where none can end the calling process
    width = 1  # how many items run at once

    @abstractmethod
    def share(self, value: Any) -> None:
        """Set the first argument of the calls that are submitted from now on."""

    @abstractmethod
    def submit(self, function: Function, item: Any) -> Future: ...

    def window(self, per_worker: int) -> int:
        """How many items may be in flight."""
        return per_worker * self.width

    def result(self, future: Future) -> Any:
        return future.result()

    def close(self) -> None:  # noqa: B027
        """Drop the work that is left, and free what was started."""


class InProcess(Backend):
    """Runs each item as it is submitted."""

    def __init__(self, on_compile: Callable[[], None] | None) -> None:
        self._on_compile = on_compile

    def share(self, value: Any) -> None:
        self._shared = value

    def window(self, per_worker: int) -> int:
        return 1

    def submit(self, function: Function, item: Any) -> Future:
        from fastlm.parallel.compiling import announcing

        future: Future = Future()
        with announcing(self._on_compile) if self._on_compile else nullcontext():
            future.set_result(_call(function, self._shared, item))
        return future


class OnExecutor(Backend):
    """The caller's executor. It offers no way to reach each worker, so a worker asks when it lacks the shared value."""

    def __init__(self, executor: Executor, width: int) -> None:
        self._executor, self.width = executor, width
        self._calls: dict[Future, tuple[Function, Any]] = {}

    def share(self, value: Any) -> None:
        self._shared, self._key = value, secrets.token_hex(8)
        self._unsent = self.width

    def submit(self, function: Function, item: Any) -> Future:
        # The first few calls carry the value, as they are likely to reach a different worker each.
        self._unsent -= 1
        future = self._submit_far(function, item, carry=self._unsent >= 0)
        self._calls[future] = function, item
        return future

    def result(self, future: Future) -> Any:
        call = self._calls.pop(future, None)
        try:
            try:
                return future.result()
            except _NotShared:
                assert call is not None
                return self._submit_far(*call, carry=True).result()
        except BrokenExecutor as error:
            raise WorkerDied(str(error)) from error

    def _submit_far(self, function: Function, item: Any, carry: bool) -> Future:
        return self._submit(_call_far, function, self._key, pickle.dumps(self._shared) if carry else None, item)

    def _submit(self, *call: Any) -> Future:
        try:
            return self._executor.submit(*call)
        except RuntimeError as error:  # broken, or shut down
            raise FastlmError(f"the executor takes no more work: {error}") from error


class OnThreads(OnExecutor):
    """The caller's threads, which see the shared value as it is."""

    def __init__(self, executor: Executor, width: int) -> None:
        import scipy.linalg  # noqa: F401  # so that its BLAS is there to be limited

        super().__init__(executor, width)
        self._limits = ExitStack()
        self._limits.enter_context(single_threaded())

    def submit(self, function: Function, item: Any) -> Future:
        return self._submit(_call, function, self._shared, item)

    def close(self) -> None:
        self._limits.close()


class _NotShared(Exception):
    """This worker has not had the shared value."""


_received: dict[str, Any] = {}  # in an executor's worker: the last shared value, by its key


def _call(function: Function, shared: Any, item: Any) -> Any:
    with single_threaded():
        return function(shared, item)


def _call_far(function: Function, key: str, pickled: bytes | None, item: Any) -> Any:
    if key not in _received:
        if pickled is None:
            raise _NotShared
        _received.clear()
        _received[key] = pickle.loads(pickled)
    return _call(function, _received[key], item)
