"""What Ponder needs to know about a family of distributions."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import numpy as np

from ponder.core.expressions import Expr, Number, Rational, State
from ponder.errors import QuestionError
from ponder.limits import MAX_TABLED_TRIALS

if TYPE_CHECKING:
    from ponder.core.expressions.polynomials import Formula
    from ponder.core.numbers.duck_arrays import Numbers
    from ponder.core.numbers.weights import Weight


class Domain(NamedTuple):
    """The values that a parameter may take. The test works on exact numbers and on arrays."""

    words: str
    contains: Callable[[Numbers], Numbers]

    def of(self, name: str) -> Constraint:
        return Constraint((name,), self.contains, f"{name} must be {self.words}")


def is_whole(values: Numbers, least: Numbers) -> Numbers:
    return (values >= least) & (values == np.floor(values))


FINITE = Domain("finite", lambda value: abs(value) < math.inf)
POSITIVE = Domain("above 0", lambda value: value > 0)
WHOLE = Domain("a whole number, 0 or more", lambda value: is_whole(value, 0))
PROBABILITY = Domain("between 0 and 1", lambda p: (p >= 0) & (p <= 1))
POSITIVE_PROBABILITY = Domain("above 0 and at most 1", lambda p: (p > 0) & (p <= 1))


class Parameter(NamedTuple):
    """`aliases` are its other names. Each of the `conversions` is given in its place, as a variance is for
    a standard deviation, and has the same domain. If `is_bound`, no value of the count exceeds it."""

    name: str
    domain: Domain | None = None
    aliases: tuple[str, ...] = ()
    conversions: Mapping[str, Callable[[Formula], Formula]] = {}
    default: Rational | None = None
    is_bound: bool = False


class Constraint(NamedTuple):
    """A test of the parameters with these names, and a sentence that says what it requires."""

    names: tuple[str, ...]
    holds: Callable[..., Numbers]
    words: str

    def describe(self, values: Sequence[str]) -> str:
        return " and ".join(f"{name} = {value}" for name, value in zip(self.names, values))


class Family:
    """A family needs a `name`, its `parameters`, `log_density`, and either `draw` or `quantile`. That is
    enough for readings and estimates, and each further method makes more answers exact or quicker.

    Every method takes the parameters last, in order. Values and parameters are arrays of floats or of
    extended numbers, unless a method says otherwise.
    """

    name: ClassVar[str]
    spellings: ClassVar[tuple[str, ...]] = ()  # other names that a model may use
    kind: ClassVar[Literal["finite", "count", "real", "point"]] = "real"
    parameters: ClassVar[tuple[Parameter, ...]] = ()
    constraints: ClassVar[tuple[Constraint, ...]] = ()  # between parameters

    location: ClassVar[int | None] = None  # the place of a parameter that only shifts the distribution
    adds_up: ClassVar[bool] = False  # in a sum, the first parameters add up if the others agree
    conjugate_prior: ClassVar[str] = ""  # the family that is conjugate for the last parameter
    prefers_fractions: ClassVar[bool] = False  # its fractions are short, so they always beat floats
    # Whether `support`, `log_density` and the warp also work on an `Enclosure`, as they do if they keep to
    # its methods. Otherwise nothing bounds the density, so that questions are sampled and not integrated.
    is_enclosable: ClassVar[bool] = True
    # In warped terms. Otherwise several readings can make several peaks, which quadrature searches for.
    is_log_concave: ClassVar[bool] = False

    @cached_property
    def is_count(self) -> bool:
        return self.kind in ("finite", "count")

    def defines(self, method: str) -> bool:
        """Whether the family has its own version of a method."""
        return getattr(type(self), method) is not getattr(Family, method)

    @cached_property
    def rules(self) -> list[tuple[Constraint, list[int]]]:
        """Everything that the parameters must meet, each with the places of those that it tests."""
        names = [parameter.name for parameter in self.parameters]
        own = [parameter.domain.of(parameter.name) for parameter in self.parameters if parameter.domain]
        return [(rule, list(map(names.index, rule.names))) for rule in (*own, *self.constraints)]

    def check(self, *parameters: Numbers) -> None:
        """Refuse parameters that are out of range in any of the worlds that a question has reached."""
        for rule, places in self.rules:
            tested = [parameters[place] for place in places]
            if not (passed := np.asarray(rule.holds(*tested))).all():
                wrong = [
                    np.broadcast_to(np.asarray(values, float), passed.shape)[~passed] for values in tested
                ]
                worst = rule.describe([f"{values[np.abs(wrong[0]).argmax()]:.6g}" for values in wrong])
                raise QuestionError(
                    f"{self.name} cannot have {worst}, which the model allows",
                    hint=f"{rule.words} in every possible world; min, max or abs can bound a parameter",
                )

    # Tables

    def states(self, greatest: Callable[[Expr], Number], *parameters: Expr) -> Sequence[State]:
        """The states of its table, given the greatest value of each expression; none if it has no table."""
        bounds = [greatest(value) for own, value in zip(self.parameters, parameters) if own.is_bound]
        most = min(bounds, default=math.inf)
        return range(int(max(most, 0)) + 1) if most <= MAX_TABLED_TRIALS else ()

    def row(self, *parameters: Numbers) -> Mapping[State, Numbers]:
        """The probability of each state, from exact parameters."""
        low, high = map(int, self.support(*parameters))
        return {k: self.exact_density(k, *parameters) for k in range(low, high + 1)}

    # Densities and samples

    def support(self, *parameters: Numbers) -> tuple[Numbers, Numbers]:
        """The least and the greatest value, or infinities. It also takes exact numbers and `Formula`s."""
        return 0, math.inf

    def log_density(self, x: Numbers, /, *parameters: Numbers) -> Numbers:
        """For a count, the logarithm of the probability."""
        raise NotImplementedError

    def log_tails(self, x: Numbers, /, *parameters: Numbers) -> tuple[Numbers, Numbers]:
        """The logarithms of P(X < x) and P(X >= x), for x inside the support."""
        raise NotImplementedError

    def quantile(self, share: Numbers, /, *parameters: Numbers) -> Numbers:
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, count: int, /, *parameters: Numbers) -> Numbers:
        return self.quantile(rng.random(count), *parameters)

    def is_piled(self, *parameters: Numbers) -> bool:
        """Whether much of the distribution lies nearer to an end than floats can tell apart from it."""
        return False

    # Moments. They use arithmetic alone, so that they also work on exact numbers and on a `Formula`.
    # Each is None where it has no closed form.

    def mean(self, *parameters: Numbers) -> Numbers:
        return None

    def variance(self, *parameters: Numbers) -> Numbers:
        return None

    def mean_square(self, *parameters: Numbers) -> Numbers:
        mean, variance = self.mean(*parameters), self.variance(*parameters)
        return None if mean is None or variance is None else variance + mean * mean

    def tail_index(self, *parameters: Numbers) -> Numbers:
        """The moments of this order and above are infinite or undefined, whatever their formulas give."""
        return math.inf

    def stein_kernel(self, x: Numbers, /, *parameters: Numbers) -> Numbers:
        """E(X - mean if X >= x else 0) / density(x), which gives the mean between any two thresholds."""
        return None

    # Exact forms. They take rational numbers within the support, and are None unless the result is a
    # fraction, or a fraction times a power of e.

    def exact_density(self, x: Numbers, /, *parameters: Numbers) -> Weight | None:
        return None

    def exact_below(self, x: Numbers, /, *parameters: Numbers) -> Rational | None:
        """P(X < x)."""
        return None

    def exact_mass(self, left: Numbers, right: Numbers, /, *parameters: Numbers) -> Weight | None:
        """P(left <= X < right), in a family whose tails are not fractions."""
        return None

    def polynomial(self, x: Formula, /, *parameters: Numbers) -> Formula | None:
        """The density within a bounded support, if it is piecewise polynomial. It takes `Formula`s."""
        return None

    def formula(self, x: Formula, /, *parameters: Numbers) -> Formula | None:
        """The density within the support, in a family that is nothing but a formula. It takes `Formula`s."""
        return None

    # Relations to other families

    def generalised(self, *parameters: Numbers) -> tuple[str, tuple[Expr, ...]]:
        """The same distribution in the family that has its sums and its conjugacy. It takes expressions."""
        return self.name, parameters

    def posterior_gain(self, x: Numbers, /, *others: Numbers) -> tuple[Number, Number] | None:
        """What a reading adds to the parameters of the `conjugate_prior`, given the other parameters."""
        return None

    # Quadrature. It runs over t = warp(x), in which the density is smooth and bounded.

    def warp(self, x: Numbers) -> Numbers:
        return x

    def unwarp(self, t: Numbers) -> Numbers:
        return t.astype(np.int64) if self.is_count else t

    def log_warped(self, t: Numbers, /, *parameters: Numbers) -> Numbers:
        """The logarithm of the density of t."""
        return self.log_density(t, *parameters)

    def blur(self, t: np.ndarray) -> np.ndarray | None:
        """The share of its distance from an end of the support that the float `unwarp(t)` may have lost."""
        return None

    def landmarks(self, *parameters: Numbers) -> list[Numbers]:
        """The values of t at which an integral is first cut, from tail to tail. They must show every peak
        of the density, and these do if it has only one. A family with no variance needs its own."""
        mean, sd = self.mean(*parameters), np.sqrt(self.variance(*parameters))
        if self.is_count:
            return [np.floor(mean + z * (sd + abs(z) / 3)) for z in (-11, -9, 0, 9, 11)]
        return [mean + z * sd for z in (-9, -7, -3, 0, 3, 7, 9)]

    def centre(self, *parameters: Numbers) -> Numbers:
        """A value near the peak, as a `Formula`. To define it is to say that there is only one peak."""
        return self.mean(*parameters)

    def corners(self, *parameters: Numbers) -> list[Numbers]:
        """The values at which the density jumps or bends, as `Formula`s."""
        return [end for end in self.support(*parameters) if end not in (-math.inf, math.inf)]


def special() -> ModuleType:
    """SciPy's special functions, which are slow to import."""
    import scipy.special

    return scipy.special
