"""Sixteen float32 values that kernels treat as one number.

LLVM vectorises long loops by itself, but not the 10 to 60 pixel rows of a postage stamp. With `Lanes`
a kernel says so outright, and LLVM maps that onto whatever vector unit the CPU has. Lanes support
+ - * /, comparisons (giving a mask, which supports & and |), `min`, `max` and `math.sqrt`; an ordinary
number mixed in is broadcast. Nothing here checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
_FLOATS, _BITS, _INTEGERS = (ir.VectorType(t, WIDTH) for t in (ir.FloatType(), ir.IntType(1), ir.IntType(32)))
_RAMP = ir.Constant(_FLOATS, [float(lane) for lane in range(WIDTH)])
_ALIGNMENT = ir.Constant(ir.IntType(32), 4)
Lanes = Any  # for annotations


class _Vector(types.Type):
    def __init__(self, name: str, layout: ir.Type) -> None:
        super().__init__(name)
        self.layout = layout


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.layout)


_lanes, _mask = _Vector("Lanes", _FLOATS), _Vector("LaneMask", _BITS)


def _spread(context: Any, builder: Any, value: Any, kind: types.Type) -> Any:
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, None), number, ir.Constant(ir.IntType(32), 0))
    return builder.shuffle_vector(first, first, ir.Constant(_INTEGERS, None))


def _call(builder: Any, name: str, result: ir.Type, *arguments: Any, **options: Any) -> Any:
    prototype = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), arguments, **options)


def _define(function: Any, operand: _Vector, result: _Vector, emit: Callable[..., Any]) -> None:
    """Give a two-argument Python operator its meaning for vectors."""

    def infer(left: Any, right: Any) -> Any:
        known = all(kind == operand or isinstance(kind, types.Number) for kind in (left, right))
        return result if known and operand in (left, right) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair) for pair in pairs))

    type_callable(function)(lambda context: infer)
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *kinds)(lower)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",))


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define(_function, _lanes, _lanes, _arithmetic(_instruction))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), _lanes, _mask, _comparison(_symbol))  # all are false for NaN
_define(operator.and_, _mask, _mask, lambda builder, a, b: builder.and_(a, b))
_define(operator.or_, _mask, _mask, lambda builder, a, b: builder.or_(a, b))
_define(min, _lanes, _lanes, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(max, _lanes, _lanes, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
type_callable(math.sqrt)(lambda context: lambda value: _lanes if value == _lanes else None)
lower_builtin(math.sqrt, _Vector)(
    lambda context, builder, signature, values: _call(builder, "llvm.sqrt.v16f32", _FLOATS, *values)
)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Pointer to `array[index]`, those being the first two arguments."""
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, types.BaseTuple):
        pairs = list(zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True))
    else:
        pairs = [(values[1], index_type)]
    index = [context.cast(builder, value, kind, types.intp) for value, kind in pairs]
    array = context.make_array(array_type)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def _is_packed(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The WIDTH values that start at `array[index]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4, typ=_FLOATS)

    return (_lanes(array, index), lower) if _is_packed(array) else None


@intrinsic
def load_where(typing: Any, array: Any, index: Any, mask: Any) -> Any:
    """Like `load`, but lanes outside the mask touch no memory and are NaN."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _address(context, builder, signature, values)
        blank = ir.Constant(_FLOATS, [math.nan] * WIDTH)
        return _call(builder, "llvm.masked.load.v16f32.p0", _FLOATS, pointer, _ALIGNMENT, values[2], blank)

    return (_lanes(array, index, _mask), lower) if _is_packed(array) else None


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Overwrite the WIDTH values that start at `array[index]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return (types.void(array, index, _lanes), lower) if _is_packed(array) else None


@intrinsic
def ramp(typing: Any, start: Any) -> Any:
    """start, start + 1, start + 2, ..."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(_spread(context, builder, values[0], start), _RAMP)

    return _lanes(start), lower


@intrinsic
def zeros(typing: Any) -> Any:
    """All lanes zero."""
    return _lanes(), lambda context, builder, signature, values: ir.Constant(_FLOATS, None)


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes of the mask and `other` in the rest."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return builder.select(*(_spread(context, builder, *pair) for pair in pairs))

    return _lanes(_mask, chosen, other), lower


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum over the lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name, zero = "llvm.vector.reduce.fadd.v16f32", ir.Constant(ir.FloatType(), 0.0)
        result = _call(builder, name, ir.FloatType(), zero, values[0], fastmath=("reassoc",))
        return builder.fpext(result, ir.DoubleType())

    return types.float64(_lanes), lower


@intrinsic
def highest(typing: Any, value: Any) -> Any:
    """The maximum over the lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "llvm.vector.reduce.fmax.v16f32", ir.FloatType(), values[0])

    return types.float32(_lanes), lower


@intrinsic
def count(typing: Any, mask: Any) -> Any:
    """The number of lanes in the mask."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.ctpop(builder.bitcast(values[0], ir.IntType(WIDTH))), ir.IntType(64))

    return types.int64(_mask), lower
