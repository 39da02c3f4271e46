"""The families of distributions. Their methods take arrays of values and of parameters, unless they are
exact."""

from ponder.core.distributions.family import Family, OnRegion
from ponder.core.distributions.counts import Binomial, Categorical, Chance, Geometric, Pascal, Poisson
from ponder.core.distributions.reals import Beta, Exponential, Gamma, LogNormal, Normal, Uniform

_REALS = (Uniform, Normal, LogNormal, Exponential, Gamma, Beta)
_COUNTS = (Poisson, Geometric, Pascal, Binomial, Chance, Categorical)

FAMILIES: dict[str, Family] = {family.name: family() for family in (*_REALS, *_COUNTS, OnRegion)}

__all__ = ["FAMILIES", "Family"]
