"""A Numba type for `WIDTH` doubles that are computed side by side.

The tuned loops do small linear algebra on many states at once. Written with `Lanes`, they
read like the code for one state, and each operation is a few SIMD instructions. Numba
would otherwise vectorise such loops only if every matrix size were fixed at compile time,
and each new circuit would then have to wait for the compiler.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model

from ...compiling import compiled

_FEATURES = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
if _FEATURES is None:
    _FEATURES = get_host_cpu_features()

WIDTH = 32 if "+avx512f" in _FEATURES else 16
"""Four vector registers: enough work to hide an operation's delay, and little to spill."""

Lanes: TypeAlias = Any
Registers: TypeAlias = Any
"""A pointer to `Lanes`, indexed like an array."""

intrinsic: Callable[[Any], Any] = numba.extending.intrinsic
"""Callers leave out an intrinsic's first argument, which Numba's own annotations miss."""

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_ALIGNMENT = 8 * WIDTH


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
_REGISTERS = types.CPointer(_LANES)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def scratch(count: int) -> np.ndarray:
    """Memory for `count` registers. It must outlive the compiled call that uses it."""
    return np.empty((count + 1) * WIDTH)


def padded(count: int) -> int:
    """The least multiple of `WIDTH` that holds `count`."""
    return -(-count // WIDTH) * WIDTH


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


def _splat(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    scalar = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)([0] * WIDTH))


@intrinsic
def registers(typing: Any, memory: Any, offset: Any) -> Any:
    """The registers in a `scratch` array, from number `offset` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = builder.ptrtoint(_data(context, builder, memory, args[0]), cgutils.intp_t)
        aligned = builder.and_(
            builder.add(start, start.type(_ALIGNMENT - 1)), start.type(-_ALIGNMENT)
        )
        return builder.gep(builder.inttoptr(aligned, _VECTOR.as_pointer()), [args[1]])

    return _REGISTERS(memory, types.intp), generate


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The same number in every lane."""
    return _LANES(value), lambda context, builder, _, args: _splat(context, builder, args[0], value)


def _address(context: Any, builder: Any, kind: Any, args: Any) -> Any:
    array = context.make_array(kind)(context, builder, args[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, args[1:3])
    return builder.bitcast(
        pointer, ir.VectorType(context.get_data_type(kind.dtype), WIDTH).as_pointer()
    )


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """``matrix[row, column : column + WIDTH]``, of doubles or singles. It must lie in the row."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.load(_address(context, builder, matrix, args), align=4)
        return builder.fpext(values, _VECTOR) if matrix.dtype == types.float32 else values

    is_readable = matrix.layout == "C" and isinstance(matrix.dtype, types.Float)
    return (_LANES(matrix, types.intp, types.intp), generate) if is_readable else None


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """``matrix[row, column : column + WIDTH] = value``, with the same care."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[3], _address(context, builder, matrix, args), align=8)

    signature = types.void(matrix, types.intp, types.intp, _LANES)
    return (signature, generate) if matrix.layout == "C" else None


def _call(builder: Any, name: str, *args: Any) -> Any:
    """One of LLVM's functions from lanes to lanes."""
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(args))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, args)


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    """The square root in each lane."""
    return _LANES(_LANES), lambda context, builder, _, args: _call(builder, "sqrt", *args)


@intrinsic
def fused(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` with one rounding."""
    return _LANES(a, b, c), lambda context, builder, _, args: _call(builder, "fma", *args)


@intrinsic
def clipped(typing: Any, value: Any, limit: Any) -> Any:
    """The value, kept within ±`limit`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        most = _splat(context, builder, args[1], limit)
        return _call(builder, "maxnum", _call(builder, "minnum", args[0], most), builder.fneg(most))

    return _LANES(_LANES, limit), generate


@intrinsic
def lane_sum(typing: Any, value: Any) -> Any:
    """The sum of all lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double, _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{WIDTH}f64"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [double(0.0), args[0]], fastmath=("reassoc",))

    return types.float64(_LANES), generate


@intrinsic
def _power_of_two(typing: Any, shifted: Any) -> Any:
    """2ᵏ, from k + `_ROUNDER`, whose low bits are k."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), WIDTH)
        biased = builder.add(builder.bitcast(args[0], words), words([1023] * WIDTH))
        return builder.bitcast(builder.shl(biased, words([52] * WIDTH)), _VECTOR)

    return _LANES(_LANES), generate


@intrinsic
def _unless_underflown(typing: Any, value: Any, exponent: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_normal = builder.fcmp_ordered(">", args[1], _VECTOR([-708.0] * WIDTH))
        return builder.select(is_normal, args[0], _VECTOR([0.0] * WIDTH))

    return _LANES(_LANES, _LANES), generate


def _define(python_operators: tuple[Callable[..., Any], ...], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            a, b = (
                _splat(context, builder, *pair) for pair in zip(args, signature.args, strict=True)
            )
            return getattr(builder, instruction)(a, b, flags=("contract",))

        return _LANES(left, right), generate

    def implementation(left: Any, right: Any) -> Any:
        def call(left: Any, right: Any) -> Any:
            return apply(left, right)

        return call if _LANES in (left, right) else None

    for python_operator in python_operators:
        overload(python_operator)(implementation)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul, operator.imul), "fmul")
_define((operator.truediv, operator.itruediv), "fdiv")


_ROUNDER = 1.5 * 2**52
_LOG_2_HEAD, _LOG_2_TAIL = 0.6931471803691238, 1.9082149292705877e-10
_TAYLOR = np.array([1 / math.factorial(n) for n in range(14)])


@compiled
def damped(scale: Lanes, exponent: Lanes) -> Lanes:
    """``scale * exp(exponent)``; 0 where the exponential underflows, even if `scale` overflowed.

    Numba's exponential takes one number at a time, and NumPy's would need a second pass.
    """
    shifted = exponent * (1 / math.log(2)) + _ROUNDER
    k = shifted - _ROUNDER
    rest = exponent - k * _LOG_2_HEAD - k * _LOG_2_TAIL
    square, even, odd = rest * rest, splat(_TAYLOR[12]), splat(_TAYLOR[13])
    for n in range(10, -1, -2):  # Two chains, so that the processor can overlap them.
        even, odd = even * square + _TAYLOR[n], odd * square + _TAYLOR[n + 1]
    series = even + odd * rest
    return _unless_underflown(scale * (series * _power_of_two(shifted)), exponent)


@compiled
def gather(target: Registers, matrix: np.ndarray, start: int) -> None:
    """Load each row of `matrix` from column `start`. Past the end, the last column repeats."""
    end = matrix.shape[1]
    if start + WIDTH <= end:
        for row in range(len(matrix)):
            target[row] = load(matrix, row, start)
        return
    spare = np.empty((1, WIDTH))
    for row in range(len(matrix)):
        for lane in range(WIDTH):
            spare[0, lane] = matrix[row, min(start + lane, end - 1)]
        target[row] = load(spare, 0, 0)


@compiled
def add_to(matrix: np.ndarray, row: int, column: int, value: Lanes) -> None:
    """``matrix[row, column : column + WIDTH] += value``."""
    store(matrix, row, column, load(matrix, row, column) + value)
