"""Drawing a model."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ponder.api.core import Core
from ponder.core.expressions import Premise, conjuncts, names_in
from ponder.core.model import Choice, Table
from ponder.errors import ImpossibleEvidence, PonderError, QuestionError, listing

if TYPE_CHECKING:
    from ponder.core.documents.pictures import Picture
    from ponder.render.networks import Diagram, Readings, Spread

_HISTOGRAM_SAMPLES = 4000
_MOST_SHOWN_UNASKED = 300


class Pictures(Core):
    def draw(
        self: Any,
        given: Any = None,
        *,
        bars: bool = True,
        question: str | None = None,
        method: str | None = None,
        heat: bool = False,
    ) -> Picture:
        """The network with each variable's posterior, or a pond with the working of a question.

        `bars=False` draws the structure alone. On a network, a `question` adds its premise to the evidence
        and fades what its derivation ignores. `heat` is for ponds.
        """
        from ponder.render.networks import Diagram, Readings, draw_network

        if self.is_pond and bars:
            return self.draw_pond(question, given, method=method, heat=heat)
        if heat:
            raise QuestionError("a heat map can be drawn only on a pond")
        if method and not question:
            raise QuestionError("there is no question for the method to answer", hint="give one")
        diagram = self.diagram if bars else Diagram(self.spec, bars=False)
        answer = self.ask(question, given, explain=True, method=method, seed=0) if question else None
        premise = answer.question.premise if answer else self.premise(given)
        readings = self.readings(premise) if bars else Readings(observed=_observed(premise))
        if answer:
            readings = replace(readings, faded=set(answer.derivation.ignored), caption=str(answer))
        elif evidence := [*premise.interventions, *premise.findings, *premise.likelihoods]:
            readings = replace(readings, caption=f"Given {listing(evidence, 6)}.")
        return draw_network(diagram, readings)

    @cached_property
    def diagram(self) -> Diagram:
        """The nodes and links of the drawing, which keep their layout from one drawing to the next."""
        from ponder.render.networks import Diagram

        return Diagram(self.spec)

    def readings(self, given: Any = None) -> Readings:
        """What the drawing shows on each variable."""
        from ponder.render.networks import Readings

        premise, model = self.premise(given), self._choosing_at_random
        marginals = model.solver.marginals(premise)
        notes = []
        if model is not self:
            choices = {variable.name for variable in self.spec.variables if isinstance(variable.cpd, Choice)}
            if choices - set(premise.names()):
                notes.append("A choice that is not yet made counts as made at random.")
        if rough := [name for name, table in marginals.items() if getattr(table, "kind", "") == "estimate"]:
            notes.append(f"The bars of {listing(rough, 4)} are estimates from samples.")
        spreads = {} if self.spec.is_finite else _sampled_spreads(model, premise, notes)
        return Readings(marginals, spreads, _observed(premise.assuming(*self.spec.observations)), notes)

    @cached_property
    def _choosing_at_random(self) -> Any:
        """The model with a fair draw in place of each choice, since a choice has no probability."""
        variables = self.spec.variables
        if not any(isinstance(variable.cpd, Choice) for variable in variables):
            return self
        drawn = tuple(
            replace(v, cpd=Table((), np.ones(len(v.states)))) if isinstance(v.cpd, Choice) else v
            for v in variables
        )
        return type(self)(self.spec.edited(variables=drawn, utilities=()))

    def _repr_svg_(self) -> str | None:
        """A notebook shows the plain `repr` of a model that is too large to take in at a glance."""
        if len(self.spec.visible) > _MOST_SHOWN_UNASKED:
            return None
        try:
            return self.draw().svg
        except PonderError:
            return self.draw(bars=False).svg


def _observed(premise: Premise) -> set[str]:
    """The variables that have evidence of their own; a count over a whole board marks none of its cells."""
    parts = (part for finding in premise.findings for part in conjuncts(finding))
    return set(premise._replace(findings=tuple(part for part in parts if len(names_in(part)) == 1)).names())


def _sampled_spreads(model: Any, premise: Premise, notes: list[str]) -> dict[str, Spread]:
    from ponder.render.networks import Spread

    try:
        worlds = model.sample(_HISTOGRAM_SAMPLES, given=premise, seed=0, frame="numpy")
    except ImpossibleEvidence:
        raise
    except PonderError as error:
        notes.append(f"No histograms: {error.message}.")
        return {}
    notes.append(f"Histograms marked ≈ are estimates from {_HISTOGRAM_SAMPLES:,} samples.")
    unlisted = (variable.name for variable in model.spec.visible if variable.kind != "finite")
    return {name: Spread.of_samples(np.asarray(worlds[name], dtype=float)) for name in unlisted}
