import os
import subprocess
import sys

import pytest

from fastlm import detect_many
from fastlm.parallel.workers import Workers
from tests.batch.runs import assert_as_serial, command, multiply
from tests.parallel import tasks

distributed = pytest.importorskip("distributed")

WORKER = """
import asyncio, sys, distributed
async def serve():
    async with distributed.Worker(sys.argv[1], nthreads=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as worker:
        await worker.finished()
asyncio.run(serve())
"""


@pytest.fixture(scope="module")
def cluster():
    """A scheduler's client, and its two worker processes."""
    options = {"n_workers": 0, "host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as local, distributed.Client(local, set_as_default=False) as client:
        line = [sys.executable, "-c", WORKER, local.scheduler_address]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        workers = [subprocess.Popen(line, env=environment, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=60)
            yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_the_shared_value_is_sent_once_and_work_in_flight_is_bounded(cluster, tmp_path):
    drawn, processes = [], set()
    items = (drawn.append(1) or 0.01 for _ in range(60))
    with Workers(executor=cluster[0].get_executor(pure=False)) as workers:
        for index, process in enumerate(workers.map(tasks.process_id, items, tasks.Counted(tmp_path / "log"))):
            processes.add(process)
            assert len(drawn) - index <= 17
    assert len(processes) == 2 and sorted(map(int, (tmp_path / "log").read_text().split())) == sorted(processes)


def test_the_command_on_a_scheduler(cluster, cohort, scans):
    assert command(f"detect scans/0.ply -o results.h5 --scheduler {cluster[0].scheduler.address}").exit_code == 0
    assert_as_serial("results.h5", cohort, ["0.ply"])


def test_a_worker_killed_in_mid_run_costs_nothing(cluster, cohort, scans):
    client, workers = cluster
    ids, counts = multiply(scans, 4), []

    def progress(done, _):
        counts.append(done)
        if done == 4:
            workers[0].kill()

    summary = detect_many(scans, "results.h5", executor=client, progress=progress)
    assert counts == list(range(len(ids) + 1)) and not summary.failures and len(client.nthreads()) == 1
    assert_as_serial("results.h5", cohort, ids)
