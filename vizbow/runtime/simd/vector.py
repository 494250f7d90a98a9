"""A SIMD vector type for kernels, for rows that are too short for LLVM to vectorise well.

It supports +, − and *. Rows are padded to a multiple of LANE_COUNT, so no loop has a remainder.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types

from vizbow.array_types import Floats
from vizbow.runtime.simd.intrinsics import (
    FLOAT_VECTOR,
    LANE_COUNT,
    ArrayAccessor,
    broadcast_value,
    declare_function,
    intrinsic,
)
from vizbow.runtime.simd.quantised_matmul import allocate_aligned


def pad_rows(rows: Floats) -> Floats:
    """Return an aligned copy of the (n, D) `rows`, with D zero-padded to a multiple of lanes."""
    row_count, row_length = rows.shape
    padded_length = -(-row_length // LANE_COUNT) * LANE_COUNT
    padded = allocate_aligned((row_count, padded_length), rows.dtype.type)
    padded[:, :row_length], padded[:, row_length:] = rows, 0
    return padded


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("float_vector")
extending.register_model(_VectorType)(
    lambda manager, numba_type: extending.models.PrimitiveModel(manager, numba_type, FLOAT_VECTOR)
)


def _locate_element(
    context: Any, builder: Any, signature: Any, arguments: Any
) -> tuple[ArrayAccessor, Any]:
    rows = ArrayAccessor(context, builder, signature.args[0], arguments[0])
    return rows, builder.add(builder.mul(arguments[1], rows.row_length), arguments[2])


@intrinsic
def load_vector(typing: Any, rows: Any, row: Any, column: Any) -> Any:
    """Return `rows[row, column : column + LANE_COUNT]`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        accessor, offset = _locate_element(context, builder, signature, arguments)
        return accessor.load(offset, FLOAT_VECTOR)

    return _VECTOR(rows, types.int64, types.int64), generate_code


@intrinsic
def store_vector(typing: Any, rows: Any, row: Any, column: Any, vector: Any) -> Any:
    """Set `rows[row, column : column + LANE_COUNT]` to `vector`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        accessor, offset = _locate_element(context, builder, signature, arguments)
        accessor.store(offset, arguments[3])

    return types.void(rows, types.int64, types.int64, _VECTOR), generate_code


@intrinsic
def broadcast_scalar(typing: Any, value: Any) -> Any:
    """Return a vector with `value` in every lane."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return broadcast_value(builder, arguments[0])

    return _VECTOR(types.float32), generate_code


@intrinsic
def sum_lanes(typing: Any, vector: Any) -> Any:
    """Return the sum of the lanes of `vector`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(ir.FloatType(), [ir.FloatType(), FLOAT_VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANE_COUNT}f32"
        reduction = declare_function(builder.module, function_type, name)
        return builder.call(reduction, [ir.FloatType()(0), arguments[0]], fastmath=("fast",))

    return types.float32(_VECTOR), generate_code


def _overload_operators(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply_instruction(typing: Any, left: Any, right: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=("fast",))

        return _VECTOR(_VECTOR, _VECTOR), generate_code

    for binary_operator in operators:
        extending.overload(binary_operator)(
            lambda left, right: (
                (lambda left, right: apply_instruction(left, right))
                if left == right == _VECTOR
                else None
            )
        )


_overload_operators("fadd", operator.add, operator.iadd)
_overload_operators("fsub", operator.sub)
_overload_operators("fmul", operator.mul)
