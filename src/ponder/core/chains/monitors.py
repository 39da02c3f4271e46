"""Each quantity that depends on a whole run, as a small family that watches the process step by step.

A time T, such as `stop + 1` or 10, becomes the proposition that T has come by the current step. Ranges, races
and `money[stop]` are all said with those, so no clock has to be part of the state. A count or a sum has no
bound. In the quantity of a mean it becomes a reward on the moves, and in a comparison it stops growing once
that is decided.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from ponder.core.chains.fixed_steps import FixedSteps, since
from ponder.core.expressions import (
    COMPARISONS,
    FALSE,
    MIRRORED,
    NOW,
    RELATIONS,
    TRUE,
    At,
    Call,
    Const,
    Expr,
    Is,
    Level,
    Lookup,
    Number,
    Over,
    Value,
    Var,
    conjoin,
    disjoin,
    evaluate_number,
    names_in,
    negate,
    rewrite,
)
from ponder.core.expressions.rewriting import ONE, ZERO, call, is_truth, weighted_terms, with_operands
from ponder.core.expressions.steps import current, lag_of, shifted
from ponder.core.numbers.number_types import Scalar
from ponder.errors import NotApplicable, QuestionError
from ponder.limits import MAX_OUTCOMES

INFINITY = Const(math.inf)


class Monitor(NamedTuple):
    """Its value starts as `blank` and follows the `rule` until it is `done`, which the state shows.

    From then on it stays as it is if it `holds`, and is otherwise blank again.
    """

    rule: Expr
    blank: Value
    done: Expr
    holds: bool
    label: str


class Monitors:
    """Rewrites expressions over the names of the last state, and of `totals`, `limits` and `shares`.

    Those three map a name to the rewards that it stands for: their total, whether that is infinite, and the
    ratio of their rates in the long run.
    """

    def __init__(self, fixed: FixedSteps) -> None:
        self.fixed, self.spec, self.process = fixed, fixed.spec, fixed.process
        self.by_name: dict[str, Monitor] = {}
        self.totals: dict[str, str] = {}
        self.limits: dict[str, str] = {}
        self.shares: dict[str, tuple[str, str]] = {}
        self.reasons: dict[str, QuestionError] = {}
        self.compares_shares = False  # or lists them, where a mean only adds them up
        self._names: dict[object, str] = {}
        self._outcomes = {self.process.expanded(Var(v.name)): Var(v.name) for v in self.process.outcomes}

    def quantity(self, part: Expr) -> Expr:
        """As `value`, for the target of a mean: a polynomial in the totals."""
        if is_endless(part):
            match part:
                case Call("if") if self._as_total(part):
                    pass  # it is a time
                case Call("+" | "-" | "neg" | "*", operands):
                    return with_operands(part, list(map(self.quantity, operands)))
                case Call("/", (top, bottom)):
                    return Call("*", (self.quantity(top), self.value(call("/", ONE, bottom))))
                case Call("^", (base, Const(int(exponent)) as power)) if exponent >= 0:
                    return Call("^", (self.quantity(base), power))
                case Call("if", (subject, *options)) | Lookup(subject, _, options):
                    return with_operands(part, [self.value(subject), *map(self.quantity, options)])
                case Over("mean"):
                    return self._over(part) if part.last is None else self.quantity(_as_ratio(part))
            if total := self._as_total(part):
                return call("+", Const(total[0]), self._rewarded(self.totals, total[1], self.shown(part)))
        return self.value(part)

    def value(self, part: Expr) -> Expr:
        if not is_endless(part):
            return self.fixed.kept(part)
        if type(part) is Call and (part.op in COMPARISONS or part.op == "min"):
            for side in part.args:  # each case has to meet the bound on its own
                if type(side) is Call and side.op == "if" and self.is_unbounded(side):
                    cases = (
                        Call(part.op, tuple(o if a is side else a for a in part.args)) for o in side.args[1:]
                    )
                    return self.value(Call("if", (side.args[0], *cases)))
        match part:
            case Call(op, (At(name, time) as member, *others)) if op in RELATIONS and not names_in(*others):
                return self._at(Call(op, (Var(name), *others)), time, member)
            case Call(op, (left, right)) if op in COMPARISONS:
                return self._compared(op, left, right)
            case Call("in", (subject, *options)) if self.is_unbounded(subject):
                return disjoin(self._compared("=", subject, option) for option in options)
            case Call("min", (Const(number=cap), other) | (other, Const(number=cap))) if cap < math.inf:
                return Call("min", (self._capped(other, cap), Const(cap)))
            case Call("%", (time, Const(int()) as modulus)) if self.earliest(time) is not None:
                return self._at(Call("%", (NOW, modulus)), time, part)
            case Call("%", (Over("count" | "sum") as total, Const() as modulus)):
                return self._folded(
                    total, lambda so_far, term: Call("%", (Call("+", (so_far, term)), modulus))
                )
            case At(name, time):
                return self._at(Var(name), time, part)
            case Over():
                self.compares_shares |= part.op == "mean" and part.last is None
                return self._over(part)
        return with_operands(part, list(map(self.value, part.operands)))

    def known(self, part: Expr, truth: bool | None = None) -> Expr:
        """That the state already shows a rewritten expression's value, and that this is `truth`."""
        match part:
            case Call("not", (inner,)):
                return self.known(inner, None if truth is None else not truth)
            case Call("and" | "or" as op, operands):
                if truth is None:
                    return disjoin(self.known(part, each) for each in (False, True))
                return (conjoin if truth == (op == "and") else disjoin)(
                    self.known(o, truth) for o in operands
                )
            case Call("if", (condition, *options)) if truth is None:
                cases = zip((True, False), options)
                return disjoin(conjoin([self.known(condition, side), self.known(o)]) for side, o in cases)
        if truth is not None:
            return call("if", self.known(part), part if truth else negate(part), FALSE)
        if not isinstance(part, (Is, Var, Level)):
            return conjoin(map(self.known, part.operands))
        monitor = self.by_name.get(self.totals.get(part.name) or current(part.name))
        return monitor.done if monitor else self.fixed.known(part.name)

    def is_unbounded(self, part: Expr) -> bool:
        """Whether its value is made from a time, a count or a sum."""
        if is_truth(part) or type(part) is At or (type(part) is Call and part.op == "%"):
            return False
        if type(part) is Over:
            return self._as_total(part) is not None
        return any(map(self.is_unbounded, part.operands))

    def has_floor(self, part: Expr) -> bool:
        """Whether it is a time or a count, which has a lower bound."""
        return self.earliest(part) is not None or (type(part) is Over and part.op == "count")

    def shown(self, part: Expr) -> str:
        def named(inner: Expr) -> Expr | None:
            if inner in self._outcomes or not isinstance(inner, (At, Over)):
                return self._outcomes.get(inner)
            fields = (getattr(inner, field) for field in inner.__match_args__)
            return type(inner)(*(rewrite(each, named) if isinstance(each, Expr) else each for each in fields))

        return str(rewrite(part, named))

    def _over(self, whole: Over) -> Expr:
        match whole.op:
            case "any" | "all":
                body = whole.body if whole.op == "any" else negate(whole.body)
                counts, term, ended = self._range(whole, body)
                found = _last(
                    self._flag(
                        conjoin([counts, term]),
                        ended,
                        f"whether {self.shown(conjoin([whole.guard, body]))} has held",
                    )
                )
                return found if whole.op == "any" else negate(found)
            case "mean" if whole.last is None:
                name, ones = f"#share {len(self.shares)}", Over("count", TRUE, whole.first, None, whole.guard)
                self.shares[name] = self._reward(whole, self.shown(whole)), self._reward(ones, "")
                self.reasons[name] = QuestionError(
                    f"{self.shown(whole)} may have no long run to take the mean of",
                    hint="divide a sum by a count",
                )
                return Var(name)
            case "mean":
                return self.value(_as_ratio(whole))
            case "min" | "max" if _delay(whole) is None:
                some = self._flag(*self._range(whole, TRUE)[::2])
                extreme = self._folded(
                    whole,
                    lambda so_far, term, had: Call("if", (had, Call(whole.op, (so_far, term)), term)),
                    shifted(some, -1),
                )
                return Call("if", (_last(some), extreme, Const(math.inf if whole.op == "min" else -math.inf)))
            case "product":
                return self._folded(whole, lambda so_far, term: Call("*", (so_far, term)), blank=1)
        return self._counted(whole, math.inf)

    # Counts and sums

    def _as_total(self, part: Expr) -> tuple[int, Over] | None:
        """A number and a count or a sum that add up to it. A time counts the steps until it comes."""
        if type(part) is Over and part.op in ("count", "sum"):
            return 0, part
        if is_endless(part) and (first := self.earliest(part)) is not None:
            return first - 1, Over("count", TRUE, Const(first), part, TRUE)
        return None

    def _counted(self, part: Expr, cap: Number) -> Expr:
        """Its total is part of the state, until that passes the cap."""
        start, total = self._as_total(part) or (0, part)
        assert type(total) is Over
        so_far = self._folded(total, lambda *terms: Call("+", terms), label=self.shown(part), cap=cap - start)
        return call("+", Const(start), so_far)

    def _capped(self, part: Expr, cap: Number) -> Expr:
        """An expression that equals it where it is at most the cap, and elsewhere exceeds the cap too."""
        terms, constant = linear(part)
        floors = {term: self._least(term, weight) for term, weight in terms.items()}
        if len(terms) == 1 and min(terms.values()) > 0:  # however low it may be, it is compared alone
            floors = dict.fromkeys(terms, 0)
        parts: list[Expr] = [Const(constant)]
        for term, weight in terms.items():
            others = sum(floor for other, floor in floors.items() if other != term)
            is_capped = weight > 0 and others > -math.inf
            own = (cap - constant - others) / Fraction(weight) if is_capped else math.inf
            if own < math.inf and self._as_total(term) and self._least(term, 1) > -math.inf:
                found = self._counted(term, own)
            elif own < math.inf and type(term) is Call and term.op in ("min", "max") and len(terms) == 1:
                found = Call(term.op, tuple(self._capped(operand, own) for operand in term.args))
            else:
                found = self.value(term)
            parts.append(call("*", Const(weight), found))
        return call("+", *parts)

    def _least(self, term: Expr, weight: Number) -> Number:
        """A lower bound on a multiple of the term. A total has one only if it never falls."""
        total = self._as_total(term)
        states = {name: self.spec[name].states for name in names_in(total[1].body if total else term)}
        if total and is_truth(total[1].body):
            return weight * total[0] if weight > 0 else -math.inf
        if not 0 < math.prod(map(len, states.values())) <= MAX_OUTCOMES:
            return -math.inf
        worlds = (dict(zip(states, row)) for row in product(*states.values()))
        with suppress(QuestionError):
            if not total:
                return min(weight * evaluate_number(term, world) for world in worlds)
            if weight > 0 and min(evaluate_number(total[1].body, world) for world in worlds) >= 0:
                return weight * total[0]
        return -math.inf

    def _compared(self, op: str, left: Expr, right: Expr) -> Expr:
        match left:
            case Over("min" | "max" as end, body) if (
                op[0] in "<>" and type(right) is Const and _delay(left) is None
            ):
                quantifier = "any" if (end == "max") == (op[0] == ">") else "all"
                return self._over(
                    Over(quantifier, Call(op, (body, right)), left.first, left.last, left.guard)
                )
        if not (self.is_unbounded(left) or self.is_unbounded(right)):
            return Call(op, (self.value(left), self.value(right)))
        if (ordered := self._in_time(op, left, right, self._race)) is not None:
            return ordered
        if {INFINITY, Const(-math.inf)} & {left, right}:
            return Call(op, (self._limit(left), self._limit(right)))
        terms, _ = linear(Call("-", (left, right)))
        if any(weight < 0 for term, weight in terms.items() if self.is_unbounded(term)):
            op, left, right = MIRRORED[op], right, left
        return Call(op, (self._capped(Call("-", (left, right)), 0), ZERO))

    def _limit(self, part: Expr) -> Expr:
        """An expression that is infinite just where this one is."""
        if type(part) is Over and (total := self._as_total(part)):
            return self._rewarded(self.limits, total[1], self.shown(part))
        is_arithmetic = type(part) is Call and part.op in ("+", "-", "neg", "min", "max") and is_endless(part)
        return (
            with_operands(part, list(map(self._limit, part.operands))) if is_arithmetic else self.value(part)
        )

    def _rewarded(self, uses: dict[str, str], total: Over, label: str) -> Expr:
        reward = self._reward(total, label)
        uses[name := f"#{'total' if uses is self.totals else 'limit'} {reward.partition('[')[0]}"] = reward
        return Var(name)

    def _reward(self, total: Over, label: str) -> str:
        _, (counts, term, ended) = _aligned(*self._range(total, total.body))
        rule = Call("if", (counts, Call("+", (term, ZERO)), ZERO))
        return self._add(("reward", rule), lambda _: Monitor(rule, 0, self._done(ended), False, label))

    # Times

    def earliest(self, time: Expr) -> int | None:
        """A lower bound, if it is a whole number of which each step can tell whether it has come."""
        match time:
            case Const(int(step)):
                return step
            case Over() if (delay := _delay(time)) is not None:
                first = self.earliest(time.first)
                return delay + (self.fixed.first + 1 if first is None else first)
            case Var(name) if time != NOW and lag_of(name) is None and self.fixed.known(name) == TRUE:
                wholes = [state for state in self.spec[name].states if type(state) is int]
                return min(wholes, default=None) if len(wholes) == len(self.spec[name].states) else None
            case Call("min" | "max" as op, times) | Call("if" as op, (_, *times)) if self._can_choose(time):
                bounds = [bound for bound in map(self.earliest, times) if bound is not None]
                return (max if op == "max" else min)(bounds) if len(bounds) == len(times) else None
            case Call("+" | "-"):
                terms, offset = linear(time)
                if list(terms.values()) == [1] and type(offset) is int:
                    first = self.earliest(*terms)
                    return None if first is None else first + offset
        return None

    def _can_choose(self, time: Expr) -> bool:
        """Whether the condition of a time, if it has one, is known before any of its cases can come."""
        match time:
            case Call("if", (condition, *times)):
                firsts = [first for first in map(self.earliest, times) if first is not None]
                return not is_endless(condition) and self.fixed.birth(condition) <= min(firsts, default=0)
        return True

    def _come(self, time: Expr, offset: Number = 0) -> Expr:
        """The proposition that the time, plus the offset, is no later than the current step."""
        terms, constant = linear(time)
        if not terms:
            return since(constant + offset)
        match None if self.earliest(time) is None else next(iter(terms)):
            case Call("if", (condition, *times)):
                (one, other), holds = map(self._come, times), self._term(condition)
                cases = Call("if", (other, TRUE, holds)), Call("if", (other, negate(holds), FALSE))
                come = self._flag(Call("if", (one, *cases)), label=f"whether {self.shown(time)} has come")
                return shifted(come, -int(constant + offset))
            case Call(op, times):
                return (disjoin if op == "min" else conjoin)(self._come(t, constant + offset) for t in times)
            case Over() as stop:
                counts, _, ended = self._range(stop, TRUE)
                come = self._flag(counts, ended, f"whether {self.shown(stop)} has come")
                return shifted(come, -int(constant + offset + (_delay(stop) or 0)))
        if _moves(time):
            raise NotApplicable(
                f"a range or an index that depends on the step, {self.shown(time)}, has no end"
            )
        return self._flag(Call(">=", (self._clock(None), self._term(call("+", time, Const(offset))))))

    def _in_time(
        self, op: str, left: Expr, right: Expr, before: Callable[[Expr, Number, Expr], Expr]
    ) -> Expr | None:
        """A comparison of two times. `before(a, c, b)` is to say that a + c < b."""
        if left == INFINITY:
            op, left, right = MIRRORED[op], right, left
        terms, offset = linear(left if right == INFINITY else Call("-", (left, right)))
        scale = max(map(abs, terms.values()), default=1)
        sides = {weight / Fraction(scale): term for term, weight in terms.items()}
        is_timed = all(term == NOW or self.earliest(term) is not None for term in terms)
        if not (is_timed and len(sides) == len(terms) and sides.keys() <= {1, -1} and abs(offset) < math.inf):
            return None
        if right == INFINITY and list(sides) != [1]:
            return None
        one, other = sides.get(1, ZERO), sides.get(-1, ZERO if right != INFINITY else right)
        offset /= Fraction(scale)
        less = before(one, math.floor(offset), other) if op not in (">", "<=") else FALSE
        more = (
            before(other, -math.ceil(offset), one) if op not in ("<", ">=") and right != INFINITY else FALSE
        )
        return disjoin([less, more]) if op in ("<", ">", "!=") else conjoin([negate(less), negate(more)])

    def _race(self, one: Expr, lead: Number, other: Expr) -> Expr:
        if (
            type(one) is Const and type(other) is not Const
        ):  # so that a run that goes on has nothing to remember
            return negate(self._race(other, -lead - 1, one))
        delay = lead if type(other) is not Const else 0
        label = f"whether {self.shown(call('+', one, Const(lead)))} has come before {self.shown(other)}"
        first, second = self._come(one, delay), self._come(other, delay - lead)
        return _last(self._flag(conjoin([first, negate(second)]), second, label))

    def _before_now(self, one: Expr, lead: Number, other: Expr) -> Expr:
        return negate(self._come(other, -lead)) if one == NOW else self._come(one, lead + 1)

    def _clock(self, modulus: Expr | None) -> Expr:
        def monitor(so_far: Expr) -> Monitor:
            step = Call("if", (since(self.fixed.first + 1), Call("+", (so_far, ONE)), NOW))
            label = "the number of the step" + f" modulo {modulus}" * bool(modulus)
            return Monitor(Call("%", (step, modulus)) if modulus else step, 0, FALSE, False, label)

        return Var(self._add(("clock", modulus), monitor))

    def _at(self, body: Expr, time: Expr, whole: Expr) -> Expr:
        once = Over("at", body, time, time, TRUE)
        came = self._flag(*self._range(once, TRUE)[::2])
        blank = self.fixed.blank(body.name) if type(body) is Var else False if is_truth(body) else 0
        found = self._folded(once, lambda _, term: term, blank=blank, label=self.shown(whole))
        step, first, earliest = self.shown(time), self._beginning(once), self.earliest(time)
        is_early = earliest is None or earliest < first
        gap = self._gap(
            f"{self.shown(whole)} has no value if {step} never comes"
            + f" or comes before step {first}" * is_early
            + ", which is possible",
            f"give the finding {step} < inf" + f", {step} >= {first}" * is_early,
        )
        return Call("if", (_last(came), found, gap))

    # Monitors

    def _range(self, whole: Over, body: Expr) -> tuple[Expr, Expr, Expr]:
        """Whether the current step counts, its term, and whether the range has ended."""
        ended = FALSE if whole.last is None else self._come(whole.last, 1)
        inside = conjoin([self._come(whole.first), negate(ended)])
        guard, term, first = self._term(whole.guard), self._term(body), self._beginning(whole)
        if type(whole.first) is Const:
            if whole.first.number + _aligned(inside, guard, term)[0] <= self.fixed.first:
                raise NotApplicable(f"{self.shown(whole)} starts before the process does")
        elif whole.op == "at":  # it has no value then, which matters only if the findings hold
            inside = conjoin([inside, since(first)])
        else:
            gap = self._gap(f"{self.shown(whole.first)} may come before step {first}, which is the first", "")
            inside = conjoin([inside, Call("if", (since(first), TRUE, gap))])
        return conjoin([inside, guard]), term, ended

    def _beginning(self, whole: Over) -> int:
        """The first step at which all the members in its term exist."""
        names = [name for name in names_in(whole.body, whole.guard) if lag_of(name) is not None]
        return max(map(self.fixed.beginning, names), default=self.fixed.first + 1)

    def _term(self, part: Expr) -> Expr:
        """An expression within a range, over the names of the current step."""
        if not _moves(part):
            found = self.value(part)
            gap = self._gap(
                f"{self.shown(part)} is used at a step before it is known", "start the range after it"
            )
            return shifted(Call("if", (self.known(found), found, gap)), 1) if names_in(found) else found
        match part:
            case Call(op, (left, right)) if op in COMPARISONS and NOW in linear(Call("-", (left, right)))[0]:
                if (ordered := self._in_time(op, left, right, self._before_now)) is not None:
                    return ordered
            case Call("in", (subject, *options)) if subject == NOW:
                return disjoin(self._term(Call("=", (subject, option))) for option in options)
            case Call("%", (step, Const(int()) as modulus)) if linear(step)[0] == {NOW: 1}:
                return Call("%", (Call("+", (self._clock(modulus), Const(linear(step)[1]))), modulus))
            case Over() | At():
                raise NotApplicable(f"{self.shown(part)} depends on the step of the range that it is in")
        return self._clock(None) if part == NOW else with_operands(part, list(map(self._term, part.operands)))

    def _flag(self, condition: Expr, ended: Expr = FALSE, label: str = "") -> Expr:
        """The proposition that the condition has held at some step so far."""
        if condition == FALSE:
            return FALSE
        ahead, (condition, ended) = _aligned(condition, ended)

        def monitor(so_far: Expr) -> Monitor:
            done = disjoin([so_far, self._done(ended)])
            return Monitor(disjoin([so_far, condition]), False, done, True, label or "what has happened")

        return shifted(Is(self._add((condition, ended), monitor), (True,)), ahead)

    def _done(self, ended: Expr) -> Expr:
        """That the state shows a range to have ended: at once if it can, or else a step later."""
        is_foreseen = all(name == NOW.name or lag_of(name) for name in names_in(ended))
        return ended if is_foreseen else _last(self._flag(ended))

    def _folded(
        self,
        whole: Over,
        combine: Callable[..., Expr],
        *others: Expr,
        blank: Value = 0,
        cap: Number = math.inf,
        label: str = "",
    ) -> Expr:
        """The last value of a monitor that combines its value so far with each term and the `others`."""
        counts, term, ended = self._range(whole, whole.body)
        _, (counts, ended, *operands) = _aligned(counts, ended, term, *others)

        def monitor(so_far: Expr) -> Monitor:
            is_full = Call(">", (so_far, Const(cap))) if cap < math.inf else FALSE
            rule = Call("if", (counts, combine(so_far, *operands), so_far))
            return Monitor(
                rule,
                blank,
                disjoin([self._done(ended), is_full]),
                True,
                label or self.shown(whole),
            )

        return _last(Var(self._add((counts, ended, combine(NOW, *operands), cap), monitor)))

    def _add(self, key: object, make: Callable[[Expr], Monitor]) -> str:
        """The monitor that `make` gives from its own last value. It is listed after those that it reads."""
        if key not in self._names:
            name = self._names[key] = f"#{len(self._names)}[@]"
            self.by_name[name] = make(_last(Var(name)))
        return self._names[key]

    def _gap(self, message: str, hint: str) -> Expr:
        self.reasons[name := f"#gap {message.replace('@', '')}"] = QuestionError(message, hint=hint)
        return Var(name)


def is_endless(part: Expr) -> bool:
    return NOW.name in names_in(part)


def _moves(part: Expr) -> bool:
    """Whether it depends on the current step. A range has a current step of its own."""
    if isinstance(part, (Is, Var, Level)):
        return part == NOW or lag_of(part.name) is not None
    if isinstance(part, Over):
        return _moves(part.first) or _moves(part.last or ZERO)
    return _moves(part.time) if type(part) is At else any(map(_moves, part.operands))


def linear(part: Expr) -> tuple[dict[Expr, Scalar], Scalar]:
    """The weight of each term of a sum, and its constant."""
    terms: dict[Expr, Number] = {}
    constant: Number = 0
    for weight, term in weighted_terms(part):
        if type(term) is Const and isinstance(term.value, Number):
            constant += weight * term.value
        else:
            terms[term] = terms.get(term, 0) + weight
    return {term: weight for term, weight in terms.items() if weight}, constant


def _delay(whole: Over) -> int | None:
    """The c of a stopping time `min(t + c for t in ...)`."""
    terms, delay = linear(whole.body)
    return delay if whole.op == "min" and terms == {NOW: 1} and type(delay) is int else None


def _aligned(*parts: Expr) -> tuple[int, list[Expr]]:
    """How many steps the parts look ahead, and the parts as they read that many steps later."""
    ahead = max([0, *(-(lag_of(name) or 0) for name in names_in(*parts))])
    return ahead, [shifted(part, -ahead) for part in parts]


def _last(monitor: Expr) -> Expr:
    """A monitor's value as the state has it."""
    return shifted(monitor, (lag_of(monitor.name) or 0) - 1) if isinstance(monitor, (Is, Var)) else monitor


def _as_ratio(mean: Over) -> Expr:
    total = Over("sum", mean.body, mean.first, mean.last, mean.guard)
    if mean.guard == TRUE and mean.last is not None:
        return Call("/", (total, call("+", call("-", mean.last, mean.first), ONE)))
    return Call("/", (total, Over("count", TRUE, mean.first, mean.last, mean.guard)))
