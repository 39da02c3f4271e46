"""A question as geometry sees it: where each point can be, and what is given and asked of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain

from ponder.core.expressions import (
    COMPARISONS,
    TRUE,
    Call,
    Const,
    Expr,
    Point,
    Question,
    Value,
    Var,
    World,
    conjoin,
    evaluate,
    names_in,
    rewrite,
)
from ponder.core.expressions.rewriting import expand_definitions, fixed_value
from ponder.core.model import CPD, Branch, Draw, Spec
from ponder.core.numbers.number_types import FRACTIONS, NumberType, Scalar
from ponder.core.regions import Region, as_region, union
from ponder.core.regions.points import as_point
from ponder.errors import NotApplicable
from ponder.inference.geometry.atoms import NotLinear, PointTest, read_atom
from ponder.inference.geometry.joint import cells, pieces
from ponder.inference.geometry.lines import Line
from ponder.limits import MAX_DEFINITION_DEPTH, MAX_DEFINITIONS

_COMPARISONS = COMPARISONS | {"inside"}
_FEW_CORNERS = 60


def atoms_in(*expressions: Expr) -> Iterator[Expr]:
    """The innermost comparisons."""
    for expression in expressions:
        inner = list(atoms_in(*expression.operands))
        is_comparison = isinstance(expression, Call) and expression.op in _COMPARISONS
        yield from inner or ([expression] if is_comparison and names_in(expression) else [])


def holds(proposition: Expr, truths: Mapping[Expr, bool]) -> bool:
    return bool(
        evaluate(rewrite(proposition, lambda part: Const(truths[part]) if part in truths else None), {})
    )


# These two are the same on every rock, and take longer than a small rock's integrals.
@lru_cache(maxsize=256)
def _tests(propositions: tuple[Expr, ...], places: tuple[tuple[str, Point], ...]) -> list[PointTest | bool]:
    """A test for each of the propositions' different atoms, in order."""
    atoms, tests = dict.fromkeys(atoms_in(*propositions)), []
    for atom in atoms:
        try:
            tests.append(read_atom(atom, dict(places), FRACTIONS))
        except NotLinear:
            raise NotApplicable(f"{atom} is neither a direction nor a region") from None
    for proposition in propositions:
        if names_in(rewrite(proposition, lambda part: TRUE if part in atoms else None)):
            raise NotApplicable(f"{proposition} is not made of directions and regions")
    return tests


@lru_cache(maxsize=256)
def _verdicts(conclusion: Expr, relations: tuple[Expr, ...]) -> dict[tuple[bool, ...], bool | None]:
    return {}


@dataclass(frozen=True, eq=False)
class Setting:
    """`homes` are the points' regions as the model has them, and `places` those that are known.

    A finding about one point alone confines it to part of its region; the others are `relations`.
    """

    homes: dict[str, Region]
    places: dict[str, Point]
    findings: tuple[Expr, ...]
    conclusion: Expr

    @cached_property
    def free(self) -> tuple[str, ...]:
        return tuple(name for name in self.homes if name not in self.places)

    @cached_property
    def relations(self) -> tuple[Expr, ...]:
        return tuple(finding for finding in self.findings if len(names_in(finding)) > 1)

    @cached_property
    def premise(self) -> Expr:
        return conjoin(self.relations)

    @cached_property
    def tests(self) -> dict[Expr, PointTest | bool]:
        """The atoms of the conclusion and the relations."""
        return self._read(self.conclusion, *self.relations)

    def _read(self, *propositions: Expr) -> dict[Expr, PointTest | bool]:
        return dict(
            zip(dict.fromkeys(atoms_in(*propositions)), _tests(propositions, tuple(self.places.items())))
        )

    @cached_property
    def rocks(self) -> dict[str, Region]:
        """Where each point that has no known place can be."""
        return {
            name: self.confined(name, [f for f in self.findings if names_in(f) == (name,)])
            for name in self.free
        }

    def confined(self, name: str, findings: Sequence[Expr]) -> Region:
        """The part of a point's rock where findings about no other free point hold."""
        if not findings:
            return self.homes[name]
        tests = self._read(*findings)
        cutters = tuple(dict.fromkeys(test.against for test in tests.values() if isinstance(test, PointTest)))
        parts = pieces(self.homes[name], cutters)
        kept = [
            part
            for sides, part in parts.items()
            if holds(conjoin(findings), truths_of(tests, cutters, sides))
        ]
        if not kept:
            raise NotApplicable(f"the premise leaves no rock for {name}")
        return self.homes[name] if len(kept) == len(parts) else kept[0] if len(kept) == 1 else union(*kept)

    def chances(
        self, numbers: NumberType, rocks: Mapping[str, Region] | None = None
    ) -> tuple[Scalar, Scalar]:
        """P(premise and conclusion) and P(premise and not conclusion), with the points on `rocks`."""
        found = cells({**(rocks or self.rocks), **self.places}, list(self.tests), numbers)
        if found is None:
            raise NotApplicable("only directions between two points, and regions, can be worked out exactly")
        sums: dict[bool | None, Scalar] = {True: 0, False: 0, None: 0}
        for truths, chance in found.items():
            sums[self.verdict(truths)] += chance
        return sums[True], sums[False]

    def verdict(self, truths: tuple[bool, ...]) -> bool | None:
        """The truth of the conclusion, given those of the `tests`; None where the premise fails."""
        if truths not in (known := _verdicts(self.conclusion, self.relations)):
            named = dict(zip(self.tests, truths))
            known[truths] = holds(self.conclusion, named) if holds(self.premise, named) else None
        return known[truths]


def truths_of(
    tests: Mapping[Expr, PointTest | bool], against: Sequence[Line | Region], sides: Sequence[bool]
) -> dict[Expr, bool]:
    """The atoms' truths, given the side of each line or region that they test against."""
    return {
        atom: sides[against.index(test.against)] == test.holds if isinstance(test, PointTest) else test
        for atom, test in tests.items()
    }


@lru_cache(maxsize=64)
def setting_of(goal: Question, spec: Spec) -> Setting:
    """Not applicable unless, once the premise has fixed the rocks, only the points' places matter."""
    if goal.kind != "probability":
        raise NotApplicable("a question about points must ask for the probability of a proposition")
    known = goal.premise.intervened
    cut = set(known)
    givens = [(given, _spatial(given, spec, cut)) for given in spec.findings(goal.premise)]
    known |= dict(filter(None, (spec.fixed_value(given) for given, is_spatial in givens if not is_spatial)))
    values = {name: value for name, value in known.items() if spec[name].kind != "point"}
    conclusion = _expanded(goal.targets[0], spec, values)
    findings = [_expanded(given, spec, values) for given, is_spatial in givens if is_spatial]
    names = names_in(conclusion, *findings, *(Var(name) for name in cut - values.keys()))
    hints = [
        likelihood.name
        for likelihood in goal.premise.likelihoods
        if _spatial(Var(likelihood.name), spec, cut)
    ]
    for name in (*hints, *names):
        if spec[name].kind != "point":
            raise NotApplicable(f"the question also depends on {name}, which is not a point")
    places = dict(filter(None, map(_placement, findings))) | {
        n: as_point(known[n]) for n in names if n in known
    }
    homes = {name: _home(name, spec, values) for name in sorted(names, key=list(spec.by_name).index)}
    # What is said of known places alone says nothing about the other points.
    return Setting(
        homes, places, tuple(f for f in findings if not places.keys() >= set(names_in(f))), conclusion
    )


def rocks_in(spec: Spec) -> list[Region]:
    """Every rock that some point may be on."""

    def regions(part: CPD | Expr) -> Iterator[Region]:
        match part:
            case Const(Region() as rock):
                yield rock
            case Branch(_, then, otherwise):
                yield from chain(regions(then), regions(otherwise))
            case Draw(_, operands) | Expr(operands=operands):
                yield from chain(*map(regions, operands))

    return list(dict.fromkeys(rock for v in spec.variables if v.kind == "point" for rock in regions(v.cpd)))


def is_small(spec: Spec) -> bool:
    """Whether fractions cost next to nothing on the model's rocks."""
    return sum(rock.corners for rock in rocks_in(spec)) <= _FEW_CORNERS


def _placement(finding: Expr) -> tuple[str, Point] | None:
    """The point and the place, if the finding is like `gold = (2, 3)`."""
    name, place = fixed_value(finding) or ("", None)
    return (name, as_point(place)) if isinstance(place, tuple) else None


def _spatial(expression: Expr, spec: Spec, cut: set[str]) -> bool:
    return any(spec[name].kind == "point" for name in spec.ancestors(names_in(expression), cut))


def _expanded(expression: Expr, spec: Spec, values: World) -> Expr:
    """With values in place of the known variables, and definitions in place of their names."""
    if not values and not spec.definitions:
        return expression
    expanded = expand_definitions(
        expression, spec.definitions, most=MAX_DEFINITIONS, deepest=MAX_DEFINITION_DEPTH, known=values
    )
    if not spec.definitions.keys().isdisjoint(names_in(expanded)):
        raise NotApplicable("the definitions are too long to write out")
    return expanded


def _home(name: str, spec: Spec, values: World) -> Region:
    def value(expression: Expr) -> Value:
        if type(expression) is Const:
            return expression.value
        expanded = _expanded(expression, spec, values)
        if names_in(expanded):
            raise NotApplicable(f"which rock {name} is on depends on {names_in(expanded)[0]}")
        return evaluate(expanded, {})

    cpd = spec[name].cpd
    while isinstance(cpd, Branch):
        cpd = cpd.then if value(cpd.condition) else cpd.otherwise
    if not isinstance(cpd, Draw):
        raise NotApplicable(f"{name} is not uniform on a rock")
    return as_region(value(cpd.parameters[0]))
