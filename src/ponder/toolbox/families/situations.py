"""A goal in terms of named distributions alone, and the one quantity that it asks about."""

from __future__ import annotations

from typing import NamedTuple

from ponder.core.expressions import (
    COMPARISONS,
    Call,
    Const,
    ExactNumber,
    Expr,
    Is,
    Question,
    Var,
    conjoin,
    conjuncts,
    names_in,
    rewrite,
)
from ponder.core.expressions.features import is_call
from ponder.core.expressions.polynomials import (
    Formula,
    Polynomial,
    as_polynomial,
    degree,
    directed,
    linear,
    shares_of,
)
from ponder.core.expressions.rewriting import (
    ONE,
    ZERO,
    among,
    call,
    expand_definitions,
    is_truth,
    parts_of,
    substitute,
)
from ponder.core.model import Branch, Defined, Draw, Variable, exactly
from ponder.core.numbers.duck_arrays import Numbers
from ponder.errors import NotApplicable
from ponder.inference.continuous.closed_forms.identities import count_as_sum
from ponder.inference.continuous.closed_forms.memoryless import ranked
from ponder.inference.continuous.problems import Reading, mapped_cpd
from ponder.toolbox.moves import Context

QUANTITY = Var("#")  # no model can name a variable so

_KINDS = "probability", "expectation", "density", "variance", "quantile"
_MOST_EXPANDED, _DEEPEST = 2_000, 100


class Situation:
    """The unknown variables that bear on a goal, with definitions written out and known values put in.

    `readings` are the known variables whose distributions depend on unknown ones, and `conditions` are the
    other findings that matter.
    """

    def __init__(self, goal: Question, context: Context) -> None:
        spec = context.spec
        if spec.has_finite_draws or goal.kind not in _KINDS or context.is_about_points(goal):
            raise NotApplicable("it finds one number about continuous variables or counts without a table")
        locality = context.locate(goal)
        self.goal, self.context, self.spec, self.numbers = goal, context, spec, context.numbers
        self.kind: str = goal.kind
        self._known = {n: exactly(v) if isinstance(v, float) else v for n, v in locality.known.items()}
        self.draws: dict[str, Draw] = {}
        self.readings: dict[str, Reading] = {}
        findings: list[Expr] = []
        for part in locality.parts:
            match part:
                case Expr():
                    findings.append(part)
                case Variable(name=name, cpd=Defined(expression)):
                    if isinstance(value := self._known.get(name), bool):
                        findings.append(among(expression, (value,)))
                    elif value is not None:
                        findings.append(Call("=", (expression, Const(value))))
                case Variable(name=name, cpd=Draw() | Branch() as cpd):
                    if not isinstance(draw := mapped_cpd(cpd, self.written_out), Draw):
                        raise NotApplicable(f"the distribution of {name} depends on a case that is not given")
                    if name in self._known:
                        self.readings[name] = Reading(draw, Const(self._known[name]))
                    else:
                        self.draws[name] = draw
                case _:
                    raise NotApplicable("a table bears on the question, and only named distributions may")
        self.conditions = conjuncts(conjoin(map(self.written_out, findings)))
        self.target = self.written_out(goal.targets[0])

    def __getstate__(self) -> dict[str, object]:
        """A derivation's wording may refer to it, but never to the search."""
        return {**vars(self), "context": None}

    @property
    def has_evidence(self) -> bool:
        return bool(self.readings or self.conditions)

    def summed(self) -> Numbers:
        """The goal's value, where that is the sum of a series."""
        if (solution := self.context.solve(self.goal)).kind != "exact":
            raise NotApplicable("the series was not summed")
        return solution.amount()

    def written_out(self, expression: Expr) -> Expr:
        """In the unknown draws alone. A draw that is true or false counts as 1 or 0."""
        whole = expand_definitions(
            expression, self.spec.definitions, most=_MOST_EXPANDED, deepest=_DEEPEST, known=self._known
        )
        if not self.spec.definitions.keys().isdisjoint(names_in(whole)):
            raise NotApplicable("its definitions are too long to write out")
        return rewrite(substitute(whole, {}), _as_number)

    def require_no_evidence(self, quantity: Quantity) -> None:
        if self.readings or quantity.others:
            raise NotApplicable("no closed form allows for this premise")

    def spelled(self, form: Expr) -> Expr:
        """What the question calls a quantity, if it has a name for it."""
        wanted = linear(form) or form
        for part in parts_of(*self.goal.targets):
            if not is_truth(part) and (linear(meant := self.written_out(part)) or meant) == wanted:
                return part
        if any(self.spec[name].hidden for name in names_in(form)):
            raise NotApplicable("the quantity has no name")
        return form


def _as_number(part: Expr) -> Expr | None:
    match part:
        case Is(name, (bool(truth),)):
            return Call("=", (Var(name), Const(int(truth))))
    return count_as_sum(part)


class Quantity(NamedTuple):
    """`target` and `given` are the goal's target and findings, in terms of `QUANTITY`, which stands for
    `expression`. `others` are the findings that cannot be put so."""

    expression: Expr
    target: Expr
    given: Expr
    others: tuple[Expr, ...]

    @property
    def form(self) -> Polynomial:
        """Empty for an order statistic."""
        return linear(self.expression) or {}

    def shifted(self, start: ExactNumber) -> Quantity:
        """The same goal in terms of what the quantity has beyond a start."""
        whole = {QUANTITY.name: call("+", QUANTITY, Const(start))}
        excess = call("-", self.expression, Const(start))
        return Quantity(excess, substitute(self.target, whole), substitute(self.given, whole), self.others)


def quantity_of(situation: Situation) -> Quantity:
    """The one linear form or order statistic through which the target reads the unknown variables."""
    subjects = (found for part in parts_of(situation.target) if (found := _subject(part, situation)))
    return quantity_as(next(subjects, QUANTITY), situation)


def quantity_as(subject: Expr, situation: Situation) -> Quantity:
    if (target := _in_terms_of(subject, situation.target)) is None:
        raise NotApplicable("what is asked is not about one variable, one sum or one order statistic")
    conditions = {each: _in_terms_of(subject, each) for each in situation.conditions}
    others = tuple(each for each, found in conditions.items() if found is None)
    return Quantity(subject, target, conjoin(filter(None, conditions.values())), others)


def _gap(part: Expr) -> Expr | None:
    """The difference of a comparison's sides, if both are linear in unknown variables."""
    if is_call(part, *COMPARISONS) and all(degree(linear(side) or {}) for side in part.operands):
        return Call("-", part.operands)
    return None


def squared_in(expression: Expr) -> list[str]:
    """The variables of a plain sum of squares; otherwise none."""
    form = as_polynomial(expression, 2) or {}
    is_plain = all(share == 1 and len(names) == 2 and len(set(names)) == 1 for names, share in form.items())
    return [names[0] for names in form if is_plain]


def _subject(part: Expr, situation: Situation) -> Expr | None:
    """A sum of normals stays as it is written, and any other sum is scaled to start with a coefficient of
    1."""
    if (found := ranked(part)) and all(type(option) is Var for option in found[1]):
        return part if len(set(found[1])) == len(found[1]) else None
    if is_call(part, "+") and len(squared_in(part)) > 1:
        return part
    part = _gap(part) or part
    if not degree(form := linear(part) or {}):
        return None
    shares = shares_of(form)
    if len(shares) > 1 and all(situation.draws[name].family == "normal" for name in shares):
        return part
    scale = max(shares.values()) if max(shares.values()) > 0 else min(shares.values())
    if len(shares) == 2 and sum(shares.values()) == 0:
        return Call("-", tuple(map(Var, sorted(shares, key=lambda name: -shares[name]))))
    terms = [Var(n) if c == scale else (Formula(Var(n)) * c / scale).expression for n, c in shares.items()]
    return call("+", *terms) if terms[1:] else terms[0]


def _in_terms_of(subject: Expr, expression: Expr) -> Expr | None:
    base = linear(subject)

    def replaced(part: Expr) -> Expr | None:
        if part == subject:
            return Call("=", (QUANTITY, ONE)) if is_truth(subject) else QUANTITY
        if base and (gap := _gap(part)) and type(part) is Call:
            return Call(part.op, (replaced(gap) or gap, ZERO))
        if base and degree(form := linear(part) or {}):
            (direction, scale, constant), (wanted, unit, start) = directed(form), directed(base)
            if direction == wanted:
                return ((Formula(QUANTITY) - start) * (Formula(scale) / unit) + constant).expression
        return None

    found = rewrite(expression, replaced)
    return found if names_in(found) == (QUANTITY.name,) else None
