"""A question as a process model meets it, with the toolbox's samplers to hand."""

from __future__ import annotations

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ponder import ponds as geometry
from ponder.core.expressions import negate
from ponder.errors import NotApplicable, QuestionError
from ponder.study.design.ponds import COMPASS, PAIRS, Pair, Pond

if TYPE_CHECKING:
    from ponder import Evidence, Model

_LARGEST_BATCH = 1_000_000


class RatingTask(ABC):
    """A question put to a process. `probability` is the right answer, and `memory` is the process's cache."""

    def __init__(self, probability: float, label: str) -> None:
        self.probability = probability
        self.seed = zlib.crc32(label.encode())
        self.memory: dict[Hashable, np.ndarray] = {}

    @property
    @abstractmethod
    def mirrors(self) -> int:
        """How many symmetries give the answer away: 0, 1 or 2."""

    @property
    @abstractmethod
    def probability_at_even_odds(self) -> float:
        """What the answer would be if the conclusion's prior were a half."""

    @abstractmethod
    def sample_complete(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return whether the conclusion holds in each of `count` worlds, drawn by `rng` given the premise."""

    @abstractmethod
    def sample_partial(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return the conclusion's probability in each of `count` partial worlds, drawn by `rng` likewise."""

    def as_pond(self, process: str) -> PondTask:
        if not isinstance(self, PondTask):
            raise NotApplicable(
                f"the process model {process} is spatial: it needs two beetles on one rock, and a question"
                " such as P(blue east of gold | blue north of gold)"
            )
        return self


class PondTask(RatingTask):
    """One of the experiment's questions on a pond, with what a spatial process needs."""

    def __init__(self, pond: Pond, pair: Pair) -> None:
        super().__init__(pond.answer(pair), f"{pond.shape} {pair.premise} {pair.conclusion}")
        self.pond = pond
        self.rock = pond.rock
        self.pair = pair

    @property
    def mirrors(self) -> int:
        return self.pond.mirrors

    @property
    def probability_at_even_odds(self) -> float:
        return self.probability  # Either beetle is as likely as the other to be on any side.

    def sample_pairs(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The places of blue and of gold, given the premise."""
        return geometry.sample_pairs(self.rock, count, rng, self.pair.premise)

    def concludes(self, blue: np.ndarray, gold: np.ndarray) -> np.ndarray:
        return (blue - gold) @ COMPASS[self.pair.conclusion] > 0

    def ratio(self, places: np.ndarray, known: str = "gold") -> np.ndarray:
        """The ratio rule, with one beetle at each of the places."""
        answers = geometry.answer_given(
            self.rock, places, self.pair.conclusion, self.pair.premise, known=known
        )
        # A draw can land on the rock's very edge, where no area is left to divide by.
        return np.nan_to_num(answers, nan=self.probability)

    def sample_complete(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.concludes(*self.sample_pairs(count, rng))

    def sample_partial(self, count: int, rng: np.random.Generator) -> np.ndarray:
        _, gold = self.sample_pairs(count, rng)
        return self.ratio(gold)


class NormTask(RatingTask):
    """A question with the gold beetle shown, for a process that depends on its answer and not on the rock.

    A partial world then has nothing left to imagine, and a mirror gives nothing away.
    """

    @property
    def mirrors(self) -> int:
        return 0

    @property
    def probability_at_even_odds(self) -> float:
        raise NotApplicable("base-rate neglect needs the rock")

    def sample_complete(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.random(count) < self.probability

    def sample_partial(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.full(count, self.probability)


class ShownTask(NormTask, PondTask):
    """One of the experiment's questions with the gold beetle shown at `gold`, where `norm` is its answer."""

    def __init__(self, pond: Pond, pair: Pair, gold: np.ndarray, norm: float) -> None:
        super().__init__(pond, pair)
        self.gold, self.probability = gold, norm

    @property
    def probability_at_even_odds(self) -> float:
        (areas,) = geometry.quadrant_areas(self.rock, self.gold, self.pair.conclusion, self.pair.premise)
        against, in_favour = np.divide(areas[:, 1], areas.sum(axis=1), out=np.zeros(2), where=areas[:, 1] > 0)
        return float(in_favour / (in_favour + against))

    def sample_pairs(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        def survivors(tries: int) -> np.ndarray:
            blue = self.rock.sample(tries, rng)
            return blue[(blue - self.gold) @ COMPASS[self.pair.premise] > 0]

        return by_rejection(count, survivors), np.tile(self.gold, (count, 1))

    def ratio(self, places: np.ndarray, known: str = "gold") -> np.ndarray:
        """What is seen overrules any place that is imagined for gold."""
        return (
            np.full(len(places), self.probability) if known == "gold" else self.concludes(places, self.gold)
        )


def by_rejection(count: int, survivors: Callable[[int], np.ndarray]) -> np.ndarray:
    """`count` of the draws that survive, in batches sized by the rate so far."""
    tried = 2 * count + 16
    found = survivors(tried)
    while len(found) < count:
        tries = min(int(1.2 * (count - len(found)) * tried / (len(found) + 1)) + 16, _LARGEST_BATCH)
        found = np.concatenate([found, survivors(tries)])
        tried += tries
    return found[:count]


class ModelTask(RatingTask):
    def __init__(self, model: Model, question: str, given: Evidence = None) -> None:
        self._model = model
        self._question = model.question(question, given)
        if self._question.kind != "probability":
            raise QuestionError(f"a process model judges one proposition, and {self._question} is not one")
        super().__init__(float(model.ask(self._question)), str(self._question))

    @cached_property
    def mirrors(self) -> int:
        try:
            self._model.ask(self._question, method="symmetry")
        except NotApplicable:
            return 0
        return 1

    @cached_property
    def probability_at_even_odds(self) -> float:
        (conclusion,), premise = self._question.targets, self._question.premise
        before = premise._replace(findings=(), likelihoods=())
        log_likelihoods = []
        for side in (conclusion, negate(conclusion)):
            asked = (self._question._replace(targets=(side,), premise=known) for known in (before, premise))
            prior, posterior = (self._model.ask(question).log_value for question in asked)
            if prior is None or posterior is None or prior == -np.inf:
                raise NotApplicable(
                    "the conclusion is settled before any evidence, so it has no likelihood ratio"
                )
            log_likelihoods.append(posterior - prior)
        return float(np.exp(log_likelihoods[0] - np.logaddexp.reduce(log_likelihoods)))

    def sample_complete(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._model.outcomes(self._question, count, method="sample-complete", seed=rng) > 0

    def sample_partial(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self._model.outcomes(self._question, count, method="sample-partial", seed=rng)


def task_for(model: Model, question: str, given: Evidence = None) -> RatingTask:
    """A `PondTask` for one of the experiment's eight questions on a plain pond, and else a `ModelTask`."""
    rocks = model.rocks
    if rocks.keys() == {"blue", "gold"} and rocks["blue"] == rocks["gold"] and not model.spec.observations:
        asked = model.question(question, given)
        for pair in PAIRS:
            if asked == model.question(f"P(blue {pair.conclusion} of gold | blue {pair.premise} of gold)"):
                return PondTask(Pond("rock", rocks["blue"]), pair)
    return ModelTask(model, question, given)
