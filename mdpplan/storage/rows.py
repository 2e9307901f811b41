"""What every storage of transition rows can do."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mdpplan.storage import compiled
from mdpplan.storage.segments import Array

if TYPE_CHECKING:
    from mdpplan.storage.sparse import Sparse

__all__ = ["Array", "Rows", "Survey", "frozen"]


class Survey(NamedTuple):
    """What one pass over the rows tells."""

    sums: Array
    has_negative: bool
    width: int  # the most non-zero terms that one row adds up


class Rows(ABC):
    """A matrix with a row per state-action pair and a column per next state. It is never changed."""

    count: int
    columns: int
    entries: int
    dtype: np.dtype[Any]
    cost = 1.0  # the work of one entry in a plain product

    @property
    def exact(self) -> bool:
        return self.dtype.kind == "O"

    @abstractmethod
    def times(self, values: Array) -> Array:
        """The product with a vector, in NumPy or SciPy."""

    @abstractmethod
    def take(self, rows: Array) -> "Rows":
        """The chosen rows, in the given order."""

    @abstractmethod
    def dense(self) -> Array:
        """The rows as a two-dimensional array, not to be written to."""

    @abstractmethod
    def sparse(self) -> "Sparse": ...

    @abstractmethod
    def divided(self, divisors: Array) -> "Rows":
        """Each row divided by its own number."""

    @abstractmethod
    def _survey(self) -> Survey: ...

    @abstractmethod
    def _layout(self) -> tuple[Array, Array | None, Array, Array]:
        """The entries, their columns (None if dense), and where each row begins and ends among them."""

    @cached_property
    def layout(self) -> tuple[Array | None, ...]:
        """The rows as the kernels take them."""
        return tuple(None if part is None else frozen(part, unsigned=True) for part in self._layout())

    def accelerated(self, passes: float = 1) -> bool:
        """Whether to make this many passes over the rows in compiled code."""
        work = self.entries * self.cost + 4 * self.count
        return work >= compiled.smallest and self.dtype == float and compiled.repaid(passes * work)

    def survey(self) -> Survey:
        if not self.accelerated(2):
            return self._survey()
        sums = np.empty(self.count)
        parts = compiled.in_parallel(compiled.kernels().survey, self.count, self.entries, *self.layout, sums)
        return Survey(sums, any(negative for negative, _ in parts), max(width for _, width in parts))

    def affine(self, offsets: Array, factor: Any, values: Array) -> Array:
        """`offsets + factor * (rows @ values)`."""
        if not self.accelerated():
            return offsets + factor * self.times(values)
        result = np.empty(self.count)
        arguments = *self.layout, frozen(offsets), float(factor), frozen(values), result
        compiled.in_parallel(compiled.kernels().affine, self.count, self.entries, *arguments)
        return result


def frozen(array: Array, unsigned: bool = False) -> Array:
    """A contiguous, read-only view, so that each kernel is compiled for one kind of array.

    Unsigned indexes spare compiled code the test for negative ones.
    """
    kind = f"u{array.itemsize}" if unsigned and array.dtype.kind == "i" else array.dtype
    view = np.ascontiguousarray(array).view(kind)
    view.flags.writeable = False
    return view
