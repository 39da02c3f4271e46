"""The results of an analysis, able to show themselves."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ponder.analysis import decide, diagnose, likeliest
from ponder.analysis.learn import parameters as learning
from ponder.core.documents.blocks import Report
from ponder.render import reports
from ponder.render.reports.diagnosis import outline_diagnosis
from ponder.render.reports.explanation import outline_explanation
from ponder.render.reports.learning import outline_learning
from ponder.render.reports.policy import outline_decision, outline_sweep
from ponder.runtime.frozen import frozen

if TYPE_CHECKING:
    from ponder.api import explanation as explaining


class Shown(ABC):
    """`str` gives the report as text, and a notebook shows it with its charts."""

    @abstractmethod
    def outline(self) -> Report: ...

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    def records(self) -> list[dict[str, Any]]:
        """What `--json` prints, an object a line."""
        return [self.to_json()]

    def __str__(self) -> str:
        return reports.text(self)

    def html(self) -> str:
        """A whole page that needs no other file."""
        return reports.html(self, page=True)

    def _repr_html_(self) -> str:
        return f"<style>{reports.stylesheet()}</style>{reports.html(self)}"


class Decision(decide.OptimalPolicy, Shown):
    def outline(self) -> Report:
        return outline_decision(self)

    @cached_property
    def derivation(self) -> explaining.Explanation:
        """The decision tree, rolled back."""
        from ponder.analysis.decide.tree import derive
        from ponder.api import explanation as explaining

        return explaining.Explanation(derive(self.solver, self.given, self.agenda, self.numbers))

    def __repr__(self) -> str:
        return f"<Decision with expected utility {self.expected_utility}>"


class Sweep(Shown, dict[Any, Decision]):
    """A decision for each value of a constant."""

    def __init__(self, constant: str, decisions: Mapping[Any, Decision]) -> None:
        super().__init__(decisions)
        self.constant = constant

    def outline(self) -> Report:
        return outline_sweep(self.constant, self)

    def records(self) -> list[dict[str, Any]]:
        return [{"constant": self.constant, "value": float(v), **d.to_json()} for v, d in self.items()]

    def to_json(self) -> dict[str, Any]:
        return {"decisions": self.records()}


class Diagnosis(diagnose.EvidenceAnalysis, Shown):
    def outline(self) -> Report:
        return outline_diagnosis(self)

    def __repr__(self) -> str:
        return f"<Diagnosis of {self.question} = {self.posterior:.6g}>"


class Likeliest(likeliest.RankedAssignment, Shown):
    def outline(self) -> Report:
        return outline_explanation(self)

    def records(self) -> list[dict[str, Any]]:
        return [{"rank": rank, **each.to_json()} for rank, each in enumerate(self.ranked, start=1)]


@dataclass(frozen=True)
class Learning(learning.LearningRecord, Shown):
    """It is part of a model, and so never changes."""

    def __post_init__(self) -> None:
        vars(self).update(frozen(vars(self)))

    def outline(self) -> Report:
        return outline_learning(self)
