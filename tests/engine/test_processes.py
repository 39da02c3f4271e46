"""Threads, Ctrl-C, a cluster that loses a worker, start-up and the cache of compiled kernels."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from numpy.testing import assert_allclose

from ponder.engine.factors import Query
from ponder.engine.graph import FactorGraph
from ponder.support.budget import spending
from ponder.support.progress import showing_progress
from ponder.support.threads import thread_map
from tests.engine.graphs import grid


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment)


def watching(advance):
    @contextmanager
    def display(label, total):
        yield lambda amount: advance(amount / total)

    return showing_progress(display)


def test_threads_share_a_graph(compiled):
    graph = FactorGraph(*grid(9, 9))

    def ask(variable):
        query = Query({variable: 1})
        with spending(20_000 if variable % 9 == 0 else None):
            return (
                graph.marginals(query).flat.tolist(),
                graph.posterior({variable: 0}, 40),
                graph.maximise(query),
            )

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, range(81))) == list(map(ask, range(81)))


def test_threads_may_load_the_kernels_at_once(compiled):
    code = """
from concurrent.futures import ThreadPoolExecutor
from ponder.engine.graph import warm_up
for loading in [ThreadPoolExecutor(1).submit(warm_up) for _ in range(4)]:
    loading.result()
"""
    assert run_python(code).stderr == ""


def test_a_thread_map_keeps_order_nests_and_passes_errors_on():
    assert thread_map(lambda n: sum(thread_map(abs, range(n))), range(20)) == [
        n * (n - 1) // 2 for n in range(20)
    ]
    with pytest.raises(ZeroDivisionError):
        thread_map(lambda n: 1 / n, range(-9, 9))


def test_ctrl_c_stops_a_long_question_and_leaves_the_graph_whole(compiled):
    graph, done = FactorGraph(*grid(10, 10)), []
    before = graph.posterior({}, 0)

    def interrupt(share):
        done.append(share)
        os.kill(os.getpid(), signal.SIGINT)

    with spending(2000), watching(interrupt), pytest.raises(KeyboardInterrupt):
        graph.marginals(Query({}))
    assert 0 < sum(done) < 0.5
    assert graph.posterior({}, 0) == before


def test_ctrl_c_at_any_moment_is_a_keyboard_interrupt(compiled):
    code = """
import os, signal, threading
from ponder.engine.factors import Query
from ponder.engine.graph import FactorGraph, warm_up
from tests.engine.graphs import grid
signal.signal(signal.SIGINT, signal.default_int_handler)
warm_up()
graph = FactorGraph(*grid(13, 13))
for turn in range(40):
    try:
        threading.Timer(turn / 2000, os.kill, (os.getpid(), signal.SIGINT)).start()
        while True:
            graph.maximise(Query({})) if turn % 2 else graph.posterior({}, 0)
    except KeyboardInterrupt:
        print(end=".")
"""
    assert run_python(code).stdout == "." * 40


def test_a_cluster_that_loses_a_worker_gives_the_local_answer(compiled):
    distributed = pytest.importorskip("distributed")
    graph, query = FactorGraph(*grid(8, 8)), Query({10: 1})
    with spending(2000):
        local = graph.marginals(query)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        victims, done = list(client.run(os.getpid).values())[:1], []

        def kill_one(share):
            done.append(share)
            if victims and len(done) == 2:
                os.kill(victims.pop(), signal.SIGKILL)

        with spending(2000, cluster.scheduler_address), watching(kill_one):
            remote = graph.marginals(query)
        assert any(
            client.run(lambda dask_worker: dask_worker.state.executed_count, on_error="ignore").values()
        )
    assert not victims
    assert sum(done) == pytest.approx(1)
    assert_allclose(remote.flat, local.flat, rtol=1e-13)


def test_a_small_question_does_not_import_numba():
    code = """
import sys, ponder
model = ponder.load("asia")
model.marginals(), model.ask(model.questions[0], exact=True), model.most_likely()
print("numba" in sys.modules)
"""
    assert run_python(code).stdout == "False\n"


def test_kernels_are_cached_where_their_folder_cannot_be_written(tmp_path):
    source = """
from ponder.support.compiling import kernel
@kernel
def double(number):
    return {} * number
"""
    (tmp_path / "inner.py").write_text(source.format(2))
    (tmp_path / "outer.py").write_text(
        "from inner import *\n@kernel\ndef twice(n):\n    return double(double(n))"
    )
    (tmp_path / "__pycache__").touch()  # unlike permissions, this stops the superuser too
    code = f"""
import sys; sys.path.insert(0, {str(tmp_path)!r})
import outer; from ponder.support.compiling import compiled
print(compiled(outer.twice)(1))
"""
    home = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path), "NUMBA_CACHE_DIR": ""}
    first, second = run_python(code, **home), run_python(code, **home)
    assert (first.stdout, second.stdout) == ("4\n", "4\n")
    assert "happens once" in first.stderr
    assert second.stderr == ""
    (tmp_path / "inner.py").write_text(source.format(3))
    assert run_python(code, **home).stdout == "9\n"
