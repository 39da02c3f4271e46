"""The results of an analysis, able to show themselves."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

from ponder import decide, diagnose, likeliest
from ponder.learn import learning
from ponder.render import reports
from ponder.render.reports.blocks import Report
from ponder.render.reports.policy import outline_decision
from ponder.render.reports.diagnosis import outline_diagnosis
from ponder.render.reports.explanation import outline_explanation
from ponder.render.reports.learning import outline_learning

if TYPE_CHECKING:
    from ponder.api import explaining


class Shown(ABC):
    """`str` gives the report as text, and a notebook shows it with its charts."""

    @abstractmethod
    def outline(self) -> Report: ...

    def __str__(self) -> str:
        return reports.text(self)

    def html(self) -> str:
        """A whole page that needs no other file."""
        return reports.html(self, page=True)

    def _repr_html_(self) -> str:
        return f"<style>{reports.stylesheet()}</style>{reports.html(self)}"


class Decision(Shown, decide.Decision):
    def outline(self) -> Report:
        return outline_decision(self)

    @cached_property
    def derivation(self) -> explaining.Explanation:
        """The decision tree, rolled back."""
        from ponder.decide.tree import derive

        from ponder.api import explaining

        return explaining.Explanation(derive(self.solver, self.given, self.agenda, self.exact))

    def __repr__(self) -> str:
        return f"<Decision with expected utility {self.expected_utility}>"


class Diagnosis(Shown, diagnose.Diagnosis):
    def outline(self) -> Report:
        return outline_diagnosis(self)

    def __repr__(self) -> str:
        return f"<Diagnosis of {self.question} = {self.posterior:.6g}>"


class Likeliest(Shown, likeliest.Explanation):
    def outline(self) -> Report:
        return outline_explanation(self)


class Learning(Shown, learning.Learning):
    def outline(self) -> Report:
        return outline_learning(self)
