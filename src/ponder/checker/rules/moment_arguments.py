"""The rules that take a mean, a variance or a covariance apart: by its terms, its factors or its causes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property
from itertools import product as combinations_of
from operator import mul

from ponder.checker.audit import Audit, rule
from ponder.checker.bounds import Bounds, bounds_of, product, total
from ponder.checker.counting.draws import Draws, UrnTranslation
from ponder.checker.counting.urns import NoUrn, Urn
from ponder.checker.expansions import ONE, Expansions
from ponder.checker.families.laws import MOMENTS
from ponder.checker.objections import Rejected, Unchecked, require
from ponder.checker.rules.calculations import conclude
from ponder.checker.rules.like_events import descriptions
from ponder.checker.rules.moments import mean
from ponder.checker.rules.probability import require_partition
from ponder.checker.saved_steps import JSON, SavedStep
from ponder.core.derivations import read_number
from ponder.core.expressions import Call, Const, Expr, Question, Var, conjoin, evaluate, names_in
from ponder.core.expressions.features import counted_events
from ponder.core.expressions.polynomials import Formula
from ponder.core.expressions.rewriting import is_truth, parts_of, substitute
from ponder.core.model import Branch, Defined, Draw, Table

Terms = list[tuple[Fraction, Expr]]
Wanted = dict[tuple[Expr, ...], Fraction]  # the coefficient of a question with each of these targets


# These have every moment, and the first few even where their parameters are themselves drawn.
_PLACED = {"binomial", "chance", "normal", "poisson", "triangular", "uniform"}
_LIGHT = {*_PLACED, *MOMENTS, "lognormal", "weibull", "hypergeometric"}


def _grows_slowly(part: Expr) -> bool:
    match part:
        case Call("/", (_, divisor)):
            return type(divisor) is Const
        case Call("^", (_, exponent)):
            return type(exponent) is Const and exponent.number >= 0
    return type(part) is not Call or part.op not in ("exp", "log", "tan")


class Quantities:
    """What the checker can tell of quantities under a step's premise."""

    def __init__(self, step: SavedStep, audit: Audit, *kinds: str) -> None:
        kind = step.question.kind
        require(kind in kinds, f"the rule is not for a question of the kind {kind}")
        self.step, self.audit, self.premise = step, audit, step.question.premise
        self.expand = Expansions(audit.spec, self.premise, audit.spend).of
        self.sources, self.likeness = cache(self._sources), cache(self._likeness)
        given = audit.conditioned(self.premise)
        self._known, self._evidence = set(given.known), set(given.whole.free)
        self.mentioned = list(step.question.targets)

    def read(self, text: JSON) -> Expr:
        self.mentioned.append(found := self.audit.quantity(text))
        return found

    def is_asked(self, quantity: Expr) -> bool:
        """Whether it is what the step asks about, once both are multiplied out."""
        return self.expand(quantity) == self.expand(self.step.question.targets[0])

    def terms(self, records: JSON, whole: Expr) -> tuple[Terms, Fraction]:
        """The witness's terms, and the constant that they lack of the whole."""
        terms = [(read_number(share)[0], self.read(text)) for share, text in records]
        added = Call("+", (Const(0), *(Call("*", (Const(share), term)) for share, term in terms)))
        rest = self.expand(Call("-", (whole, added)))
        require(rest.keys() <= {ONE}, f"the terms do not add up to {whole}")
        # A term that cancels out might have no value or no mean.
        kept = {name for _, term in terms for name in self.audit.spec.ancestors(names_in(term))}
        asked = {name for name in names_in(whole) if name not in self.audit.spec.definitions}
        require(asked <= kept, "some of the terms cancel")
        return terms, rest.get(ONE, Fraction(0))

    def _sources(self, term: Expr) -> frozenset[str]:
        """The unknown variables that it is linked to. Only evidence links it to more than its causes."""
        causes = frozenset(self.audit.spec.ancestors(names_in(term), self._known) - self._known)
        self.audit.spend(len(causes))
        if causes.isdisjoint(self._evidence):
            return causes
        return frozenset(self.audit.conditioned(self.premise, [term]).near.free)

    def require_mean(self, term: Expr) -> None:
        """Of a term that drops out because it is independent, which it may only if it has a mean."""
        spec = self.audit.spec
        is_tame, parts, causes = True, [term], spec.ancestors(names_in(term), self._known) - self._known
        for cpd in (spec[name].cpd for name in causes):
            if isinstance(cpd, Defined):
                parts.append(cpd.expression)
            elif isinstance(cpd, Draw) and cpd.family in (_PLACED if cpd.parents else _LIGHT):
                parts += cpd.parameters
            else:
                is_tame &= not isinstance(cpd, (Draw, Branch))
        is_finite = all(spec[name].states for name in causes)
        if not is_finite and not (is_tame and all(map(_grows_slowly, parts_of(*parts)))):
            found = bounds_of(self.audit.solve(mean(term, self.step)))
            if found.high - found.low > found.scale / 100:
                raise Unchecked(f"the checker cannot show that {term} has a mean")

    def are_independent(self, quantities: Sequence[Expr]) -> bool:
        sources = list(map(self.sources, quantities))
        return sum(map(len, sources)) == len(frozenset().union(*sources))

    @cached_property
    def _translation(self) -> UrnTranslation | None:
        with suppress(NoUrn):
            return UrnTranslation(Urn(self.audit.conditioned(self.premise, self.mentioned), self.audit.spend))
        return None

    def _likeness(self, term: Expr) -> Hashable:
        """The same only for quantities with the same distribution."""
        with suppress(NoUrn):
            if self._translation:
                return "drawn", Draws(self._translation, term).likeness()
        with suppress(Rejected):
            found = self._described.get(term) or descriptions([term], self.step.question, self.audit)[0]
            return "caused", found[0]
        return term

    @cached_property
    def _described(self) -> dict[Expr, tuple[Hashable, set[str]]]:
        """The witness's terms all at once, which is quicker than one by one."""
        terms = self.mentioned[len(self.step.question.targets) :]
        return dict(zip(terms, descriptions(terms, self.step.question, self.audit)))

    def shares(self, wanted: Wanted, describe: Callable[..., Hashable], *kinds: str) -> list[Fraction]:
        """The coefficient of each step used, where each thing that is wanted has its own step or a like one.
        The steps must be of these kinds."""
        uses, shares = self.step.uses, [Fraction(0)] * len(self.step.uses)
        require(all(used.question.kind in kinds for used in uses), f"it uses a step that is no {kinds[0]}")
        self.audit.expect_goals(self.step, [used.question._replace(premise=self.premise) for used in uses])
        own = {used.question.targets: place for place, used in enumerate(uses)}
        alike = {} if wanted.keys() <= own.keys() else {describe(*key): place for key, place in own.items()}
        for targets, share in wanted.items():
            if (place := own[targets] if targets in own else alike.get(describe(*targets))) is None:
                raise Rejected(f"no step serves for {', '.join(map(str, targets))}, as they are not alike")
            shares[place] += share
        return shares


def covariance(one: Expr, other: Expr, step: SavedStep) -> Question:
    if one == other:
        return Question("variance", (one,), step.question.premise)
    return Question("covariance", (one, other), step.question.premise)


@rule("moments.linearity")
def linearity(step: SavedStep, audit: Audit) -> None:
    known = Quantities(step, audit, "expectation")
    terms, constant = known.terms(step.field("terms", list), step.question.targets[0])
    wanted = defaultdict[tuple[Expr, ...], Fraction](Fraction)
    for share, term in terms:
        wanted[term,] += share
    shares = known.shares(wanted, known.likeness, "expectation", "probability")
    conclude(step, audit, lambda means: total(map(mul, shares, means)) + constant)


@rule("count.indicators")
def indicators(step: SavedStep, audit: Audit) -> None:
    known, events = Quantities(step, audit, "expectation"), counted_events(audit.spelled_out(step))
    require(events, "it is not the mean of a count")
    known.mentioned += events
    wanted: Wanted = {(event,): Fraction(count) for event, count in Counter(events).items()}
    shares = known.shares(wanted, known.likeness, "probability")
    audit.follows(step, lambda *chances: total(map(mul, shares, chances)))


@rule("moments.extreme")
def extreme_of_two(step: SavedStep, audit: Audit) -> None:
    known = Quantities(step, audit, "expectation")
    distance = step.uses[-1].question.targets[0]
    match distance:
        case Call("abs", (Call("-", pair),)):
            audit.expect_goals(step, [mean(part, step) for part in (*pair, distance)])
        case _:
            raise Rejected("it does not use the distance between two quantities")
    signs = [sign for sign, op in ((1, "max"), (-1, "min")) if known.is_asked(Call(op, pair))]
    require(signs, "what is asked is not the larger or the smaller of them")
    conclude(step, audit, lambda means: (means[0] + means[1] + signs[0] * means[2]) / 2)


@rule("moments.product")
def independent_factors(step: SavedStep, audit: Audit) -> None:
    known = Quantities(step, audit, "expectation")
    factors = list(map(known.read, step.field("factors", list)))
    require(known.is_asked(Call("*", tuple(factors))), "it has other factors")
    require(known.are_independent(factors), "the factors are not independent")
    audit.expect_goals(step, [mean(factor, step) for factor in factors])
    conclude(step, audit, product)


@rule("moments.bilinearity")
def bilinearity(step: SavedStep, audit: Audit) -> None:
    known, records = Quantities(step, audit, "variance", "covariance"), step.field("terms", list)
    sides = [known.terms(*side)[0] for side in zip(records, step.question.targets, strict=True)]
    users, wanted = defaultdict(set), defaultdict[tuple[Expr, ...], Fraction](Fraction)
    for place, (_, term) in enumerate(sides[-1]):
        for source in known.sources(term):
            users[source].add(place)
    for own, (share, one) in enumerate(sides[0]):
        for place in set().union(*(users[source] for source in known.sources(one))):
            audit.spend(20)
            weight, other = sides[-1][place]
            pair = (other, one) if len(sides) == 1 and place < own else (one, other)
            wanted[(one,) if one == other else pair] += share * weight

    for term in {term for side in sides for _, term in side}.difference(*wanted):
        known.require_mean(term)

    def describe(*pair: Expr) -> Hashable:
        """A covariance follows from the distributions of the two and of their product."""
        each = frozenset(map(known.likeness, pair))
        return (each, known.likeness(Call("*", pair))) if pair[1:] else each

    shares = known.shares(wanted, describe, "covariance", "variance")
    conclude(step, audit, lambda covariances: total(map(mul, shares, covariances)))


@rule("moments.square")
def mean_square(step: SavedStep, audit: Audit) -> None:
    known = Quantities(step, audit, "expectation")
    base = step.uses[0].question.targets[0]
    require(known.is_asked(Call("^", (base, Const(2)))), "it is another square")
    audit.expect_goals(step, [covariance(base, base, step), mean(base, step)])
    conclude(step, audit, lambda moments: moments[0] + moments[1] * moments[1])


def _require_moments(name: str, stated: list[Expr], known: Quantities) -> None:
    """They are the variable's mean and variance, given its parents."""
    spec, given = known.audit.spec, known.audit.conditioned(known.premise).known
    values_of = {parent: Const(given[parent]) for parent in spec[name].parents if parent in given}
    match spec[name].cpd:
        case Draw(family, parameters) if family in MOMENTS:
            moments = MOMENTS[family](*(Formula(substitute(each, values_of)) for each in parameters))
            for own, said in zip(moments, stated):
                is_same = known.expand(own.expression) == known.expand(said)
                require(is_same, f"{name} does not have the moment {said}")
        case Table(parents) as table if not table.rounded and set(names_in(*stated)) <= set(parents):
            known.audit.spend(10 * table.weights.size)
            values = [Fraction(str(state)) for state in spec[name].states]
            rows = table.fractions.reshape(-1, len(values)).tolist()
            for states, row in zip(combinations_of(*(spec[parent].states for parent in parents)), rows):
                if any(given.get(parent, state) != state for parent, state in zip(parents, states)):
                    continue
                first, second = (sum(p * value**power for p, value in zip(row, values)) for power in (1, 2))
                said_here = [evaluate(moment, dict(zip(parents, states))) for moment in stated]
                require(said_here == [first, second - first**2], f"the table of {name} has other moments")
        case _:
            raise Rejected(f"the checker has no formula for the moments of {name}")


@rule("moments.conditional")
def through_parameters(step: SavedStep, audit: Audit) -> None:
    known = Quantities(step, audit, "expectation", "variance", "covariance")
    name, records = step.field("variable", str), step.field("moments", list)
    moments = [(read_number(a)[0], known.read(x), read_number(b)[0]) for a, x, b in records]
    stated: list[Expr] = [Call("+", (Call("*", (Const(a), x)), Const(b))) for a, x, b in moments]
    (scale, centre, _), spread = moments
    kind, others = step.question.kind, list(step.question.targets)
    require(Var(name) in others, f"it is not about {name}")
    others.remove(Var(name))
    model = audit.conditioned(known.premise, [*others, *stated])
    require(name not in model.known and name not in model.whole.free, f"something else depends on {name}")
    _require_moments(name, stated, known)
    share, term, constant = {"expectation": moments[0], "variance": spread}.get(kind, (0, centre, 0))
    parts = [(Fraction(share), mean(term, step))]
    if kind != "expectation":
        other = others[0] if others else centre
        parts.append((scale if others else scale**2, covariance(centre, other, step)))
    shares = [share for share, _ in parts if share]
    for term in others if not scale else ():
        known.require_mean(term)
    audit.expect_goals(step, [goal for share, goal in parts if share])
    conclude(step, audit, lambda values: total(map(mul, shares, values)) + constant)


@rule("moments.random-sum")
def random_sum(step: SavedStep, audit: Audit) -> None:
    known, count = Quantities(step, audit, "expectation", "variance"), Var(step.field("count", str))
    guards, parts = zip(*((known.read(guard), known.read(part)) for guard, part in step.field("terms", list)))
    are_truths = all(is_truth(guard) or guard == Const(1) for guard in guards)
    require(are_truths and names_in(*guards) == (count.name,), f"{count} does not decide the terms")
    whole = Call("+", tuple(Call("*", pair) for pair in zip(guards, parts)))
    require(known.is_asked(whole), "the terms do not add up to the quantity")
    states = audit.spec[count.name].states
    audit.spend(5 * len(states) * len(guards))
    counts = tuple(sum(bool(evaluate(guard, {count.name: n})) for guard in guards) for n in states)
    require(states and counts == states, f"{count} is not the number of terms")
    require(known.are_independent([count, *parts]), "the terms are not independent")
    require(len(set(map(known.likeness, parts))) == 1, "the terms are not alike")
    goals = [mean(x, step) for x in (count, parts[0])]
    if step.question.kind == "expectation":
        audit.expect_goals(step, goals)
        return conclude(step, audit, product)
    audit.expect_goals(step, [*goals, *(covariance(x, x, step) for x in (count, parts[0]))])
    return conclude(step, audit, lambda v: v[0] * v[3] + v[2] * v[1] * v[1])


@rule("moments.cases")
def mixture(step: SavedStep, audit: Audit) -> None:
    (kind, targets, premise), cases = step.question, audit.propositions(step.field("cases", list))
    require(kind == "variance", "it is not a variance")
    require_partition(cases, premise, audit)
    goals = []
    for case in cases:
        within = premise.assuming(conjoin([case]))
        centre = mean(targets[0], step)._replace(premise=within)
        goals += [mean(case, step), centre, Question(kind, targets, within)]
    audit.expect_goals(step, goals)

    def variance(values: list[Bounds]) -> Bounds:
        chances, means, spreads = values[::3], values[1::3], values[2::3]
        centre = total(map(mul, chances, means))
        return total(p * (v + (x - centre) * (x - centre)) for p, x, v in zip(chances, means, spreads))

    conclude(step, audit, variance)
