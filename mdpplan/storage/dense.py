"""Rows held in a two-dimensional array."""

import numpy as np

from mdpplan.storage.rows import BaseRows, Survey
from mdpplan.storage.segments import Array
from mdpplan.storage.sparse import Sparse


class Dense(BaseRows):
    """Row i is `matrix[order[i]]`, so an array that is grouped by action is used where it lies."""

    cost = 0.3

    def __init__(self, matrix: Array, order: Array | None = None) -> None:
        self.matrix = matrix
        self.order = order
        self.count = len(matrix if order is None else order)
        self.columns = matrix.shape[1]
        self.entries = self.count * self.columns
        self.dtype, self.exact = matrix.dtype, matrix.dtype.hasobject

    def times(self, values: Array) -> Array:
        if self.order is None:
            return self.matrix.dot(values)
        few = 2 * self.count <= len(self.matrix)
        return self.dense().dot(values) if few else self.matrix.dot(values)[self.order]

    def take(self, rows: Array) -> "Dense":
        order = rows if self.order is None else self.order[rows]
        if 2 * len(rows) > len(self.matrix) or self.accelerated(0):
            return Dense(self.matrix, order)
        return Dense(self.matrix[order])  # a plain product would gather these rows each time

    def dense(self) -> Array:
        return self._ordered(self.matrix)

    def sparse(self) -> Sparse:
        return Sparse.of_array(self.dense())

    def divided(self, divisors: Array) -> "Dense":
        return Dense(self.dense() / divisors[:, None])

    def _survey(self) -> Survey:
        least, width = self.matrix.min(), self.columns
        if least <= 0 and width > 16:
            width = int(np.count_nonzero(self.matrix, axis=1).max())
        return Survey(self.times(np.ones(self.columns, self.dtype)), bool(least < 0), width)

    def _layout(self) -> tuple[Array, None, Array, Array]:
        begins = self._ordered(np.arange(len(self.matrix))) * self.columns
        return self.matrix.ravel(), None, begins, begins + self.columns

    def _ordered(self, by_row: Array) -> Array:
        return by_row if self.order is None else by_row[self.order]
