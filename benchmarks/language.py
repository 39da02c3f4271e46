"""From a model's text to its answer, beside ProbLog and Lea; and how that grows with the model."""

import math
import multiprocessing
import sys
import tracemalloc
from functools import partial

import problog

import ponder
from benchmarks import language_cases as cases
from benchmarks.timing import best_times, print_table

PATIENCE = 6  # seconds that a peer has for one answer


def by_ponder(case):
    return ponder.parse(case.text).ask(case.question).value


def by_problog(case):
    """Through sentential decision diagrams, which start no other process."""
    circuit = problog.get_evaluatable("sdd").create_from(problog.program.PrologString(case.problog))
    return next(iter(circuit.evaluate().values()))


def by_lea(case):
    return case.lea()


def timed(run):
    first = best_times({"run": run}, 1)["run"]
    return min(first, best_times({"run": run}, 7)["run"]) if first < 0.25 else first


def _report(answer, case, pipe):
    sys.setrecursionlimit(100_000)
    pipe.send(answer(case))
    pipe.send(timed(partial(answer, case)))


def peer_time(answer, case, expected):
    """In a process of its own, which can be given up on. The peer must agree with Ponder."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=_report, args=(answer, case, sender))
    process.start()
    sender.close()
    try:
        if not receiver.poll(PATIENCE):
            return math.inf
        assert math.isclose(receiver.recv(), expected, rel_tol=1e-9), (answer.__name__, case.question)
        return receiver.recv()
    finally:
        process.kill()
        process.join()


def milliseconds(seconds):
    return f"{seconds * 1000:,.1f}" if seconds < math.inf else f"over {PATIENCE * 1000:,}"


def beside_peers():
    rows = []
    for name, case in {
        "dentist": cases.dentist(),
        "asia": cases.asia(),
        "wumpus": cases.wumpus(),
        "minesweeper": cases.minesweeper(),
        "at least 3 of 200 parts": cases.parts(200),
        "noisy-OR of 200": cases.noisy_or(200),
        "chain of 2,000 steps": cases.chain(2_000),
    }.items():
        expected = by_ponder(case)
        ours = timed(partial(by_ponder, case))
        peers = [peer_time(answer, case, expected) for answer in (by_problog, by_lea)]
        rows.append([name, *map(milliseconds, (ours, *peers)), f"{min(peers) / ours:.1f}x"])
    header = ["Model", "Ponder ms", "ProbLog ms", "Lea ms", "Against the faster"]
    print_table(header, rows, "From text to answer")


def peak_memory(run):
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth():
    rows = []
    for name, make, size in [
        ("chain", cases.chain, 2_000),
        ("at least 3", cases.parts, 200),
        ("noisy-OR", cases.noisy_or, 200),
    ]:
        runs = [partial(by_ponder, make(count)) for count in (size, 10 * size)]
        (small, large), (less, more) = map(timed, runs), map(peak_memory, runs)
        times = [milliseconds(small), milliseconds(large), f"{large / small:.1f}x"]
        rows.append([name, f"{size:,}", *times, f"{more / less:.1f}x"])
    print_table(["Model", "Size", "ms", "ms at ten times", "Time", "Peak memory"], rows, "Ten times the size")


def caves():
    case, rows = cases.wumpus(), []
    for size in (4, 100):
        text = case.text.replace("grid(4, 4)", f"grid({size}, {size})")
        loading, model = timed(partial(ponder.parse, text)), ponder.parse(text)
        first = best_times({"ask": partial(model.ask, case.question)}, 1)["ask"]
        other = best_times({"ask": partial(model.ask, case.question.replace("[1,3]", "[2,2]"))}, 1)["ask"]
        rows.append([f"{size} by {size}", *map(milliseconds, (loading, first, other))])
    print_table(["Cave", "Load ms", "First question ms", "Another question ms"], rows, "Wumpus")


def boards():
    rows = []
    for seed in range(1, 6):
        text = cases.midgame(seed)
        opened = len(ponder.parse(text).spec.constants["shown"])
        rows.append(
            [str(seed), str(opened), milliseconds(timed(lambda text=text: ponder.parse(text).marginals()))]
        )
    print_table(
        ["Board", "Open squares", "Text to marginals ms"], rows, "Minesweeper, 16 by 16 with 40 mines"
    )


def main():
    ponder.warm_up()
    beside_peers()
    growth()
    caves()
    boards()


if __name__ == "__main__":
    main()
