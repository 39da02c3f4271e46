"""Threads, Ctrl-C, a cluster that loses a worker, start-up and the cache of compiled kernels."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from numpy.testing import assert_allclose

from ponder.inference.discrete.factors import Query
from ponder.inference.discrete.graph import FactorGraph
from ponder.runtime.budget import spending
from ponder.runtime.progress import showing_progress
from ponder.runtime.signals import uninterrupted
from ponder.runtime.threads import thread_map
from tests.discrete.graphs import grid


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done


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
from ponder.inference.discrete.elimination.compiled_kernels import warm_up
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


def test_ctrl_c_stops_a_long_question_and_leaves_the_graph_whole(compiled, request):
    # A process that a shell starts in the background ignores this signal.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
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
from ponder.inference.discrete.factors import Query
from ponder.inference.discrete.graph import FactorGraph
from ponder.inference.discrete.elimination.compiled_kernels import warm_up
from tests.discrete.graphs import grid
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


def test_any_handler_may_raise_during_any_kernel(compiled):
    code = """
import signal, numpy as np, ponder
from ponder.inference.discrete.factors import Query
from ponder.inference.discrete.graph import FactorGraph
from ponder.inference.sampling.gibbs import Chains
from tests.discrete.graphs import grid
class Late(Exception):
    pass
def time_out(number, frame):
    raise Late
ponder.warm_up()
signal.signal(signal.SIGALRM, time_out)
graph, chains = FactorGraph(*grid(13, 13)), Chains(*grid(2, 2), {})
jobs = [
    lambda: graph.heaviest(Query({}), range(169), 3),
    lambda: graph.marginals(Query({})).flat.tolist(),
    lambda: graph.sample(Query({}), 3, np.random.default_rng(0)).states.tolist(),
    lambda: chains.run(1, np.random.default_rng(0))[1],
]
before = [job() for job in jobs]
for turn in range(1, 201):
    try:
        signal.setitimer(signal.ITIMER_REAL, turn / 20_000)
        while True:
            jobs[turn % 4]()
    except Late:
        print(end=".")
assert [job() for job in jobs] == before and signal.getsignal(signal.SIGALRM) is time_out
"""
    assert run_python(code).stdout == "." * 200


def test_signals_that_are_put_off_all_reach_their_handlers():
    heard, numbers = [], (signal.SIGUSR1, signal.SIGUSR2)

    def handler(number, frame):
        heard.append(number)
        raise LookupError

    def work():
        for number in numbers:
            signal.raise_signal(number)
        heard.append("done")

    before = [signal.signal(number, handler) for number in numbers]
    with pytest.raises(LookupError):
        uninterrupted(work)
    assert list(map(signal.signal, numbers, before)) == [handler, handler]
    assert heard == ["done", *numbers]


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


KERNELS = {
    "constants": "SCALE = 2\nSHIFT = 0",
    "pairs": "from typing import NamedTuple\nclass Pair(NamedTuple):\n    first: int\n    second: int",
    "inner": """
import constants
from constants import SCALE
from ponder.runtime.jit import kernel
@kernel
def scaled(number):
    return SCALE * number + constants.SHIFT
""",
    "outer": "from inner import *\n@kernel\ndef twice(pair):\n    return scaled(scaled(pair.first))",
}
READ_ONLY = """
def refuse(event, arguments):  # unlike permissions, this stops the superuser too
    if event == "os.mkdir" or event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        raise PermissionError(13, "Read-only file system")
sys.addaudithook(refuse)
"""


@pytest.fixture
def twice(tmp_path):
    """Runs a small kernel in a new process, and gives its result and whether it was compiled."""
    for name, source in KERNELS.items():
        (tmp_path / f"{name}.py").write_text(source)

    def run(first="", **environment):
        code = f"""
import os, sys; sys.path.insert(0, {str(tmp_path)!r}); sys.dont_write_bytecode = True
import outer, pairs; from ponder.runtime.jit import compiled
{first}
print(compiled(outer.twice)(pairs.Pair(first=1, second=7)))
"""
        home = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path), "NUMBA_CACHE_DIR": ""}
        done = run_python(code, **home | environment)
        return int(done.stdout), "happens once" in done.stderr

    return run


def test_kernels_are_cached_where_their_folder_cannot_be_written(twice, tmp_path):
    (tmp_path / "__pycache__").touch()
    assert [twice(READ_ONLY), twice(), twice()] == [(4, True), (4, True), (4, False)]


def test_a_warmed_cache_serves_when_it_is_read_only_but_not_when_it_is_damaged(twice, tmp_path):
    assert twice() == (4, True)
    assert twice(READ_ONLY, NUMBA_CACHE_DIR=str(tmp_path / "elsewhere")) == (4, False)
    (cached,) = tmp_path.glob("__pycache__/*.kernel")
    cached.write_bytes(cached.read_bytes()[:-100])
    assert twice() == (4, True)


def test_the_cache_notices_a_change_to_anything_that_a_kernel_uses(twice, tmp_path):
    assert twice() == (4, True)
    for name, old, new, result in [
        ("constants", "SCALE = 2", "SCALE = 3", 9),
        ("constants", "SHIFT = 0", "SHIFT = 1", 13),
        ("inner", "+ constants", "- constants", 5),
        ("pairs", "first: int\n    second", "second: int\n    first", 5),
    ]:
        path = tmp_path / f"{name}.py"
        path.write_text(path.read_text().replace(old, new))
        assert twice() == (result, True)


def test_a_handler_may_raise_while_a_kernel_is_compiled(twice):
    first = """
import _imp, signal
_imp.acquire_lock()  # as a handler that raises during an import can leave it
class Late(Exception):
    pass
def time_out(number, frame):
    raise Late
signal.signal(signal.SIGALRM, time_out)
interruptions = 0
while True:
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        compiled(outer.twice)(pairs.Pair(1, 7))
        signal.setitimer(signal.ITIMER_REAL, 0)
        break
    except Late:
        interruptions += 1
assert interruptions > 3
"""
    assert twice(first) == (4, True)


def test_warming_up_leaves_no_kernel_to_compile():
    code = """
import numpy as np, ponder
from ponder.inference.sampling.gibbs import Chains
from ponder.runtime import jit
from tests.discrete.graphs import grid
def forms():
    return {kernel.__name__: len(found.overloads) for kernel, found in jit._dispatchers.items()}
ponder.warm_up()
warmed, jit.LOADING_SECONDS = forms(), -1
asia, rock = ponder.load("asia"), ponder.ponds.polygon([(0, 0), (3, 1), (1, 2)])
asia.most_likely("dysp", top=3), asia.diagnose("lung", "xray"), asia.sample(9, "xray", frame="numpy")
asia.learn([{"smoke": "yes"}, {"xray": "no"}]).score([{"smoke": "yes"}, {"xray": "no"}], "lung")
ponder.ponds.answer(rock), ponder.ponds.quadrant_areas(rock, [(1, 1), (2, 1)])
ponder.ponds.pond(rock).draw(heat=True), ponder.ponds.answer(rock, (1, 1), (1, -2))
ponder.ponds.pond(rock).ask("P(blue.x + blue.y > 2 | blue.x - blue.y < 1)")
Chains(*grid(3, 3), {0: 1}).run(5, np.random.default_rng(0))
assert forms() == warmed, (forms(), warmed)
"""
    run_python(code)
