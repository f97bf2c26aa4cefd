"""How signal loops are compiled, and the two vector operations that they spend their time in.

Numba's own vectoriser keeps running sums in memory and gives up on loops as short as ours.
These keep them in registers. LLVM splits the vectors to fit any processor, and each lane adds
in a fixed order, so a result never depends on where in a buffer its samples lay.
Neither checks bounds, and both need contiguous float32 arrays.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Row = Any
"""One element of a structured array, whose fields compiled code reads as attributes.

It does not keep its array alive. So a kernel is given its structured arrays, and never makes one.
"""
Rows = NDArray[Any]

DOT_LANES = 16
MIX_LANES = 64

_Function = TypeVar("_Function", bound=Callable[..., Any])
_FUSED = ("contract",)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    options = {"cache": True, "nogil": True, "no_cfunc_wrapper": True}
    return cast(_Function, _compiler(**options)(function))


def step(function: _Function) -> _Function:
    """Compile a function that only kernels call."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, _compiler(**options)(function))


def _compiler(**options: Any) -> Any:
    # Full fastmath would assume that there is no NaN, and NaN is how a lead off arrives.
    return numba.njit(error_model="numpy", fastmath={"reassoc", "contract", "arcp"}, **options)


def _vector(lanes: int) -> Any:
    return ir.VectorType(ir.FloatType(), lanes)


def _vector_at(builder: Any, array: Any, index: Any, lanes: int) -> Any:
    return builder.bitcast(builder.gep(array.data, [index]), _vector(lanes).as_pointer())


def _add_product(builder: Any, total: Any, left: Any, right: Any) -> None:
    product = builder.fmul(left, right, flags=_FUSED)
    builder.store(builder.fadd(builder.load(total), product, flags=_FUSED), total)


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, mask)


def _arrays(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    pairs = zip(kinds, values, strict=True)
    return [context.make_array(kind)(context, builder, value) for kind, value in pairs]


def _dot(_: Any, left: Any, right: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = _arrays(context, builder, signature.args[:2], args[:2])
        index = left.nitems.type
        total = cgutils.alloca_once_value(builder, _vector(DOT_LANES)(None))
        with cgutils.for_range_slice(builder, index(0), left.nitems, index(DOT_LANES)) as (at, _):
            ours = _vector_at(builder, left, at, DOT_LANES)
            theirs = _vector_at(builder, right, builder.add(at, args[2]), DOT_LANES)
            _add_product(builder, total, builder.load(ours, align=4), builder.load(theirs, align=4))
        sums = builder.load(total)
        while half := sums.type.count // 2:
            lanes = list(range(2 * half))
            sums = builder.fadd(
                _shuffle(builder, sums, lanes[:half]), _shuffle(builder, sums, lanes[half:])
            )
        return builder.extract_element(sums, index(0))

    return types.float32(left, right, types.intp), generate


def _mix(_: Any, out: Any, weights: Any, rows: Any, stride: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        out, weights, rows = _arrays(context, builder, signature.args[:3], args[:3])
        zero = weights.nitems.type(0)
        total = cgutils.alloca_once_value(builder, _vector(MIX_LANES)(None))
        with cgutils.for_range(builder, weights.nitems) as loop:
            weight = builder.load(_vector_at(builder, weights, loop.index, 1), align=4)
            row = _vector_at(builder, rows, builder.mul(loop.index, args[3]), MIX_LANES)
            spread = _shuffle(builder, weight, [0] * MIX_LANES)
            _add_product(builder, total, spread, builder.load(row, align=4))
        builder.store(builder.load(total), _vector_at(builder, out, zero, MIX_LANES), align=4)

    return types.none(out, weights, rows, types.intp), generate


dot: Callable[[Floats, Floats, int], float] = cast(Any, intrinsic)(_dot)
"""`dot(left, right, start)` is `left @ right[start:][: len(left)]`, for whole DOT_LANES."""

mix: Callable[[Floats, Floats, Floats, int], None] = cast(Any, intrinsic)(_mix)
"""`mix(out, weights, rows, stride)` sets `out[j] = sum(weights[i] * rows.flat[i * stride + j])`
for j below MIX_LANES: a dense layer if the stride is a row's length, and a filter if it is 1."""
