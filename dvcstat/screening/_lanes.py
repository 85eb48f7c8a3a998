"""Sixteen float64 values that numba keeps in vector registers.

LLVM unrolls a loop this short before it tries to vectorise it, and numba turns off the pass that
would put it together again. So the vector is a type of its own, with ``+``, ``-`` and ``*``.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

N_LANES = 16

# Callers do not pass the typing context, which a type checker cannot know.
_intrinsic: Callable[[Any], Any] = intrinsic

_VECTOR = ir.VectorType(ir.DoubleType(), N_LANES)


class _LanesType(types.Type):
    """The numba type of the vector."""


_LANES = _LanesType("ScoreLanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Any) -> None:
        super().__init__(manager, lanes, _VECTOR)


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, arguments[0]).data
    vector = ir.VectorType(context.get_data_type(kind.dtype), N_LANES)
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [arguments[1]])


@_intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """Read a row of a C-order float array of shape (rows, 16)."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.load(_row_pointer(context, builder, signature, arguments), align=4)
        return vector if array.dtype == types.float64 else builder.fpext(vector, _VECTOR)

    return _LANES(array, types.intp), build


@_intrinsic
def store(typing: Any, array: Any, row: Any, lanes: Any) -> Any:
    """Write a row of a C-order float64 array of shape (rows, 16)."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=8)

    return types.none(array, types.intp, lanes), build


@_intrinsic
def broadcast(typing: Any, value: Any) -> Any:
    """The same number in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.Constant(_VECTOR, ir.Undefined)
        for lane in range(N_LANES):
            vector = builder.insert_element(vector, arguments[0], cgutils.int32_t(lane))
        return vector

    return _LANES(types.float64), build


def _define(symbol: Any, instruction: str) -> None:
    @_intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return _LANES(left, right), build

    @overload(symbol)
    def implement(left, right):  # type: ignore[no-untyped-def]
        return (lambda left, right: apply(left, right)) if left == right == _LANES else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
