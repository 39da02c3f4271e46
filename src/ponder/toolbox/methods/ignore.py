"""Ignoring what is irrelevant: by the graph, or because the numbers give the same answer without it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations.formulas import use
from ponder.core.derivations.narration import in_full, named, phrase
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Phrase
from ponder.core.expressions import Expr, Question, Var, names_in
from ponder.core.model import Joint, Spec
from ponder.errors import NotApplicable
from ponder.inference.relevance import Locality, ancestry, locate, unrelated
from ponder.inference.world_weights import is_drawn
from ponder.toolbox.groups import grouped_by
from ponder.toolbox.moves import Context, Move, conjuncts_of, split_premise, texts

_MOST_TESTED = 8
_MOST_NAMED = 10


def propose(goal: Question, context: Context) -> Iterator[Move]:
    is_trimmed, (move, ignored) = context.trim(goal) != goal, by_the_graph(goal, context)
    if not is_trimmed and (by_numbers := by_the_numbers(goal, context)):
        yield by_numbers
    elif is_trimmed or (context.forced and ignored):
        yield move
    else:
        raise NotApplicable("every finding and every variable bears on the conclusion")


@dataclass
class Separation(Rule):
    """P(A | E, F) = P(A | E), where E separates F from A in the moral graph of their ancestors."""

    name = "ignore.graph"
    findings: list[str]
    variables: list[str]
    locality: Locality

    def witness(self) -> Witness:
        return {"findings": self.findings, "variables": self.variables}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        asked, visible = names_in(*step.question.targets), [variable.name for variable in spec.visible]
        known = [name for name in visible if name in self.locality.known]
        border = [name for name in known if name in self.locality.border]
        fringe = [name for name in self.locality.free if name not in asked and not spec[name].hidden]
        causes = ancestry(spec, step.question.premise, asked)
        barren, cut_off = ([n for n in self.variables if (n in causes) == side] for side in (False, True))
        once = f"once {_known(border)}" if 0 < len(border) <= 3 else "given the premise"
        # The fringe is worth naming where it is a small part of the model.
        is_small = bool(fringe) and len(fringe) <= min(_MOST_NAMED, len(self.variables) // 2)
        return Narration(
            "Ignore what is irrelevant",
            *self._reasons(step, spec),
            f"Nothing asked or given depends on {named(barren)}, so {_they(barren)} can be left out."
            * bool(barren),
            f"No path leads from {named(cut_off)} to the conclusion {once}." * bool(cut_off),
            f"That leaves the fringe, the unknowns that bear on the conclusion: {named(fringe)}." * is_small,
            in_full({"Known": known, "Fringe": fringe, "Left out": barren, "Cut off": cut_off}),
        )

    def _reasons(self, step: Step, spec: Spec) -> list[Inline]:
        """Why the dropped findings have no bearing. Those with the same reason share a sentence."""
        whole, kept = step.question.premise, step.uses[0].question.premise
        dropped = [finding for finding in whole.findings if finding not in kept.findings]
        if len(dropped) > _MOST_TESTED or len(dropped) < len(self.findings):
            findings = phrase(*self.findings, most=300)
            return [("Given the rest, this has no bearing, and is dropped: ", findings, ".")]

        def screen(finding: Expr) -> tuple[str, ...]:
            around = locate(spec, Question("distribution", tuple(map(Var, names_in(finding))), kept)).border
            shared = around if around & self.locality.border else frozenset()
            return tuple(v.name for v in spec.variables if v.name in shared)

        groups = grouped_by(dropped, screen).items()
        return [("Drop ", phrase(*own), _why(names, _they(own, "them"))) for names, own in groups]


def _why(screen: Sequence[str], them: str) -> str:
    if screen:
        return f": once {_known(screen)}, every path from {them} to the conclusion is blocked."
    return f": no open path joins {them} to the conclusion. A common effect that is not observed opens none."


def _known(names: Sequence[str]) -> str:
    return f"{named(names)} {'is' if len(names) == 1 else 'are'} known"


def _they(items: Sequence[object], plural: str = "they") -> str:
    return "it" if len(items) == 1 else plural


def by_the_graph(goal: Question, context: Context) -> tuple[Move, list[str]]:
    """The move, and the unknown variables that it ignores."""
    locality, trimmed = context.locate(goal), context.trim(goal)
    kept = {*trimmed.premise.findings, *trimmed.premise.likelihoods}
    findings = texts(item for item in (*goal.premise.findings, *goal.premise.likelihoods) if item not in kept)
    variables = [name for name in unrelated(context.spec, locality) if name not in locality.known]
    return Move(Separation(findings, variables, locality), use(0), (trimmed,), effort=0.5), variables


class Denial(Separation):
    """P(A | not (E or F)) = P(A | not E, not F)"""

    def narrate(self, step: Step, spec: Spec) -> Narration:
        return Narration("Take the premise apart", "That none of them holds is a finding about each.")


def taken_apart(goal: Question, context: Context) -> Move | None:
    """A finding that denies several effects, as one finding for each."""
    spec, findings = context.spec, list[Expr]()
    for finding in goal.premise.findings:
        parts = conjuncts_of(finding)
        is_plain = all(spec.fixed_value(part) and spec[names_in(part)[0]].parents for part in parts)
        findings += parts if is_plain else [finding]
    if len(findings) == len(goal.premise.findings):
        return None
    apart = goal._replace(premise=goal.premise._replace(findings=tuple(findings)))
    return Move(Denial([], [], context.locate(goal)), use(0), (apart,), effort=0.5)


@dataclass
class NumericalIndependence(Rule):
    """P(A | E, F) = P(A | E), where both sides come to exactly the same number."""

    name = "ignore.numbers"
    findings: list[Expr]

    def witness(self) -> Witness:
        return {"findings": texts(self.findings)}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        start = "The model's numbers give exactly the same answer with and without "
        findings = Phrase(" and ".join(texts(self.findings)))
        return Narration("Ignore what is irrelevant", (start, findings, ": it is independent."))


def by_the_numbers(goal: Question, context: Context) -> Move | None:
    """Without the findings whose loss leaves the answer exactly as it is, although the graph links them."""
    spec, locality = context.spec, context.locate(goal)
    events, _ = split_premise(goal, context)
    # A joint table has no graph to show its independences; elsewhere they are too rare to seek unasked.
    worth_a_look = context.forced or any(isinstance(spec[name].cpd, Joint) for name in locality.free)
    if not worth_a_look or len(events) > _MOST_TESTED:
        return None
    if any(map(is_drawn, locality.parts)) or context.is_rounded(goal):
        return None
    idle, simpler = list[Expr](), goal
    for finding in events:
        if _have_same_answer(
            fewer := goal._replace(premise=simpler.premise.without([finding])), goal, context
        ):
            idle, simpler = [*idle, finding], fewer
    return Move(NumericalIndependence(idle), use(0), (simpler,), effort=1) if idle else None


def _have_same_answer(one: Question, other: Question, context: Context) -> bool:
    """Floats come first, since they are cheaper and most answers differ."""
    ours, theirs = context.roughly(one), context.roughly(other)
    if not all(math.isclose(p, theirs.get(o, 0), rel_tol=1e-9, abs_tol=1e-15) for o, p in ours.items()):
        return False
    first, second = context.exactly(one), context.exactly(other)
    return bool(first and second and (first.fraction, first.table) == (second.fraction, second.table))
