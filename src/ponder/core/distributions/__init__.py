"""The families of distributions, and the registry from which the language and the inference read them.

To add one, write a subclass of `Family` (or, in a few lines, of `SciPyFamily`) in a file of its own, and
give it a line in `_ENTRIES`. A program outside Ponder decorates its class with `register` instead. The
checker has formulas of its own, and leaves unchecked whatever needs a family that it does not know.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from importlib import import_module

from ponder.core.distributions.family import Family
from ponder.core.model import Density

__all__ = ["FAMILIES", "Family", "family_named", "register"]

# A family stands here as its module and class until it is first used, so a model imports only its own.
_ENTRIES: dict[str, Family | str] = {
    "chance": "chance.Bernoulli",
    "choice": "chance.Categorical",
    "binomial": "binomial.Binomial",
    "hypergeometric": "hypergeometric.Hypergeometric",
    "poisson": "poisson.Poisson",
    "geometric": "geometric.Geometric",
    "negative_binomial": "negative_binomial.NegativeBinomial",
    "uniform": "uniform.Uniform",
    "point": "uniform.UniformPoint",
    "triangular": "triangular.Triangular",
    "normal": "normal.Normal",
    "lognormal": "normal.LogNormal",
    "student_t": "student_t.StudentT",
    "exponential": "gamma.Exponential",
    "gamma": "gamma.Gamma",
    "weibull": "weibull.Weibull",
    "beta": "beta.Beta",
    "dirichlet_share": "dirichlet.DirichletShare",
    "line": "lengths.Line",
    "line_above": "lengths.Above",
    "line_below": "lengths.Below",
    "line_positive": "lengths.Positive",
    "weight": "formula.Weighing",
}


class _Families(Mapping[str, Family]):
    def __getitem__(self, name: str) -> Family:
        if type(name) is Density:
            from ponder.core.distributions.formula import family_of

            return family_of(name)
        if isinstance(entry := _ENTRIES[name], Family):
            return entry
        module, _, attribute = entry.partition(".")
        _ENTRIES[name] = family = getattr(import_module(f"{__name__}.{module}"), attribute)()
        return family

    def __contains__(self, name: object) -> bool:
        return name in _ENTRIES or type(name) is Density

    def __iter__(self) -> Iterator[str]:
        return iter(_ENTRIES)

    def __len__(self) -> int:
        return len(_ENTRIES)


FAMILIES = _Families()


def register(family: type[Family]) -> type[Family]:
    """Make a family known to every model that is read from now on."""
    if family.name in _ENTRIES or family_named(family.name):
        raise ValueError(f"there is already a distribution named {family.name}")
    _ENTRIES[family.name] = family()
    return family


def family_named(word: str) -> Family | None:
    """The family with parameters that a model means by a word, in any case and with or without `_`."""
    if word in _ENTRIES:
        return family if (family := FAMILIES[word]).parameters else None
    for family in FAMILIES.values():
        spellings = (name.replace("_", "") for name in (family.name, *family.spellings))
        if family.parameters and word.lower().replace("_", "") in spellings:
            return family
    return None
