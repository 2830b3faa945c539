"""The one seam through which fastlm works side by side: in this process, in worker processes, or on an executor."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Self

from fastlm.core.errors import ArgumentError, FastlmError
from fastlm.parallel.backends import Backend, Function, InProcess, OnExecutor, OnThreads, WorkerDied
from fastlm.parallel.processes import Processes

QUEUED_PER_WORKER = 2  # one item running and one waiting, so that no worker idles while we store
ORDERED_SLACK = 4  # how many times more may wait, finished, behind a slow item
WAKE_SECONDS = 0.25  # how often to look for new workers, and for Ctrl-C, which ends no wait on Windows


@dataclass(frozen=True)
class Crash:
    """What an item gives if it ended its worker twice, the second time alone."""

    cause: str


class Workers:
    """Maps functions over items, until it is closed. Worker processes start when first needed and serve every map.

    `executor` is a `concurrent.futures.Executor`, a Dask client or a Dask scheduler's address. Without one, `jobs`
    processes run here, one for each core by default; a single job runs in the calling process.
    A function is called as `function(shared, item)`, and must be importable: not a lambda, and not in `__main__`.
    """

    def __init__(
        self, jobs: int | None = None, executor: Any = None, on_compile: Callable[[], None] | None = None
    ) -> None:
        self._on_compile = on_compile
        self._backend = _backend(jobs, executor, on_compile)

    @property
    def remote(self) -> bool:
        """Whether items run on a cluster."""
        return self._backend.remote

    def map(self, function: Function, items: Iterable[Any], shared: Any = None) -> Iterator[Any]:
        """The values, in the order of the items. `shared` goes to each worker once. An error is raised here."""
        for index, value in self._run(function, items, shared, ordered=True):
            if isinstance(value, Crash):
                raise FastlmError(f"item {index + 1} ended its worker process twice ({value.cause})")
            yield value

    def unordered(self, function: Function, items: Iterable[Any], shared: Any = None) -> Iterator[tuple[int, Any]]:
        """(the item's index, its value or a `Crash`), as each is ready."""
        return self._run(function, items, shared, ordered=False)

    def alone(self, function: Function, items: Iterable[Any], shared: Any = None) -> Iterator[Any]:
        """The value, or a `Crash`, of each item, run one by one in a subprocess."""
        with ExitStack() as stack:
            pool = Processes(1, self._on_compile)
            stack.callback(pool.close)
            pool.share(shared)
            for item in items:
                future = pool.submit(function, item)
                while not future.done():
                    wait([future], WAKE_SECONDS)
                try:
                    yield future.result()
                except WorkerDied as death:
                    yield Crash(str(death))

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self, function: Function, items: Iterable[Any], shared: Any, ordered: bool) -> Iterator[tuple[int, Any]]:
        self._backend.share(shared)
        waiting = enumerate(items)
        running: dict[Future, tuple[int, Any]] = {}
        finished: SimpleQueue[Future] = SimpleQueue()
        held: dict[int, Any] = {}
        given = 0
        try:
            while True:
                window = self._backend.window(QUEUED_PER_WORKER)
                room = min(window, ORDERED_SLACK * window - len(held)) - len(running)
                for index, item in islice(waiting, max(room, 0)):
                    future = self._backend.submit(function, item)
                    running[future] = index, item
                    future.add_done_callback(finished.put)
                if not running:
                    return
                try:
                    future = finished.get(timeout=WAKE_SECONDS)
                except Empty:
                    continue
                index, item = running.pop(future)
                try:
                    held[index] = self._backend.result(future)
                except WorkerDied:
                    (held[index],) = self.alone(function, [item], shared)
                while (index := given if ordered else index) in held:
                    given += 1
                    yield index, held.pop(index)
        finally:
            for future in running:
                future.cancel()


def available_cores() -> int:
    """The cores that this process may use, under a job scheduler or in a container too."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no cgroup, or "max" for no limit
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, -(-quota // period))
    return cores


def jobs_for(count: int, jobs: int | None, executor: Any) -> int | None:
    """The `jobs` of `Workers` for so many items. A single item is done before a worker could start."""
    return None if executor is not None else max(1, min(count, jobs or available_cores()))


def check_parallelism(jobs: int | None, executor: Any) -> None:
    if jobs is not None and not (isinstance(jobs, Integral) and jobs >= 1):
        raise ArgumentError(f"jobs must be a whole number from 1, or None for every core, not {jobs!r}")
    if jobs is not None and executor is not None:
        raise ArgumentError("give either jobs, for this machine, or an executor or scheduler, not both")
    if not (executor is None or isinstance(executor, str) or hasattr(executor, "submit")):
        raise ArgumentError(f"executor must be an Executor, a Dask client or a scheduler's address, not {executor!r}")


def _backend(jobs: int | None, executor: Any, on_compile: Callable[[], None] | None) -> Backend:
    check_parallelism(jobs, executor)
    if executor is None:
        jobs = jobs or available_cores()
        return InProcess(on_compile) if jobs == 1 else Processes(jobs, on_compile)
    if isinstance(executor, str) or any(kind.__module__.startswith("distributed.") for kind in type(executor).__mro__):
        from fastlm.parallel.cluster import OnCluster

        return OnCluster(executor)
    backend = OnThreads if isinstance(executor, ThreadPoolExecutor) else OnExecutor
    # The standard executors, and loky's, say their size nowhere else.
    return backend(executor, getattr(executor, "_max_workers", None) or available_cores())
