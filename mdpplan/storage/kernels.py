"""The compiled forms of the storage primitives. Importing this module loads Numba; see `compiled`.

A kernel works on the slice `first:last` of its rows or states. Rows come as `Rows.layout`: for dense ones `indices`
is None, and Numba compiles the other branch away.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import inf

from mdpplan.storage.compiled import Function, jit
from mdpplan.storage.segments import Array

uint64: Any = np.uint64  # an unsigned index needs no test for being negative
int64: Any = np.int64
AHEAD = 12  # rows between asking for memory and using it


def kernel(function: Function) -> Function:
    return jit(function, reorder_sums=True)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(context: Any, array: Any, index: Any) -> Any:
    """Ask for `array[index]` to be brought into the cache. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], signature.args[1], types.intp)
        address, number = builder.bitcast(builder.gep(start, [offset]), ir.IntType(8).as_pointer()), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), [address, *map(number, (0, 3, 1))]
        )

    return types.void(array, index), emit


@kernel
def request(data: Array, indices: Array | None, begin: int, end: int) -> None:
    """Rows that are not read in order would each wait for memory, unless they are asked for ahead."""
    prefetch(data, begin)
    prefetch(data, (begin + end) >> 1)
    prefetch(data, end)
    if indices is not None:
        prefetch(indices, begin)
        prefetch(indices, end)


@kernel
def dot(data: Array, indices: Array | None, begin: int, end: int, values: Array) -> float:
    total = 0.0
    if indices is None:
        for column in range(uint64(end - begin)):
            total += data[begin + column] * values[column]
    else:
        for entry in range(uint64(begin), uint64(end)):
            total += data[entry] * values[indices[entry]]
    return total


@kernel
def survey(
    first: int, last: int, data: Array, indices: Array | None, begins: Array, ends: Array, sums: Array
) -> tuple[bool, int]:
    negatives, width = 0, 0
    for row in range(uint64(first), uint64(last)):
        begin, end = uint64(begins[row]), uint64(ends[row])
        total, not_positive = 0.0, 0
        for entry in range(begin, end):
            total += data[entry]
            not_positive += data[entry] <= 0
        for entry in range(begin, end if not_positive else begin):
            negatives += data[entry] < 0
        sums[row] = total
        width = max(width, int64(end - begin) - not_positive)
    return negatives > 0, width


@kernel
def gather(
    first: int, last: int, data: Array, indices: Array, begins: Array, indptr: Array, to_data: Array, to_indices: Array
) -> None:
    for row in range(uint64(first), uint64(last)):
        later = min(row + uint64(AHEAD), uint64(last - 1))
        request(data, indices, begins[later], begins[later] + indptr[later + uint64(1)] - indptr[later])
        source, target = uint64(begins[row]), uint64(indptr[row])
        for offset in range(uint64(indptr[row + uint64(1)] - indptr[row])):
            to_data[target + offset] = data[source + offset]
            to_indices[target + offset] = indices[source + offset]


@kernel
def affine(
    first: int, last: int, data: Array, indices: Array | None, begins: Array, ends: Array,
    offsets: Array, factor: float, values: Array, result: Array,
) -> None:  # fmt: skip
    for row in range(uint64(first), uint64(last)):
        result[row] = offsets[row] + factor * dot(data, indices, begins[row], ends[row], values)


@kernel
def size(data: Array, indices: Array | None, begin: int, end: int, values: Array) -> float:
    total = 0.0
    for entry in range(uint64(begin), uint64(end)):
        total += data[entry] * abs(values[entry - uint64(begin) if indices is None else uint64(indices[entry])])
    return total


@kernel
def backup(
    first: int, last: int, data: Array, indices: Array | None, begins: Array, ends: Array,
    rewards: Array, starts: Array, discount: float, values: Array,
    hopes: Array, rise: float, window: float, tie: float, slack: float, best_values: Array, policy: Array,
) -> tuple[float, float]:  # fmt: skip
    """See `bellman_backup`, and `Memory` for `hopes` and `rise`. No tie is wider than `window`.

    Returns the regret and the margin.
    """
    regret, margin = 0.0, inf
    for state in range(uint64(first), uint64(last)):
        lowest, beyond = uint64(starts[state]), uint64(starts[state + uint64(1)])
        best, best_before, chosen = -inf, -inf, lowest
        if not len(hopes):
            for row in range(lowest, beyond):
                q_value = rewards[row] + discount * dot(data, indices, begins[row], ends[row], values)
                if q_value > best:
                    best, best_before, chosen = q_value, best, row
        else:
            favourite, top = lowest, hopes[lowest]
            for row in range(lowest, beyond):
                if hopes[row] > top:
                    favourite, top = row, hopes[row]
            to_beat = rewards[favourite] + discount * dot(data, indices, begins[favourite], ends[favourite], values)
            for row in range(lowest, beyond):
                q_value = hopes[row] + rise
                if row == favourite:
                    q_value = to_beat
                elif not q_value < to_beat - window:
                    q_value = rewards[row] + discount * dot(data, indices, begins[row], ends[row], values)
                hopes[row] = q_value
                if q_value > best:
                    best, best_before, chosen = q_value, best, row
        margin = min(margin, best - best_before)
        if best - best_before <= window:
            for row in range(lowest, chosen):
                gap = best - (rewards[row] + discount * dot(data, indices, begins[row], ends[row], values))
                scale = abs(best)  # the terms are at least this large, which mostly settles it
                if tie * scale + slack < gap <= window:
                    for each in row, chosen:
                        future = discount * size(data, indices, begins[each], ends[each], values)
                        scale = max(scale, abs(rewards[each]) + future)
                if gap <= tie * scale + slack:
                    chosen, regret = row, max(regret, gap)
                    break
        best_values[state], policy[state] = best, chosen
    return regret, margin


@kernel
def ordered_sweep(
    data: Array, indices: Array, begins: Array, ends: Array,
    rewards: Array, starts: Array, discount: float, order: Array, values: Array,
) -> None:  # fmt: skip
    """Back up the states one by one, in place. A row that can stay put is solved for its own state's value."""
    for position in range(len(order)):
        state, soon = uint64(order[position]), starts[order[min(position + AHEAD // 2, len(order) - 1)]]
        later = starts[order[min(position + AHEAD, len(order) - 1)]]
        prefetch(begins, later)
        prefetch(rewards, later)
        request(data, indices, begins[soon], begins[soon] + 15)
        best = -inf
        for row in range(uint64(starts[state]), uint64(starts[state + uint64(1)])):
            elsewhere, staying = 0.0, 0.0
            for entry in range(uint64(begins[row]), uint64(ends[row])):
                stays = indices[entry] == state
                staying += data[entry] * stays
                elsewhere += data[entry] * values[indices[entry]] * (not stays)
            if discount * staying < 1:
                best = max(best, (rewards[row] + discount * elsewhere) / (1 - discount * staying))
        if best > -inf:
            values[state] = best
