import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing

import pytest
from threadpoolctl import threadpool_limits

from fastlm import ArgumentError
from fastlm.parallel.backends import WorkerDied
from fastlm.parallel.processes import Processes
from fastlm.parallel.workers import Crash, Workers
from tests.parallel import tasks


@pytest.fixture(scope="module")
def workers():
    with Workers(2) as workers:
        yield workers


def test_values_come_in_order_and_few_items_are_drawn_ahead(workers):
    drawn = []
    items = (drawn.append(item) or item for item in range(200))
    for index, value in enumerate(workers.map(tasks.scaled, items, 3)):
        assert value == 3 * index and len(drawn) - index <= 17
    assert index == 199


def test_the_shared_value_reaches_each_process_once(workers, tmp_path):
    processes = set(workers.map(tasks.process_id, [0.02] * 12, tasks.Counted(tmp_path / "log")))
    assert len(processes) == 2 and sorted(map(int, (tmp_path / "log").read_text().split())) == sorted(processes)


def test_an_error_is_raised_in_the_caller(workers):
    with pytest.raises(TypeError, match="unsupported operand"):
        list(workers.map(tasks.scaled, [1, None], 3))


def test_a_crash_costs_its_item_alone(workers):
    values = dict(workers.unordered(tasks.scaled, [0, 1, "die", 3, 4], 2))
    assert isinstance(values.pop(2), Crash) and values == {0: 0, 1: 2, 3: 6, 4: 8}


def test_a_worker_that_died_before_a_request_reached_it(monkeypatch):
    """Windows reports the dead pipe as EINVAL, and again when it is closed."""
    with closing(Processes(1)) as pool:
        pool.share(2)
        assert pool.submit(tasks.scaled, 1).result() == 2
        (process,) = pool._processes.values()
        process.kill()
        process._child.wait()
        monkeypatch.setattr(type(process), "ended", False)  # as if it had died just after it was looked at
        with pytest.raises(WorkerDied):
            pool.submit(tasks.scaled, 1).result()


def test_libraries_in_a_worker_do_not_find_the_pipe_that_it_is_reading(workers):
    assert list(workers.map(tasks.reads_a_device, [0])) == [True]


def test_work_is_single_threaded_and_the_host_gets_its_threads_back(workers):
    assert list(workers.map(tasks.thread_counts, [0])) == [{1}]
    tasks.thread_counts()
    with threadpool_limits(2), ThreadPoolExecutor(2) as threads:
        for place in ({"jobs": 1}, {"executor": threads}):
            with Workers(**place) as here:
                assert list(here.map(tasks.thread_counts, range(4))) == [{1}] * 4
        assert tasks.thread_counts() == {2}


def test_on_a_process_pool_of_the_callers():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool, Workers(executor=pool) as workers:
        assert list(workers.map(tasks.scaled, range(20), 2)) == list(range(0, 40, 2))


KERNELS = """
from fastlm_kernels import jit

@jit.kernel
def double(x):
    return 2 * x

def compilations(_, item):
    double(item)
    return sum(double.stats.cache_misses.values())
"""


def test_workers_compile_a_kernel_once_between_them_and_say_so(tmp_path, monkeypatch):
    (tmp_path / "fresh_kernels.py").write_text(KERNELS)
    monkeypatch.syspath_prepend(tmp_path)
    from fresh_kernels import compilations

    told = []
    with Workers(2, on_compile=lambda: told.append(1)) as workers:
        assert sorted(workers.map(compilations, [1, 2])) == [0, 1]
    assert told == [1]


@pytest.mark.parametrize("arguments", [(0,), (1.5,), (2, "tcp://127.0.0.1:1"), (None, 5)])
def test_wrong_arguments(arguments):
    with pytest.raises(ArgumentError):
        Workers(*arguments)
