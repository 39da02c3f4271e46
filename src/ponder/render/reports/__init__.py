"""The results of the analyses as documents."""

from __future__ import annotations

import math
from fractions import Fraction

from ponder.core.documents.blocks import Block
from ponder.core.documents.labels import number_text


def figure(number: float | Fraction | None, digits: int = 4, signed: bool = False) -> str:
    """A number for a report's table. What differs from 1 only by rounding reads as 1."""
    if number is None:
        return "-"
    if isinstance(number, float):
        number = 1.0 if math.isclose(number, 1, rel_tol=1e-12) else number + 0.0
    return "+" * (signed and number > 0) + number_text(number, digits=digits).replace("inf", "∞")


def caveats(kind: str) -> list[Block]:
    sentences = {
        "numerical": "These figures come from numerical integration.",
        "estimate": "These figures are estimates, from sampling.",
    }
    return [sentences[kind]] if kind in sentences else []
