"""Running on dask.distributed.

Each Dask worker hands its items to processes of ours. So a crash costs one item and not the worker, and neither
the GIL nor BLAS's threads depend on how the cluster was started.
"""

import pickle
import secrets
import time
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, suppress
from typing import Any

from fastlm.core.errors import ArgumentError, FastlmError
from fastlm.parallel.backends import Backend, Function, WorkerDied
from fastlm.parallel.processes import Processes

try:
    import distributed
except ImportError:
    raise ArgumentError('running on a scheduler needs Dask: pip install "fastlm[dask]"') from None

CONNECT_SECONDS = 10
RECOUNT_SECONDS = 2.0  # workers join as a queue starts their jobs


class OnCluster(Backend):
    remote = True

    def __init__(self, cluster: Any) -> None:
        self._stack = ExitStack()
        if isinstance(cluster, str):
            try:
                cluster = distributed.Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise FastlmError(f"{cluster}: no Dask scheduler answers there: {error}") from error
            self._stack.callback(cluster.close)
        # A client's executor does not show its client, which alone can register a plugin.
        self._client = getattr(cluster, "_client", cluster)
        self._executor = self._client.get_executor(pure=False) if cluster is self._client else cluster
        self._plugin: str | None = None
        self._counted = -RECOUNT_SECONDS

    def share(self, value: Any) -> None:
        # A plugin, unlike scattered data, also reaches the workers that join or restart later.
        self._unregister()
        self._plugin = f"fastlm-{secrets.token_hex(8)}"
        try:
            self._client.register_plugin(_Pool(pickle.dumps(value, pickle.HIGHEST_PROTOCOL)), name=self._plugin)
        except ImportError as error:
            raise FastlmError(f"the Dask scheduler and its workers all need fastlm installed: {error}") from error

    def window(self, per_worker: int) -> int:
        if time.monotonic() - self._counted > RECOUNT_SECONDS:
            self._counted = time.monotonic()
            with suppress(OSError):  # if the scheduler has gone, the futures say so
                self.width = max(1, sum(self._client.nthreads().values()))
        return super().window(per_worker)

    def submit(self, function: Function, item: Any) -> Future:
        # As bytes, or Dask would search the item for tasks and keys.
        return self._executor.submit(_call, self._plugin, pickle.dumps((function, item), pickle.HIGHEST_PROTOCOL))

    def result(self, future: Future) -> Any:
        try:
            return future.result()
        except distributed.KilledWorker as error:
            raise WorkerDied("its Dask worker died") from error
        except CancelledError as error:
            raise FastlmError("the Dask scheduler has gone, or has cancelled the work") from error

    def close(self) -> None:
        with self._stack:
            self._unregister()

    def _unregister(self) -> None:
        if self._plugin and self._client.status == "running":
            with suppress(OSError, KeyError):  # a worker that is just joining or leaving
                self._client.unregister_worker_plugin(self._plugin)
        self._plugin = None


class _Pool(distributed.WorkerPlugin):
    def __init__(self, shared: bytes) -> None:
        self._shared = shared

    def setup(self, worker: Any) -> None:
        self.processes = Processes(worker.state.nthreads)
        self.processes.share_pickled(self._shared)

    def teardown(self, worker: Any) -> None:
        self.processes.close()


def _call(plugin: str, request: bytes) -> Any:
    pool: Any = distributed.get_worker().plugins[plugin]
    try:
        return pool.processes.submit(*pickle.loads(request)).result()
    except Exception:
        if pool.processes.closed:  # the worker is leaving, as at a queue's time limit, and the item is not to blame
            raise distributed.Reschedule from None
        raise
