"""A table filled by entries with wildcards, in which the last entry to cover a cell wins.

Wildcards are never expanded just to be looked up, so `R: * : * : * 0` costs nothing however many states there are.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mdpplan import limits
from mdpplan.errors import MdpError
from mdpplan.storage import Array

ANY = None
BLOCK = 1 << 18  # cells that are looked up at a time


class Cells(NamedTuple):
    places: list[Array]  # along each axis
    values: Array
    lines: Array
    half_units: Callable[[], Array]


class Overrides:
    def __init__(self, shape: list[int], exact: bool) -> None:
        if math.prod(shape) >= 2**63:
            raise MdpError("too many states, actions and observations together")
        self.shape, self.added = shape, 0
        self.strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        # Grouped by which axes they name, entries are (cell, serial number, value, line, half unit).
        self.kinds = int, int, object if exact else float, np.int32, float
        self.singles: defaultdict[tuple[bool, ...], list[tuple[Any, ...]]] = defaultdict(list)
        self.batches: defaultdict[tuple[bool, ...], list[Sequence[Array]]] = defaultdict(list)

    def put(self, place: list[Any], value: Any, line: int, half_unit: float = 0.0) -> None:
        self.added += 1
        self.singles[_named(place)].append((self._cell(place), self.added, value, line, half_unit))

    def put_all(self, places: list[Any], values: Array, lines: Any, half_units: Any = 0.0) -> None:
        self.added += len(values)
        limits.IMPLIED_ENTRIES.check(self.added)
        self.batches[_named(places)].append(
            np.broadcast_arrays(self._cell(places), self.added, values, lines, half_units)
        )

    def depends_on(self, axis: int) -> bool:
        return any(named[axis] for named in [*self.singles, *self.batches])

    def at(self, places: list[Array]) -> Array:
        """The value of each of these cells."""
        winners, values, _, _ = self._winners(places)
        return values[winners]

    def nonzero(self) -> Cells:
        """Every cell that is not 0, in order."""
        places = self._candidates()
        winners, values, lines, half_units = self._winners(places)
        kept = (values != 0)[winners]
        places, winners = [axis[kept] for axis in places], winners[kept]
        return Cells(places, values[winners], lines[winners], lambda: half_units[winners])

    def _winners(self, places: list[Array]) -> list[Array]:
        """Which entry sets each of these cells, and each entry's value, line and half unit. Entry 0 stands for none."""
        groups = self._groups()
        serials, *details = (
            np.concatenate([np.zeros(1, self.kinds[column]), *(group[column] for group in groups.values())])
            for column in range(1, 5)
        )
        winners = np.zeros(len(places[0]), np.int32)
        for first in range(0, len(winners), BLOCK):
            block = [axis[first : first + BLOCK].astype(int) for axis in places]
            found, offset = winners[first : first + BLOCK], 1
            for named, (cells, own_serials, *_) in groups.items():
                wanted = self._cell([axis if used else ANY for axis, used in zip(block, named)]) + 0 * block[0]
                last = cells.searchsorted(wanted, "right") - 1
                wins = (cells[last] == wanted) & (own_serials[last] > serials[found])
                found[wins] = offset + last[wins]
                offset += len(cells)
        return [winners, *details]

    def _candidates(self) -> list[Array]:
        """The places, in order, that some entry sets to other than 0. A later one may set them back."""
        candidates, total = [np.zeros(0, int)], 0
        for named, (cells, _, values, _, _) in self._groups().items():
            cells = np.unique(cells[values != 0])
            total += len(cells) * math.prod(size for size, used in zip(self.shape, named) if not used)
            limits.IMPLIED_ENTRIES.check(total)
            for size, stride, used in zip(self.shape, self.strides, named):
                cells = cells if used else (cells[:, None] + stride * np.arange(size)).ravel()
            candidates.append(cells)
        cells = np.concatenate(candidates)
        del candidates
        cells.sort()
        cells = cells[np.diff(cells, prepend=-1) > 0]
        return [(cells // stride % size).astype(np.int32) for size, stride in zip(self.shape, self.strides)]

    def _cell(self, place: list[Any]) -> Any:
        return sum(index * stride for index, stride in zip(place, self.strides) if index is not ANY)

    def _groups(self) -> dict[tuple[bool, ...], list[Array]]:
        """Each group's entries as columns, by cell and then in the file's order."""
        groups, kinds = {}, self.kinds
        for named in dict.fromkeys([*self.singles, *self.batches]):
            singles = [list(zip(*self.singles[named]))] if named in self.singles else []
            parts = zip(*singles, *self.batches.get(named, ()))
            columns = [np.concatenate([np.array(part, kind) for part in column]) for column, kind in zip(parts, kinds)]
            if len(columns[0]):
                order = np.lexsort((columns[1], columns[0]))
                groups[named] = [column[order] for column in columns]
        return groups


def _named(place: list[Any]) -> tuple[bool, ...]:
    return tuple(index is not ANY for index in place)
