"""An exact answer through `ask`, beside a vectorised estimate from 100,000 samples."""

from __future__ import annotations

import numpy as np
import shapely

import ponder
from benchmarks.timing import best_times, print_table
from ponder import ponds

SAMPLES = 100_000
QUESTION = "P(blue east of gold | blue north of gold)"


def around(radii: np.ndarray) -> ponds.Region:
    angles = np.arange(len(radii)) * 2 * np.pi / len(radii)
    x, y = radii * np.cos(angles), radii * np.sin(angles)
    return ponds.polygon(np.round(np.column_stack([x + 0.3 * y, y]), 7))


def coastline(corners: int, rng: np.random.Generator) -> ponds.Region:
    """The radius is a random walk that returns to its start, which is rougher than most real coasts."""
    steps = rng.normal(size=corners)
    walk = np.cumsum(steps - steps.mean())
    return around(1 + 0.6 * (walk - walk.mean()) / np.abs(walk - walk.mean()).max())


def spiky(corners: int, rng: np.random.Generator) -> ponds.Region:
    """Every edge is long, so the number of pairs that overlap is quadratic."""
    return around(
        np.where(np.arange(corners) % 2, rng.uniform(0.8, 1, corners), rng.uniform(0.1, 0.2, corners))
    )


class Sampler:
    """Complete sampling from a triangulation, which is made beforehand and not timed."""

    def __init__(self, rock: ponds.Region) -> None:
        triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(shapely.from_wkt(rock.wkt)))
        corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)
        self.frames = np.stack([corners[:, 0], corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]])
        self.frames = self.frames.transpose(2, 0, 1).copy()
        self.cumulative = np.cumsum(shapely.area(triangles))
        self.rng = np.random.default_rng(0)

    def points(self) -> list[np.ndarray]:
        pick, first, second = self.rng.random((3, SAMPLES))
        chosen = self.cumulative.searchsorted(pick * self.cumulative[-1])
        outside = first + second > 1
        first, second = np.where(outside, 1 - first, first), np.where(outside, 1 - second, second)
        return [
            origin[chosen] + first * one[chosen] + second * other[chosen]
            for origin, one, other in self.frames
        ]

    def estimate(self) -> float:
        (blue_x, blue_y), (gold_x, gold_y) = self.points(), self.points()
        north = blue_y > gold_y
        return np.count_nonzero(north & (blue_x > gold_x)) / np.count_nonzero(north)


def measure(name: str, rock: ponds.Region, target: str) -> list[str]:
    model, sampler = ponds.pond(rock), Sampler(rock)
    answer, estimate = model.ask(QUESTION), sampler.estimate()
    assert answer.kind == "exact" and abs(answer.value - estimate) < 0.012, (name, answer, estimate)
    times = best_times({"ask": lambda: model.ask(QUESTION), "sample": sampler.estimate}, 15)
    milliseconds = (f"{1000 * times[which]:.3g}" for which in ("ask", "sample"))
    return [name, f"{rock.corners:,}", *milliseconds, f"{times['sample'] / times['ask']:.3g}x", target]


def main() -> None:
    ponder.warm_up()
    rng = np.random.default_rng(0)
    rows = [
        measure("T", ponder.load("t-rock").rocks["blue"], "30x"),
        measure("coastline", coastline(100, rng), "30x"),
        measure("spiky star", spiky(100, rng), "30x"),
        measure("coastline", coastline(1000, rng), "10x"),
        measure("spiky star", spiky(1000, rng), "worst case"),
        measure("coastline", coastline(10_000, rng), "2x"),
        measure("spiky star", spiky(10_000, rng), "worst case"),
    ]
    print_table(["rock", "corners", "ask (ms)", "100,000 samples (ms)", "ratio", "target"], rows)


if __name__ == "__main__":
    main()
