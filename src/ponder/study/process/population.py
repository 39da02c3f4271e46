"""People who may differ in their process, and the text that names them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np

from ponder.errors import PonderError, listing, one_of
from ponder.study.process.base import PROCESSES, Process, check_range


@dataclass(frozen=True)
class Population:
    """A mixture of people, in which each of the `processes` has its share."""

    processes: tuple[Process, ...]
    shares: tuple[float, ...]

    @classmethod
    def of(cls, people: People) -> Population:
        """From a process, a mapping from process to weight, or text: `0.3*toolbox + 0.7*complete:m=6`."""
        if isinstance(people, Population):
            return people
        if isinstance(people, str):
            weighted = [_weighted(part) for part in people.split("+")]
        elif isinstance(people, Mapping):
            weighted = [(as_process(process), weight) for process, weight in people.items()]
        else:
            weighted = [(as_process(people), 1.0)]
        for _, weight in weighted:
            check_range("a share", weight, 0, 10**9)
        total = sum(weight for _, weight in weighted)
        if not total:
            raise PonderError("a population needs a process with a share above 0")
        return cls(tuple(process for process, _ in weighted), tuple(weight / total for _, weight in weighted))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The index of each of `count` people's process."""
        return rng.choice(len(self.processes), count, p=self.shares)

    def __str__(self) -> str:
        if len(self.processes) == 1:
            return str(self.processes[0])
        return " + ".join(f"{share:.3g}*{process}" for process, share in zip(self.processes, self.shares))


People = Population | Process | str | Mapping[Process | str, float]


def process_class(name: str | type[Process]) -> type[Process]:
    return PROCESSES[one_of(name, PROCESSES, "process model")] if isinstance(name, str) else name


def as_process(process: Process | str) -> Process:
    """A process, or its name with any parameters: `toolbox:m=5,double=0.8`."""
    if isinstance(process, Process):
        return process
    if not isinstance(process, str):
        raise PonderError(
            f"{process!r} is not a process model", hint='try "complete" or CompleteSampling(m=8)'
        )
    name, _, assignments = process.partition(":")
    kind = process_class(name.strip())
    known = [field.name for field in fields(kind)]
    parameters = {}
    for assignment in filter(str.strip, assignments.split(",")):
        parameter, _, value = (part.strip() for part in assignment.partition("="))
        if parameter not in known:
            raise PonderError(
                f"{kind.name} has no parameter {parameter!r}; it has {listing(known) or 'none'}"
            )
        parameters[parameter] = _value(value)
    return kind(**parameters)


def _weighted(text: str) -> tuple[Process, float]:
    weight, _, process = text.rpartition("*")
    share = _value(weight.strip() or "1")
    if isinstance(share, str):
        raise PonderError(f"the share {share!r} is not a number")
    return as_process(process), share


def _value(text: str) -> int | float | str:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text
