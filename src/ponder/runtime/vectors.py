"""Short vectors within a kernel, whose length is that of a tuple and so is known when it is compiled.

Numba would unroll a loop over such a vector into one instruction for each float. These are whole-vector
instructions instead. As plain Python they do the same, more slowly.
"""

from __future__ import annotations

from collections.abc import MutableSequence, Sequence
from functools import cache
from typing import Any


def vector(sized: tuple[int, ...]) -> Any:
    """Room for so many floats. It lies on the stack, so it overlaps no array and may be kept in registers."""
    return [0.0] * len(sized)


def multiply(
    sized: tuple[int, ...], row: Sequence[float], matrices: Any, start: int, product: MutableSequence[float]
) -> None:
    """Set one `vector` to the product of another with the square matrix at `start` in a flat array."""
    size = len(sized)
    product[:] = (row @ matrices[start : start + size * size].reshape(size, size)).tolist()


@cache
def define_vectors() -> None:
    """Teach Numba these functions."""
    from llvmlite import ir
    from numba.core import cgutils, types
    from numba.extending import lower_builtin, type_callable

    pointer = types.CPointer(types.float64)
    type_callable(vector)(lambda context: lambda sized: pointer)
    type_callable(multiply)(lambda context: lambda sized, row, matrices, start, product: types.none)

    @lower_builtin(vector, types.UniTuple)
    def lower_vector(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, ir.DoubleType(), signature.args[0].count)

    @lower_builtin(multiply, types.UniTuple, pointer, types.Array, types.Integer, pointer)
    def lower_multiply(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (_, row, matrices, start, product), size = arguments, signature.args[0].count
        kind, lanes = ir.VectorType(ir.DoubleType(), size), ir.VectorType(ir.IntType(32), size)
        start = context.cast(builder, start, signature.args[3], types.intp)
        matrix = builder.gep(context.make_array(signature.args[2])(context, builder, matrices).data, [start])
        total = None
        for at in range(size):
            cells = builder.bitcast(cgutils.gep(builder, matrix, at * size), kind.as_pointer())
            weight = builder.insert_element(
                kind(None), builder.load(cgutils.gep(builder, row, at)), lanes.element(0)
            )
            term = builder.fmul(
                builder.shuffle_vector(weight, weight, lanes(None)), builder.load(cells, align=8)
            )
            total = term if total is None else builder.fadd(total, term)
        builder.store(total, builder.bitcast(product, kind.as_pointer()), align=8)
        return context.get_dummy_value()
