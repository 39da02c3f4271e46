"""The methods by name, and the moves that each offers for a goal."""

from __future__ import annotations

from importlib import import_module

from ponder.core.derivations import METHODS
from ponder.core.expressions import Question
from ponder.errors import NotApplicable
from ponder.toolbox.moves import Context, Method, Move


def _general_form(method: str) -> Method:
    return import_module(f"ponder.toolbox.methods.{method.replace('-', '_')}").propose


def load_methods() -> None:
    """Import now what would else be imported while a method is being timed."""
    import_module("scipy.special")
    for method in METHODS:
        _general_form(method)


def moves_of(method: str, goal: Question, context: Context) -> list[Move]:
    """Raises `NotApplicable` if there are none. Where beetles matter, the form for ponds comes first."""
    forms: list[Method] = [_general_form(method)]
    if is_about_points(goal, context):
        from ponder.toolbox import ponds

        forms[:0] = [ponds.METHODS[method]] if method in ponds.METHODS else []
    reasons = []
    for propose in forms:
        try:
            return list(propose(goal, context))
        except NotApplicable as reason:
            reasons.append(reason)
    raise reasons[0]


def is_about_points(goal: Question, context: Context) -> bool:
    spec = context.spec
    return not spec.is_finite and any(spec[name].kind == "point" for name in context.locate(goal).free)
