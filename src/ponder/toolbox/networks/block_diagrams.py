"""Independent parts in series and in parallel, as in the reliability of a system."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from ponder.core.derivations import Narration, Rule, Step, Witness, write_number
from ponder.core.derivations.narration import numeral, phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Call, Const, Expr, Is, Question, conjoin, disjoin, evaluate, names_in
from ponder.core.expressions.rewriting import expand_definitions, substitute
from ponder.core.model import Spec, Table, Variable, exactly
from ponder.errors import NotApplicable, QuestionError
from ponder.toolbox.groups import grouped_by, linked
from ponder.toolbox.moves import Context, Finish, conclusion_of
from ponder.toolbox.networks.case_layout import elided, powers

_FEW_PARTS, _MOST_PARTS, _MOST_FACTORED, _DEEPEST = 4, 200, 16, 12
_MOST_PATHS = 200

Path = frozenset[Expr]


class Component(NamedTuple):
    """A proposition about one variable, or a block of further parts that `op` joins."""

    proposition: Expr
    chance: Fraction
    op: str = ""
    parts: tuple[Component, ...] = ()

    def blocks(self) -> Iterator[Component]:
        """The inner ones first."""
        for part in self.parts:
            yield from part.blocks()
        if self.op:
            yield self

    def working(self) -> Math:
        if self.op == "and":
            return powers([part.chance for part in self.parts])
        if self.op == "not":
            return 1 - numeral(self.parts[0].chance)
        return 1 - powers([1 - part.chance for part in self.parts])


def propose(goal: Question, context: Context) -> Iterator[Finish]:
    spec, locality, used = context.spec, context.locate(goal), set[str]()
    is_prior = len(locality.parts) == len(locality.free) <= _MOST_PARTS
    is_prior &= all(isinstance(part, Variable) and part.name in locality.free for part in locality.parts)
    if not is_prior or context.is_rounded(goal):
        raise NotApplicable("the conclusion is not built from independent parts")

    def part_of(proposition: Expr, depth: int = 0) -> Component:
        match proposition:
            case _ if depth > _DEEPEST:
                raise NotApplicable("the blocks are nested too deeply")
            case Is(name, (True,)) if name in locality.free and name in spec.definitions:
                return part_of(spec.definitions[name], depth + 1)._replace(proposition=proposition)
            case Is(name, (False,)) if name in locality.free and name in spec.definitions:
                inner = part_of(Is(name, (True,)), depth + 1)
                return Component(proposition, 1 - inner.chance, "not", (inner,))
            case Call("and" | "or" | "not" as op, args) if len(names_in(proposition)) > 1:
                parts = tuple(part_of(arg, depth + 1) for arg in args)
                chances = [part.chance if op == "and" else 1 - part.chance for part in parts]
                every = math.prod(chances, start=Fraction(1))
                return Component(proposition, 1 - every if op == "or" else every, op, parts)
        return Component(proposition, chance_of(proposition))

    def chance_of(proposition: Expr) -> Fraction:
        names = [name for name in names_in(proposition) if name not in locality.known]
        if len(names) != 1 or names[0] in used or not isinstance(spec[names[0]].cpd, Table):
            raise NotApplicable("the parts do not each have a variable of their own")
        variable = spec[names[0]]
        if not locality.known.keys() >= set(variable.parents):
            raise NotApplicable("the parts may have a common cause")
        used.add(variable.name)
        worlds, weigh = (
            ({**locality.known, variable.name: s} for s in variable.states),
            context.weigher(variable),
        )
        return Fraction(sum(exactly(weigh(world)) for world in worlds if evaluate(proposition, world)))

    conclusion, factored = conclusion_of(goal), None
    try:
        try:
            system = part_of(conclusion)
        except NotApplicable:
            used.clear()
            whole = expand_definitions(conclusion, spec.definitions, most=_DEEPEST, known=locality.known)
            if len(locality.free) > _MOST_FACTORED:
                raise
            system = part_of(factored := _read_once(substitute(whole, {})))
    except QuestionError as error:
        raise NotApplicable(error.message) from None
    joins = [block for block in system.blocks() if block.op != "not"]
    is_named = factored is None and not isinstance(conclusion, Call)
    if len(joins) < 2 - (is_named or (system.op == "or" and not context.forced)):
        raise NotApplicable("the conclusion has no block within another")
    effort = 1 + 0.3 * len({str(block.working()) for block in joins}) + 1.5 * (factored is not None)
    # Many like blocks are better told as trials.
    effort += len(system.parts) > _FEW_PARTS and len({part.chance for part in system.parts}) == 1
    yield Finish(lambda: Step(BlockDiagram(list(system.blocks()), factored), goal, system.chance), effort)


@dataclass
class BlockDiagram(Rule):
    """P(A and B) = P(A) P(B) and P(A or B) = 1 − P(not A) P(not B), for independent parts at every level."""

    name = "rules.blocks"
    blocks: list[Component]
    factored: Expr | None  # the conclusion, if it had to be rewritten so that each part appears once

    def witness(self) -> Witness:
        return {"blocks": [[str(block.proposition), write_number(block.chance)] for block in self.blocks]}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text = (
            "The parts are independent, and each appears once, so work from the inside out. Parts in series "
            "must all hold, so their probabilities multiply. Parts in parallel fail only if all of them "
            "fail, so their probabilities of failing multiply."
        )
        joins, rows = {"and": "series", "or": "parallel", "not": "opposite"}, list[list[Inline]]()
        for first, *others in grouped_by(self.blocks[:-1], lambda block: str(block.working())).values():
            name = phrase(first.proposition), f" (and {len(others):,} like it)" * bool(others)
            rows.append([name, joins[first.op], m.Relation(first.working(), "=", numeral(first.chance))])
        table = elided(["block", "kind", "probability"], rows, labels=3) if rows else []
        last = self.blocks[-1]
        rewritten = ("It holds exactly when ", phrase(self.factored), " does.") if self.factored else ""
        if not rows and last.op == "or":
            text = "It fails only if every part does. They are independent, so those probabilities multiply."
            return Narration("Complement and independence", rewritten, text, working=[last.working()])
        whole = f"The whole has its parts in {joins[last.op]}." * (last.op != "not")
        return Narration("Series and parallel", rewritten, text, *table, whole, working=[last.working()])


def _read_once(proposition: Expr) -> Expr:
    """The same proposition, factored: `a and b or a and c` becomes `a and (b or c)`."""
    paths, order = _paths(proposition), names_in(proposition)
    parts = sorted(Path().union(*paths), key=lambda part: (order.index(names_in(part)[0]), str(part)))
    return _factored(paths, parts)


def _paths(proposition: Expr) -> set[Path]:
    """The smallest sets of parts that make it hold."""
    match proposition:
        case Const(value):
            return {Path()} if value else set()
        case Call("or", args):
            paths = {path for arg in args for path in _paths(arg)}
        case Call("and", args):
            paths = {Path()}
            for arg in args:
                paths = _minimal({one | other for one, other in product(paths, _paths(arg))})
        case _:
            return {Path([proposition])}
    return _minimal(paths)


def _minimal(paths: set[Path]) -> set[Path]:
    if len(paths) > _MOST_PATHS:
        raise NotApplicable("the system has too many paths")
    return {path for path in paths if not any(other < path for other in paths)}


def _factored(paths: set[Path], parts: Sequence[Expr]) -> Expr:
    """Blocks in parallel share no path, and each part of a block in series shares one with each of the
    rest."""
    if len(paths) < 2:
        return disjoin(conjoin(part for part in parts if part in path) for path in paths)

    met = {part: Path().union(*(path for path in paths if part in path)) for part in parts}
    if len(blocks := linked(parts, met.__getitem__)) > 1:
        return disjoin(_factored({path for path in paths if path <= set(block)}, block) for block in blocks)
    blocks = linked(parts, lambda part: {part, *set(parts) - met[part]})
    pieces = [{path.intersection(block) for path in paths} for block in blocks]
    if len(blocks) == 1 or len(paths) != math.prod(map(len, pieces)):
        raise NotApplicable("the parts are not in series and parallel")
    return conjoin(map(_factored, pieces, blocks))
