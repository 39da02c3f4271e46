"""A quantity as a sum of terms: which of them are independent, and which are alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property

from ponder.core.derivations import write_number
from ponder.core.derivations.formulas import add
from ponder.core.derivations.narration import numeral, phrase
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.expressions import Call, Const, Expr, Question, Rational, Var, names_in
from ponder.core.expressions.rewriting import is_truth
from ponder.core.model import Variable
from ponder.core.model.parts import scope_of
from ponder.core.numbers.rationals import whole
from ponder.errors import NotApplicable
from ponder.inference.relevance import ancestry
from ponder.toolbox.families.wording import combination
from ponder.toolbox.groups import linked
from ponder.toolbox.moves import Context
from ponder.toolbox.wording import dotted

Terms = dict[Expr, Fraction]  # each with its coefficient

_MOST_WRITTEN = 6
_MOST_PARTS = 20_000  # of a sum, once its definitions are written out


def mean_of(quantity: Expr, goal: Question) -> Question:
    """Under the goal's premise. The mean of a truth is its probability."""
    return Question("probability" if is_truth(quantity) else "expectation", (quantity,), goal.premise)


def covariance_of(one: Expr, other: Expr, goal: Question) -> Question:
    if one == other:
        return Question("variance", (one,), goal.premise)
    return Question("covariance", (one, other), goal.premise)


def summed(terms: Terms, constant: Rational = 0) -> Expr:
    """The sum as a person would write it, with what is subtracted last."""

    def scaled(term: Expr, share: Fraction) -> Expr:
        top = term if abs(share.numerator) == 1 else Call("*", (Const(abs(share.numerator)), term))
        return top if share.denominator == 1 else Call("/", (top, Const(share.denominator)))

    signed = [(share > 0, scaled(term, share)) for term, share in terms.items() if share]
    signed += [(constant > 0, Const(whole(abs(Fraction(constant)))))] * bool(constant)
    gained, lost = ([part for is_added, part in signed if is_added == wanted] for wanted in (True, False))
    if not lost:
        return add(*gained)
    return Call("-", (add(*gained), add(*lost))) if gained else Call("neg", (add(*lost),))


def listed(terms: Terms) -> list[list[str]]:
    """As a witness has them."""
    return [[write_number(share), str(term)] for term, share in terms.items()]


def signed_sum(terms: Iterable[tuple[Rational, m.Math]], constant: Rational = 0) -> m.Math:
    """Σ share × term + constant, without factors of 1."""
    return combination([*terms, (constant, numeral(1))])


def abridged_sum(terms: Sequence[tuple[int, m.Math]]) -> m.Math:
    """Of signed terms. A long one has only its first three and its last."""
    return signed_sum(dotted(terms, _MOST_WRITTEN, 3, (1, m.DOTS)))


def sum_of_shares(shares: Sequence[Fraction]) -> m.Math:
    return abridged_sum([(1 if share > 0 else -1, numeral(abs(share))) for share in shares])


def like_terms(terms: Sequence[Expr]) -> Inline:
    return " The terms ", phrase(*terms), " have the same distribution."


class Setting:
    """What a goal's model and premise say about the terms of its targets."""

    def __init__(self, goal: Question, context: Context) -> None:
        self.goal, self.context, self.spec = goal, context, context.spec
        self.known = context.locate(goal).known
        self.sources = cache(self._sources)

    def split(self, quantity: Expr) -> tuple[Terms, Fraction]:
        """Its terms and its constant. A name is written out if it is defined as a sum or a multiple."""
        terms, constant, stack = defaultdict[Expr, Fraction](Fraction), Fraction(0), [(Fraction(1), quantity)]
        for _ in range(_MOST_PARTS):
            if not stack:
                break
            share, part = stack.pop()
            if isinstance(part, Const) and isinstance(part.value, (int, Fraction)):
                constant += share * part.value
            elif inner := _summands(self.defined(part)):
                stack += [(share * own, each) for own, each in reversed(inner)]
            else:
                terms[part] += share
        if stack or not all(terms.values()):  # a term that cancels may have no value or no mean
            raise NotApplicable("the sum is too long, or some of its terms cancel")
        return terms, constant

    def defined(self, part: Expr) -> Expr:
        """The definition of a name whose value is not given, or else the part itself."""
        while type(part) is Var and part.name in self.spec.definitions and part.name not in self.known:
            part = self.spec.definitions[part.name]
        return part

    @cached_property
    def evidence(self) -> set[str]:
        """The variables that the premise, the observations and the potentials depend on."""
        return ancestry(self.spec, self.goal.premise)

    @cached_property
    def _tied(self) -> dict[str, str]:
        """For each unknown variable that evidence bears on, one that stands for all that are linked to it."""
        scopes = (
            [name for name in scope_of(part) if name not in self.known]
            for part in self.context.locate(self.goal).parts
            if not isinstance(part, Variable) or part.name in self.evidence
        )
        return {
            name: own[0][0]
            for own in linked(list(filter(None, scopes)), iter)
            for scope in own
            for name in scope
        }

    def _sources(self, term: Expr) -> frozenset[str]:
        """Terms that have no source in common are independent."""
        unknown = self.spec.ancestors(names_in(term), cut=self.known)
        return frozenset(self._tied.get(name, name) for name in unknown if name not in self.known)

    def blocks(self, terms: Sequence[Expr]) -> list[list[Expr]]:
        """The terms in groups that are independent of one another."""
        return linked(terms, self.sources)

    @cached_property
    def likeness(self) -> Callable[[Expr], Hashable]:
        """Describes a quantity, so that two with one description have one distribution."""
        from ponder.toolbox.counting.pools import find_pool
        from ponder.toolbox.counting.readers import reader_of
        from ponder.toolbox.counting.trials import likeness_in

        reader = describe = None
        with suppress(NotApplicable):
            reader = reader_of(self.spec, find_pool(self.goal, self.context))
        with suppress(NotApplicable):
            describe = likeness_in(self.goal, self.context, None if reader and reader.conditions else reader)

        @cache
        def described(quantity: Expr) -> Hashable:
            with suppress(NotApplicable):
                return describe(quantity) if describe else quantity
            return quantity

        return described


def _summands(quantity: Expr) -> list[tuple[Fraction, Expr]]:
    """None unless it is a sum, a difference or a rational multiple."""
    one = Fraction(1)
    match quantity:
        case Call("+" | "count", parts):
            return [(one, part) for part in parts]
        case Call("-", (left, right)):
            return [(one, left), (-one, right)]
        case Call("neg", (inner,)):
            return [(-one, inner)]
        case Call("/", (inner, Const(rational=divisor))) if divisor:
            return [(one / divisor, inner)]
        case Call("*", factors):
            for place, factor in enumerate(factors):
                if isinstance(factor, Const) and isinstance(factor.value, (int, Fraction)):
                    rest = factors[:place] + factors[place + 1 :]
                    return [(one * factor.value, Call("*", rest) if rest[1:] else rest[0])]
    return []
