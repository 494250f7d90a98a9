"""Loops that Numba cannot vectorise, written in LLVM's portable vector IR.

No instruction set is named: LLVM selects the best one that the processor supports. This is the only
module that imports Numba's private `numba.core`. Numba's cache does not detect changes to this
file, so delete the kernels' `__pycache__` directories after editing it.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils, codegen

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
"""Decorates a function that emits LLVM IR. Kernels call it without its first argument."""
declare_function: Callable[..., Any] = cgutils.get_or_insert_function
allocate_variable: Callable[..., Any] = cgutils.alloca_once_value
emit_range_loop: Callable[..., Any] = cgutils.for_range_slice

_CPU_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
if _CPU_FEATURES is None:
    _CPU_FEATURES = codegen.get_host_cpu_features()

# A tile's accumulators fill the register file: 24 of 32 with AVX-512, and 12 of 16 with AVX2.
LANE_COUNT, _REGISTERS_PER_ROW = (
    (16, 4) if "+avx512bw" in _CPU_FEATURES else (8, 2) if "+avx2" in _CPU_FEATURES else (4, 2)
)
TILE_ROWS = 6
TILE_COLUMNS = LANE_COUNT * _REGISTERS_PER_ROW

_INT16, _INT32, INT64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
FLOAT_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)
_INT_VECTOR = ir.VectorType(_INT32, LANE_COUNT)
_INT16_PAIRS = ir.VectorType(_INT16, 2 * LANE_COUNT)
_INT32_PAIRS = ir.VectorType(_INT32, 2 * LANE_COUNT)


class ArrayAccessor:
    """Emits loads and stores on a C-contiguous array, at offsets counted in elements."""

    def __init__(self, context: Any, builder: Any, array_type: Any, value: Any) -> None:
        array = context.make_array(array_type)(context, builder, value)
        self._builder, self._data = builder, array.data
        self.row_length = builder.extract_value(array.shape, array_type.ndim - 1)

    def _get_pointer(self, offset: Any, value_type: Any) -> Any:
        element = self._builder.gep(self._data, [offset])
        return self._builder.bitcast(element, value_type.as_pointer())

    def load(self, offset: Any, value_type: Any) -> Any:
        """Emit an unaligned load of one `value_type` at `offset`."""
        return self._builder.load(self._get_pointer(offset, value_type), align=1, typ=value_type)

    def store(self, offset: Any, value: Any) -> None:
        """Emit an unaligned store of `value` at `offset`."""
        self._builder.store(value, self._get_pointer(offset, value.type), align=1)


def shuffle_lanes(builder: Any, vector: Any, lane_indices: Iterable[int]) -> Any:
    """Emit `vector[lane_indices]`, for LANE_COUNT indices."""
    return builder.shuffle_vector(vector, vector, _INT_VECTOR(list(lane_indices)))


def broadcast_value(builder: Any, value: Any) -> Any:
    """Emit a vector with the scalar `value` in every lane."""
    zeros = ir.VectorType(value.type, LANE_COUNT)(None)
    return shuffle_lanes(builder, builder.insert_element(zeros, value, _INT32(0)), [0] * LANE_COUNT)


def _add_pair_products(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """Emit total[j] + left[2j] right[2j] + left[2j+1] right[2j+1], in a pattern that LLVM fuses."""
    even_and_odd = range(0, 2 * LANE_COUNT, 2), range(1, 2 * LANE_COUNT, 2)
    if "+sse2" in _CPU_FEATURES:  # One or two instructions on x86.
        products = builder.mul(builder.sext(left, _INT32_PAIRS), builder.sext(right, _INT32_PAIRS))
        terms = (shuffle_lanes(builder, products, lanes) for lanes in even_and_odd)
        return builder.add(total, builder.add(*terms))
    for lanes in even_and_odd:  # One widening multiply-add each on ARM.
        factors = (
            builder.sext(shuffle_lanes(builder, operand, lanes), _INT_VECTOR)
            for operand in (left, right)
        )
        total = builder.add(total, builder.mul(*factors))
    return total


@intrinsic
def multiply_tile(typing: Any, rows: Any, panels: Any, out: Any, row: Any, column: Any) -> Any:
    """Write the TILE_ROWS × TILE_COLUMNS dot products that start at `out[row, column]`.

    `rows` is (n, D) int16 with D even, `panels` is (K / TILE_COLUMNS, D / 2, TILE_COLUMNS, 2)
    int16, and `out` is (n, K) float32. The sums are exact, and accumulate in registers.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        left, right, result = (
            ArrayAccessor(context, builder, signature.args[i], arguments[i]) for i in range(3)
        )
        row, column = arguments[3:]
        add, multiply = builder.add, builder.mul
        row_indices = [add(row, INT64(i)) for i in range(TILE_ROWS)]
        offsets = range(0, TILE_COLUMNS, LANE_COUNT)
        accumulators = [
            [allocate_variable(builder, _INT_VECTOR(None)) for _ in offsets] for _ in row_indices
        ]

        with emit_range_loop(builder, INT64(0), left.row_length, INT64(2)) as (d, _):
            start = add(multiply(column, left.row_length), multiply(d, INT64(TILE_COLUMNS)))
            columns = [
                right.load(add(start, INT64(2 * offset)), _INT16_PAIRS) for offset in offsets
            ]
            for row_index, row_accumulators in zip(row_indices, accumulators, strict=True):
                pair = left.load(add(multiply(row_index, left.row_length), d), _INT32)
                row_pairs = builder.bitcast(broadcast_value(builder, pair), _INT16_PAIRS)
                for column_pairs, accumulator in zip(columns, row_accumulators, strict=True):
                    total = builder.load(accumulator)
                    total = _add_pair_products(builder, total, row_pairs, column_pairs)
                    builder.store(total, accumulator)

        for row_index, row_accumulators in zip(row_indices, accumulators, strict=True):
            start = add(multiply(row_index, result.row_length), column)
            for offset, accumulator in zip(offsets, row_accumulators, strict=True):
                products = builder.sitofp(builder.load(accumulator), FLOAT_VECTOR)
                result.store(add(start, INT64(offset)), products)

    return types.void(rows, panels, out, types.int64, types.int64), generate_code


def _compress_lane_indices(builder: Any, mask: Any) -> Any:
    """Emit a vector that starts with the indices of the lanes that are set in `mask`."""
    if LANE_COUNT == 16:
        function_type = ir.FunctionType(_INT_VECTOR, [_INT_VECTOR, mask.type, _INT_VECTOR])
        name = "llvm.experimental.vector.compress.v16i32"
        compress = declare_function(builder.module, function_type, name)
        lane_indices = _INT_VECTOR(list(range(LANE_COUNT)))
        return builder.call(compress, [lane_indices, mask, _INT_VECTOR(ir.Undefined)])
    # Narrower processors have no compress instruction, but few enough masks for a lookup table.
    permutations = [
        _INT_VECTOR(sorted(range(LANE_COUNT), key=lambda lane: not bits >> lane & 1))
        for bits in range(2**LANE_COUNT)
    ]
    lookup_table = cgutils.global_constant(
        builder,
        builder.module.get_unique_name("lane_permutations"),
        ir.ArrayType(_INT_VECTOR, len(permutations))(permutations),
    )
    mask_bits = builder.zext(builder.bitcast(mask, ir.IntType(LANE_COUNT)), INT64)
    return builder.load(builder.gep(lookup_table, [INT64(0), mask_bits]))


@intrinsic
def find_at_least(typing: Any, values: Any, threshold: Any, indices: Any) -> Any:
    """Write the indices where `values` ≥ `threshold` to the start of `indices`; return their count.

    `values` is float32 and `indices` is int32. They have the same length, a multiple of LANE_COUNT.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = ArrayAccessor(context, builder, signature.args[0], arguments[0])
        target = ArrayAccessor(context, builder, signature.args[2], arguments[2])
        thresholds = broadcast_value(builder, arguments[1])
        count = allocate_variable(builder, INT64(0))
        with emit_range_loop(builder, INT64(0), source.row_length, INT64(LANE_COUNT)) as (start, _):
            mask = builder.fcmp_ordered(">=", source.load(start, FLOAT_VECTOR), thresholds)
            starts = broadcast_value(builder, builder.trunc(start, _INT32))
            selected = builder.add(starts, _compress_lane_indices(builder, mask))
            target.store(builder.load(count), selected)
            mask_bits = builder.zext(builder.bitcast(mask, ir.IntType(LANE_COUNT)), INT64)
            builder.store(builder.add(builder.load(count), builder.ctpop(mask_bits)), count)
        return builder.load(count)

    return types.int64(values, types.float32, indices), generate_code


@intrinsic
def select_maximum(typing: Any, first: Any, second: Any) -> Any:
    """Return the larger of two float32. Unlike `max`, it lets LLVM vectorise a running maximum."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(ir.FloatType(), [ir.FloatType()] * 2)
        maximum = declare_function(builder.module, function_type, "llvm.maxnum.f32")
        return builder.call(maximum, arguments, fastmath=("fast",))

    return types.float32(types.float32, types.float32), generate_code
