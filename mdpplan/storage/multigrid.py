"""A rough inverse of I − discount × P, by aggregation multigrid (after Notay, 2010). It needs Numba.

Sweeps quickly remove errors that differ between neighbouring states. What they leave is smooth, so it can be found on
a smaller chain in which strongly linked states are merged, and so on down. The work is linear in the entries.
"""

import numpy as np
from numpy import uint64

from mdpplan.storage.kernels import dot, kernel
from mdpplan.storage.segments import Array, index_type
from mdpplan.storage.sparse import Sparse

COARSEST = 64  # states; this few are solved by a dense inverse

# The matrix `diagonal − links`, as (diagonal, data, indices, indptr). Links are positive and off the diagonal.
Level = tuple[Array, Array, Array, Array]


class Multigrid:
    """`order` lists the states as sweeps should meet them; either direction will do."""

    def __init__(self, rows: Sparse, discount: float, order: Array) -> None:
        kind = np.dtype(index_type(rows.entries + rows.count)).str.replace("i", "u")
        level = np.ones(rows.count), discount * rows.data, rows.indices.astype(kind), rows.indptr.astype(kind)
        self.order = order
        self.places = np.empty(rows.count, kind)
        self.places[order] = np.arange(rows.count)
        self.levels: list[Level] = [_merged(level, self.places, rows.count)]
        self.groups: list[Array] = []
        while (size := len(self.levels[-1][0])) > COARSEST:
            level, groups = self.levels[-1], np.arange(size, dtype=kind)
            for _ in range(2):
                pairs = np.empty(len(level[0]), kind)
                level, groups = _merged(level, pairs, _pair_up(*level[1:], pairs)), pairs[groups]
            self.levels.append(level)
            self.groups.append(groups)
        diagonal, data, indices, indptr = self.levels[-1]
        self.inverse = np.linalg.pinv(np.diag(diagonal) - Sparse(data, indices, indptr, len(diagonal)).dense())

    def __call__(self, residual: Array) -> Array:
        return self._cycle(0, residual[self.order]).take(self.places)

    def _cycle(self, depth: int, wanted: Array) -> Array:
        if depth == len(self.groups):
            return self.inverse @ wanted
        level, groups = self.levels[depth], self.groups[depth]
        found, left_over = np.zeros(len(wanted)), np.zeros(len(self.levels[depth + 1][0]))
        _descend(*level, groups, wanted, found, left_over)
        _ascend(*level, groups, wanted, found, self._cycle(depth + 1, left_over))
        return found


def _merged(level: Level, groups: Array, count: int) -> Level:
    merged = np.zeros(count), np.empty_like(level[1]), np.empty_like(level[2]), np.zeros(count + 1, groups.dtype)
    _merge(*level, groups, *merged)
    diagonal, data, indices, indptr = merged
    return diagonal, data[: indptr[-1]], indices[: indptr[-1]], indptr


@kernel
def _pair_up(data: Array, indices: Array, indptr: Array, groups: Array) -> int:
    """Pair each state with a free one that it strongly leads to, else add it to its likeliest successor's group.

    Sweeps solve a state that leads nowhere, so those all share group 0.
    """
    free = len(groups) + 1
    groups[:] = free
    count = 1
    for state in range(len(groups)):
        if groups[state] != free:
            continue
        strongest, strongest_free, likeliest, partner = 0.0, 0.0, state, state
        for entry in range(uint64(indptr[state]), uint64(indptr[state + 1])):
            if data[entry] > strongest:
                strongest, likeliest = data[entry], np.int64(indices[entry])
            if data[entry] > strongest_free and groups[indices[entry]] == free:
                strongest_free, partner = data[entry], np.int64(indices[entry])
        if strongest == 0:
            groups[state] = 0
        elif 4 * strongest_free >= strongest:
            groups[state] = groups[partner] = count
            count += 1
        else:
            groups[state] = groups[likeliest]
    return count


@kernel
def _merge(
    diagonal: Array, data: Array, indices: Array, indptr: Array, groups: Array,
    to_diagonal: Array, to_data: Array, to_indices: Array, to_indptr: Array,
) -> None:  # fmt: skip
    """Add up the rows, and the columns, of each group."""
    first_member, next_member = np.full(len(to_diagonal), -1), np.empty(len(groups), np.int64)
    for state in range(len(groups)):
        next_member[state], first_member[groups[state]] = first_member[groups[state]], state
    slots, filled = np.full(len(to_diagonal), -1), 0
    for group in range(len(to_diagonal)):
        state, begin = first_member[group], filled
        total = 1.0 if state < 0 else 0.0
        while state >= 0:
            total += diagonal[state]
            for entry in range(uint64(indptr[state]), uint64(indptr[state + 1])):
                target = groups[indices[entry]]
                if target == group:
                    total -= data[entry]
                elif slots[target] >= begin:
                    to_data[slots[target]] += data[entry]
                else:
                    to_data[filled], to_indices[filled], slots[target] = data[entry], target, filled
                    filled += 1
            state = next_member[state]
        to_diagonal[group], to_indptr[group + 1] = max(total, 1e-16), filled


@kernel
def _descend(
    diagonal: Array, data: Array, indices: Array, indptr: Array, groups: Array,
    wanted: Array, found: Array, left_over: Array,
) -> None:  # fmt: skip
    """A forward Gauss-Seidel sweep, and each group's sum of the residual that it leaves."""
    for state in range(uint64(len(found))):
        linked = dot(data, indices, indptr[state], indptr[state + uint64(1)], found)
        found[state] = (wanted[state] + linked) / diagonal[state]
    for state in range(uint64(len(found))):
        linked = dot(data, indices, indptr[state], indptr[state + uint64(1)], found)
        left_over[groups[state]] += wanted[state] + linked - diagonal[state] * found[state]


@kernel
def _ascend(
    diagonal: Array, data: Array, indices: Array, indptr: Array, groups: Array,
    wanted: Array, found: Array, correction: Array,
) -> None:  # fmt: skip
    """Each group's correction, and a backward sweep."""
    for state in range(uint64(len(found))):
        found[state] += correction[groups[state]]
    for back in range(len(found)):
        state = uint64(len(found) - 1 - back)
        linked = dot(data, indices, indptr[state], indptr[state + uint64(1)], found)
        found[state] = (wanted[state] + linked) / diagonal[state]
