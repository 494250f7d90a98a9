"""Intrinsics for Σ 1 / (a + b) over two rows, the inner loop of the χ² distance."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from vizbow.runtime.simd.intrinsics import (
    FLOAT_VECTOR,
    INT64,
    LANE_COUNT,
    ArrayAccessor,
    intrinsic,
    shuffle_lanes,
)

ROW_LENGTH = 1024
"""The number of columns of the aligned float32 matrix that the intrinsics read."""


def _create_intrinsic(count: int) -> Any:
    """Create the intrinsic (rows, i, j) ↦ Σ 1 / (rows[i] + rows[j + c]), for each c < `count`.

    Explicit vectors fix the order of summation, which auto-vectorisation does not guarantee: a pair
    of rows gives the same bits at any i and j. Four terms share one division.
    """
    return_type = types.UniTuple(types.float32, count)

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = ArrayAccessor(context, builder, signature.args[0], arguments[0])
        i, j = arguments[1:]
        # Any explicit flag stops Numba from adding the flags that allow reassociation.
        add, multiply, divide = (
            partial(operation, flags=("nnan",))
            for operation in (builder.fadd, builder.fmul, builder.fdiv)
        )
        multiply_add = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(FLOAT_VECTOR, [FLOAT_VECTOR] * 3),
            f"llvm.fmuladd.v{LANE_COUNT}f32",
        )

        def load_four_vectors(row: Any, column: Any) -> list[Any]:
            start = builder.add(builder.mul(row, INT64(ROW_LENGTH)), column)
            offsets = (builder.add(start, INT64(n * LANE_COUNT)) for n in range(4))
            return [rows.load(offset, FLOAT_VECTOR) for offset in offsets]

        totals = [cgutils.alloca_once_value(builder, FLOAT_VECTOR(None)) for _ in range(count)]
        loop_range = INT64(0), INT64(ROW_LENGTH), INT64(4 * LANE_COUNT)
        with cgutils.for_range_slice(builder, *loop_range) as (column, _):
            left = load_four_vectors(i, column)
            for c, total in enumerate(totals):
                right = load_four_vectors(builder.add(j, INT64(c)), column)
                p, q, r, s = map(add, left, right, strict=True)
                # 1/p + 1/q + 1/r + 1/s = ((p + q) rs + (r + s) pq) / (pq rs)
                pq, rs = multiply(p, q), multiply(r, s)
                numerator = builder.call(multiply_add, [add(p, q), rs, multiply(add(r, s), pq)])
                builder.store(add(builder.load(total), divide(numerator, multiply(pq, rs))), total)

        sums = [builder.load(total) for total in totals]
        for bit in range(LANE_COUNT.bit_length() - 1):
            permutation = [lane ^ (1 << bit) for lane in range(LANE_COUNT)]
            sums = [add(vector, shuffle_lanes(builder, vector, permutation)) for vector in sums]
        scalars = [builder.extract_element(vector, INT64(0)) for vector in sums]
        return context.make_tuple(builder, return_type, scalars)

    return intrinsic(
        lambda _, rows, i, j: (return_type(rows, types.int64, types.int64), generate_code)
    )


sum_reciprocals_one_row, sum_reciprocals_four_rows = _create_intrinsic(1), _create_intrinsic(4)
