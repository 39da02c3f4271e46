"""The functions that make regions. Their geometry is imported only when one is called."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from typing import TYPE_CHECKING

from ponder.core.expressions import Number, Real
from ponder.language.calls import arguments, plain_arguments
from ponder.language.kinds import REGION, as_fixed_number, mismatch, read
from ponder.language.scope import Function, Scope
from ponder.language.syntax import CallNode
from ponder.language.values import Meaning, brief, is_point, is_region

if TYPE_CHECKING:
    from ponder.core.regions import Region

_STEPS_PER_SHAPE = 200
_STEPS_PER_CORNER = 20


def _as_fixed_point(scope: Scope, value: Meaning) -> tuple[Number, Number]:
    if not is_point(value):
        raise mismatch(scope, value, "a fixed point", "write two numbers in brackets: (1, 2.5)")
    return value


def _as_region(scope: Scope, value: Meaning) -> Region:
    if not is_region(value):
        raise mismatch(scope, value, REGION, "write, for example: box((0, 0), (1, 1))")
    return value


def _as_text(scope: Scope, value: object) -> str:
    if type(value) is not str:
        raise mismatch(scope, value, "a text", 'write: region("POLYGON ((0 0, 1 0, 0 1, 0 0))")')
    return value


_PARAMETERS: dict[str, dict[str, Callable[[Scope, Meaning], object]]] = {
    "box": {"corner": _as_fixed_point, "opposite": _as_fixed_point},
    "circle": {"centre": _as_fixed_point, "radius": as_fixed_number},
    "ellipse": {"centre": _as_fixed_point, "radius_x": as_fixed_number, "radius_y": as_fixed_number},
    "region": {"wkt": _as_text},
}


def _rational(scope: Scope, value: Meaning) -> Meaning:
    """A region's corners are rational, so it is given the float that is nearest to any other number."""
    if type(value) is tuple:
        return tuple(_rational(scope, part) for part in value)
    if type(value) is not Real:
        return value
    scope.notices[f"in a region, {brief(value)} is rounded to {value.decimal()}"] = None
    return Decimal(value.decimal())


def _made(scope: Scope, function: str, values: list[object]) -> Region:
    from ponder.core import regions

    region = regions.FUNCTIONS[function](*(_rational(scope, value) for value in values))
    scope.spend(_STEPS_PER_SHAPE + _STEPS_PER_CORNER * region.corners)
    if region.notice and function in ("circle", "ellipse"):
        scope.notices[region.notice] = None
    return region


def _shape(scope: Scope, call: CallNode) -> Region:
    parameters = _PARAMETERS[call.function]
    found = arguments(scope, call, *parameters, optional=["tolerance"] * ("centre" in parameters))
    values = [read(scope, found[name], convert) for name, convert in parameters.items()]
    if "tolerance" in found:
        values.append(read(scope, found["tolerance"], as_fixed_number))
    return _made(scope, call.function, values)


def _of_many(scope: Scope, call: CallNode) -> Region:
    convert = _as_fixed_point if call.function == "polygon" else _as_region

    def as_parts(scope: Scope, value: Meaning) -> list[object]:
        is_list = type(value) is tuple and not any(
            type(part) is not tuple and not is_region(part) for part in value
        )
        return [convert(scope, part) for part in (value if is_list and value else (value,))]

    return _made(
        scope,
        call.function,
        [part for node in plain_arguments(scope, call) for part in read(scope, node, as_parts)],
    )


FUNCTIONS: dict[str, Function] = {
    **dict.fromkeys(_PARAMETERS, _shape),
    **dict.fromkeys(("polygon", "union", "difference", "intersection"), _of_many),
}
