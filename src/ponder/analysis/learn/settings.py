"""What a user may set about learning."""

from __future__ import annotations

from numbers import Integral, Real
from typing import NamedTuple

from ponder.errors import PonderError


class Settings(NamedTuple):
    """`prior` is added to every count. EM stops once no expected count moves by `tolerance` per case."""

    prior: float = 1.0
    iterations: int = 1000
    tolerance: float = 1e-7
    seed: int = 0

    def checked(self) -> Settings:
        for name, value in self._asdict().items():
            whole = name in ("iterations", "seed")
            least = int(name == "iterations")
            is_number = isinstance(value, Integral if whole else Real)
            if not (is_number and least <= value < 1e100):
                kind = "a whole number" if whole else "a number"
                raise PonderError(f"{name} must be {kind}, {least} or more, not {value!r}")
        return self._replace(prior=float(self.prior))


DEFAULTS = Settings()
