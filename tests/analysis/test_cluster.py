import os
import signal
import time
from contextlib import contextmanager

import polars as pl
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import ponder
from ponder.formats.datasets import tables
from ponder.runtime.cluster import ordered_map
from ponder.runtime.progress import showing_progress

ROWS_AT_ONCE = 20


@pytest.fixture
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_a_cluster_gives_the_local_scores_though_a_worker_is_killed(
    client, tmp_path, monkeypatch, run_ponder
):
    monkeypatch.setattr(tables, "MAX_ROWS_AT_ONCE", ROWS_AT_ONCE)
    model, rows = ponder.load("asia"), 30 * ROWS_AT_ONCE
    columns = {
        name: [(None, "yes", "no")[row // 3**k % 3] for row in range(rows)]
        for k, name in enumerate(["smoke", "xray", "dysp", "tub", "either"])
    }
    pl.DataFrame({"id": range(rows), **columns}).write_parquet(cases := tmp_path / "cases.parquet")
    model.score_file(cases, tmp_path / "here.csv", "lung", log_probability=True)
    workers, done = set(client.run(os.getpid).values()), []

    def advance(amount):
        done.append(amount)
        if len(done) == 5:
            os.kill(min(workers), signal.SIGKILL)

    @contextmanager
    def display(label, total):
        yield advance

    with showing_progress(display):
        model.score_file(cases, tmp_path / "there.csv", "lung", log_probability=True, client=client)
    assert sum(done) == rows and min(workers) not in client.run(os.getpid).values()
    address = client.scheduler.address
    result = run_ponder("score", "asia", cases, "lung", "--log-probability", "--scheduler", address)
    for there in (tmp_path / "there.csv", result.out.encode()):
        assert_frame_equal(
            pl.read_csv(there), pl.read_csv(tmp_path / "here.csv"), rel_tol=1e-14, abs_tol=1e-15
        )


def meet(folder, item):
    """Ends well only once six tasks have begun."""
    (folder / str(item)).touch()
    deadline = time.monotonic() + 30
    while len(list(folder.iterdir())) < 6:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return item


def test_workers_that_join_late_get_work(tmp_path):
    options = {"threads_per_worker": 1, "processes": False, "protocol": "tcp", "dashboard_address": None}
    with (
        LocalCluster(n_workers=1, host="127.0.0.1", **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):

        def items():
            yield 0
            cluster.scale(8)
            yield from range(1, 30)

        assert list(ordered_map(meet, tmp_path, items(), client)) == list(range(30))
