"""The results of an analysis, able to show themselves."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ponder.analysis.decide.decision import OptimalPolicy
from ponder.analysis.diagnose.diagnosis import EvidenceAnalysis
from ponder.analysis.learn.parameters import LearningRecord
from ponder.analysis.likeliest import RankedAssignment
from ponder.api.explanation import Explanation
from ponder.core.documents.blocks import Document
from ponder.render.reports.diagnosis import outline_diagnosis
from ponder.render.reports.learning import outline_learning
from ponder.render.reports.likeliest import outline_likeliest
from ponder.render.reports.policy import outline_decision, outline_sweep
from ponder.render.writers import html, text
from ponder.runtime.frozen import frozen

if TYPE_CHECKING:
    from ponder.api.model import Model


class Reportable(ABC):
    """The result of an analysis. `str` gives its report as text, and a notebook shows it with charts."""

    @abstractmethod
    def outline(self) -> Document:
        """Return the report as headings, paragraphs, tables and charts, in no particular format."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Return the result as plain data that `json.dumps` takes."""

    def records(self) -> list[dict[str, Any]]:
        """Return the objects that the command prints with `--json`, one to a line."""
        return [self.to_json()]

    def __str__(self) -> str:
        return text.write(self.outline()).rstrip()

    def html(self) -> str:
        """Return the report as a web page that needs no other file."""
        return html.write(self.outline())

    def _repr_html_(self) -> str:
        return html.with_style(self.outline())


class Decision(OptimalPolicy, Reportable):
    """The best `policy`, and its `expected_utility`. With `exact=True`, every amount is a `Fraction`."""

    _model_type: type[Model]

    def outline(self) -> Document:
        return outline_decision(self)

    @cached_property
    def model(self) -> Model:
        """The model in which the policy is followed and the evidence holds, to be asked any question.

        It has one more variable, the total `utility` or `cost`.
        """
        return self._model_type(self._following.spec)

    @cached_property
    def derivation(self) -> Explanation:
        """The decision tree, solved by backward induction."""
        from ponder.analysis.decide.tree import derive

        return Explanation(derive(self.solver, self.given, self.agenda, self.numbers))

    def __repr__(self) -> str:
        return f"<Decision with expected utility {self.expected_utility}>"


class Sweep(Reportable, dict[float | Fraction, Decision]):
    """A dictionary from each value of a `constant` to the `Decision` that it leads to."""

    def __init__(self, constant: str, decisions: Mapping[float | Fraction, Decision]) -> None:
        super().__init__(decisions)
        self.constant = constant

    def outline(self) -> Document:
        return outline_sweep(self.constant, self)

    def records(self) -> list[dict[str, Any]]:
        return [{"constant": self.constant, "value": float(v), **d.to_json()} for v, d in self.items()]

    def to_json(self) -> dict[str, Any]:
        return {"decisions": self.records()}


class Diagnosis(EvidenceAnalysis, Reportable):
    """Why a `conclusion` went from its `prior` to its `posterior`, and what would change it further.

    The conclusion is the target if that is a proposition, and otherwise the target's likeliest state.
    `findings` has the impact of each finding, `tests` the information that each further observation would
    give, and `parameters` the sensitivity to each entry of a table. Each list has the most important first.
    """

    def outline(self) -> Document:
        return outline_diagnosis(self)

    def __repr__(self) -> str:
        return f"<Diagnosis of {self.question} = {self.posterior:.6g}>"


class Likeliest(RankedAssignment, Reportable):
    """The likeliest `assignment` of states to variables, and its `probability` given the evidence.

    `ranked` lists all the assignments that were asked for, starting with this one.
    """

    def outline(self) -> Document:
        return outline_likeliest(self)

    @cached_property
    def derivation(self) -> Explanation:
        """The Viterbi recursion. It raises `NotApplicable` unless the assignment is a path along a chain."""
        from ponder.toolbox.networks.viterbi import likeliest_path

        return Explanation(likeliest_path(self.solver, self.assignment, self.given))

    def records(self) -> list[dict[str, Any]]:
        return [{"rank": rank, **each.to_json()} for rank, each in enumerate(self.ranked, start=1)]


@dataclass(frozen=True)
class Learning(LearningRecord, Reportable):
    """How a model was learnt: by which `method`, from how many `cases`, and to what `log_likelihood`.

    `unestimated` lists the rows of tables about which no case says anything. Like the model, it never
    changes.
    """

    def __post_init__(self) -> None:
        vars(self).update(frozen(vars(self)))

    def outline(self) -> Document:
        return outline_learning(self)
