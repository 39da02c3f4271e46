"""What the benchmarks share."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter
from typing import Any

__all__ = ["SHARED", "best_times", "geometric_mean", "print_table"]

SHARED = Path(__file__).resolve().parents[2] / "shared"


def best_times(jobs: Mapping[Any, Callable[[], Any]], rounds: int = 5) -> dict[Any, float]:
    """Each job's shortest time in seconds. The jobs take turns, so that a slow spell hits them all."""
    best = dict.fromkeys(jobs, math.inf)
    for _ in range(rounds):
        for name, job in jobs.items():
            start = perf_counter()
            job()
            best[name] = min(best[name], perf_counter() - start)
    return best


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    """A Markdown table, with floats to three digits."""
    print(f"### {title}\n" if title else "", end="\n" if title else "")
    for row in chain([headings, ["---"] * len(headings)], rows):
        print("| " + " | ".join(map(_cell, row)) + " |", flush=True)
    print(flush=True)


def _cell(content: Any) -> str:
    if not isinstance(content, float):
        return str(content)
    return f"{content:,.0f}" if abs(content) >= 100 else f"{content:.3g}"
