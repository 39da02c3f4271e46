"""Reasoning by cases: the laws of total probability and total expectation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from ponder.core.expressions import Question, Var, names_in
from ponder.core.model import Joint
from ponder.core.model.parts import scope_of
from ponder.errors import NotApplicable
from ponder.inference.relevance import intervened
from ponder.limits import MAX_ARGUED_UNKNOWNS, MAX_CASES
from ponder.toolbox.moves import FEW_STATES, Context, Move
from ponder.toolbox.networks.adjustment import effort_of_not_adjusting
from ponder.toolbox.networks.case_table import CaseTable, Stated, Tabulator, hashable
from ponder.toolbox.networks.total_probability import TotalProbability

_MOST_TRIED, _MOST_TOGETHER = 2, 3
_ON_A_CAUSE, _ON_ANOTHER = 1.1, 3.0  # efforts
_EACH_LINE = 0.1
_MOST_LINES = 14  # a longer table is elided, so it costs a reader no more


def propose(goal: Question, context: Context) -> Iterator[Move]:
    if context.on:
        yield _split(goal, context.on, context, _ON_A_CAUSE)
        return
    causes, asked = causes_of(goal, context), names_in(*goal.targets)
    # Cases make a joint table no simpler.
    spec = context.spec
    useful = [n for n in candidates(goal, context) if context.forced or not isinstance(spec[n].cpd, Joint)]
    others = _worth_a_split(useful, goal, context)
    choices = [(name,) for name in (*causes[: _MOST_TRIED + 1], *others[:_MOST_TRIED])]
    direct = _parents(goal, context)
    parents = tuple(name for name in direct if name in causes and name not in asked)
    # A remote cause is a natural choice only if it acts along several paths.
    natural = [name for name in causes if name in direct or len(context.spec.children[name]) > 1]
    # A mean has better arguments than cases on a term, whose entries would hide the sums behind them.
    another = _ON_ANOTHER * (1 + 2 * (goal.kind == "expectation"))
    moves = []
    for names in dict.fromkeys([*choices, *[parents] * (1 < len(parents) <= _MOST_TOGETHER)]):
        with suppress(NotApplicable):
            moves.append(_split(goal, names, context, _ON_A_CAUSE if names[0] in natural else another))
    if not moves:
        raise NotApplicable("no other unknown variable with a few states bears on the conclusion")
    yield from moves


def _parents(goal: Question, context: Context) -> list[str]:
    """Those of the unknown variables that are drawn and asked about, directly or through definitions."""
    spec = context.spec
    behind = spec.ancestors(names_in(*goal.targets), [n for n in spec.by_name if n not in spec.definitions])
    drawn = (name for name in context.locate(goal).free if name in behind and name not in spec.definitions)
    return list(dict.fromkeys(parent for name in drawn for parent in spec[name].parents))


def causes_of(goal: Question, context: Context) -> list[str]:
    """The unknown variables with listed states on which a distribution behind the conclusion depends.

    These are what a person takes cases on. The parents come first, and then those with most children.
    """
    spec, parents, free = context.spec, _parents(goal, context), context.locate(goal).free
    causes = spec.ancestors(parents, intervened(spec, goal.premise))
    names = [name for name in free if name in causes and len(spec[name].states) > 1 and not spec[name].hidden]
    names = _worth_a_split(names, goal, context)
    return sorted(names, key=lambda n: (n not in parents, -len(spec.children[n])))


def _worth_a_split(names: list[str], goal: Question, context: Context) -> list[str]:
    """A large goal gets much simpler only once a cause of many of its variables is known."""
    free = set(context.locate(goal).free)
    if context.forced or len(free) <= MAX_ARGUED_UNKNOWNS:
        return names
    return [name for name in names if len(free.intersection(context.spec.children[name])) > len(free) / 4]


def candidates(goal: Question, context: Context) -> list[str]:
    """The variables to split on, the best first: parents of the conclusion, then those in most factors."""
    spec, locality = context.spec, context.locate(goal)
    asked = [name for name in names_in(*goal.targets) if name not in locality.known]
    causes = {parent for name in asked for parent in spec[name].parents}
    links = Counter(name for part in locality.parts for name in set(scope_of(part)))
    most = MAX_CASES if context.forced else FEW_STATES
    sizes = {name: len(spec[name].states) for name in locality.free if not spec[name].hidden}
    names = [name for name, size in sizes.items() if 1 < size <= most and asked != [name]]
    return sorted(names, key=lambda n: (sizes[n] > FEW_STATES, n not in causes, n not in asked, -links[n]))


def _split(goal: Question, names: tuple[str, ...], context: Context, effort: float) -> Move:
    asked = names_in(*goal.targets)
    if goal.kind == "density" and not context.spec.ancestors(names).isdisjoint(asked):
        raise NotApplicable("the cases depend on the variable whose density is asked")
    move = Tabulator(goal, list(map(Var, names)), context).table(TotalProbability, (), effort)
    assert isinstance(move.rule, CaseTable)
    if len(move.rule.rows) < 2 and not context.forced:
        raise NotApplicable("only one case is possible")
    answers = {hashable(e.value) if isinstance(e := row.answer, Stated) else e for row in move.rule.rows}
    effort += 2 * _EACH_LINE * max(0, min(len(move.rule.rows), _MOST_LINES) - 4) * (len(names) > 1)
    effort += effort_of_not_adjusting(goal, context)
    return move._replace(effort=effort + _EACH_LINE * min(len(answers), _MOST_LINES))
