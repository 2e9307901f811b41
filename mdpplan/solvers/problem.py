"""What the solvers work on."""

import math
from typing import Any, NamedTuple

import numpy as np

from mdpplan.model.rounding import RowSums
from mdpplan.solvers.graph import Graph
from mdpplan.storage import Array, Rows, Sparse, best_storage
from mdpplan.storage.segments import first_true, lengths_of, magnitude, spans, starts_of

UNIT = 2.0**-53  # the relative error of one rounding


class Problem(NamedTuple):
    """Rewards to maximise and rows to use as they stand. Every state has at least one row.

    A policy lists a row for each state. A chain is a problem with one row per state.
    """

    transitions: Rows
    rewards: Array
    starts: Array  # state s has the rows starts[s]:starts[s + 1]
    endings: Array | None  # each row's chance of ending the episode
    graph: Graph
    discount: Any
    sums: RowSums
    largest_reward: float
    relative_error: float  # how far discount × probability, and a reward, can be from the model's own
    reward_error: float  # what cancellation adds to that for rewards, as an absolute error
    pointwise: bool = False  # whether each value matters at its own size, however small

    @property
    def states(self) -> int:
        return len(self.starts) - 1

    @property
    def exact(self) -> bool:
        return self.transitions.exact

    @property
    def tie(self) -> float:
        """The relative difference below which two Q-values differ by rounding alone."""
        return 0 if self.exact else UNIT * (16 + 4 * math.sqrt(self.sums.width))

    def zeros(self) -> Array:
        return np.zeros(self.states, self.rewards.dtype)

    def exits(self) -> Array:
        """1 − discount × each row's sum. Found by subtracting, a tiny one would be all rounding error."""
        if self.discount < 1 and self.sums.drift > UNIT * (self.sums.width + 2):
            return 1 - self.discount * self.transitions.survey().sums
        endings = np.zeros(len(self.rewards)) if self.endings is None else self.endings
        return endings if self.discount == 1 else (1 - self.discount) + self.discount * endings

    def per_row(self, by_state: Array) -> Array:
        return by_state.repeat(lengths_of(self.starts))

    def best(self, by_row: Array) -> Array:
        """For each row, the greatest of its state's numbers."""
        return self.per_row(np.maximum.reduceat(by_row, self.starts[:-1]))

    def first_best(self, by_row: Array) -> Array:
        """Each state's first row with the greatest number."""
        return first_true(by_row == self.best(by_row), self.starts)

    def with_rows(self, transitions: Rows, rewards: Array, starts: Array, endings: Array | None) -> "Problem":
        return Problem(transitions, rewards, starts, endings, Graph(transitions, starts, endings), *self[5:])

    def paying(self, rewards: Array) -> "Problem":
        return self._replace(rewards=rewards, largest_reward=magnitude(rewards), reward_error=0.0)

    def restricted(self, policy: Array) -> "Problem":
        """The chain of a policy."""
        return self._taking(policy, np.arange(len(policy) + 1, dtype=self.starts.dtype))

    def mixed(self, chances: Array) -> "Problem":
        """The chain of a randomised policy, which has a chance for each row."""
        taken, chances = self.keeping(chances > 0), chances[chances > 0]
        rows, firsts, most = taken.transitions.sparse(), taken.starts[:-1], int(lengths_of(taken.starts).max())
        data = rows.data * chances.repeat(lengths_of(rows.indptr))
        chain = self.with_rows(
            best_storage(Sparse(data, rows.indices, rows.indptr[taken.starts], rows.columns)),
            np.add.reduceat(chances * taken.rewards, firsts),
            np.arange(self.states + 1, dtype=self.starts.dtype),
            None if taken.endings is None else np.add.reduceat(chances * taken.endings, firsts),
        )
        error = self.relative_error + (2 * most + 3) * UNIT
        return chain._replace(
            sums=self.sums._replace(width=self.sums.width * most),
            relative_error=error,
            reward_error=self.reward_error + error * self.largest_reward,
        )

    def keeping(self, wanted: Array) -> "Problem":
        """The problem in which only the rows marked in `wanted` may be taken."""
        return self._taking(wanted.nonzero()[0], starts_of(wanted)[self.starts])

    def within(self, states: Array, values: Array) -> tuple["Problem", Array]:
        """The problem on some states, listed in order, in which leaving them ends the episode and pays `values`.

        Also returns its rows' originals. Rows that pay -inf are left out.
        """
        rows, starts = spans(self.starts[states], self.starts[states + 1] - self.starts[states])
        available = self.rewards[rows] > -np.inf
        rows, starts = rows[available], starts_of(available)[starts]
        links, places = self.graph.links.take(rows), np.zeros(self.states, np.int32)
        places[states] = np.arange(1, len(states) + 1)
        columns = places[links.indices] - 1
        leaving = links.keeping(columns < 0)
        endings = leaving.survey().sums + (0 if self.endings is None else self.endings[rows])
        transitions = best_storage(Sparse(links.data, columns, links.indptr, len(states)).keeping(columns >= 0))
        rewards = leaving.affine(self.rewards[rows], self.discount, values)
        part = self.with_rows(transitions, rewards, starts, endings).paying(rewards)
        return part._replace(sums=self.sums._replace(least=0.0)) if leaving.entries else part, rows

    def renumbered(self, order: Array) -> "Renumbering":
        """The same problem with its states in this order. Passes over memory in its order are several times quicker."""
        rows, starts = spans(self.starts[order], self.starts[order + 1] - self.starts[order])
        places = np.empty(self.states, np.int32)
        places[order] = np.arange(self.states, dtype=np.int32)
        links, endings = self.graph.links.take(rows), None if self.endings is None else self.endings[rows]
        transitions = Sparse(links.data, places[links.indices], links.indptr, self.states)
        problem = self.with_rows(transitions, self.rewards[rows], starts, endings)
        return Renumbering(problem, order, places, rows, self.starts)

    def unscattered(self) -> "Renumbering | None":
        """In the order of its components' search, if it is large and cyclic, and that brings neighbours together."""
        if self.states < 20_000 or self.exact or self.graph.components.sizes.max() < 1000:
            return None
        order, links = self.graph.components.states, self.graph.links
        sample = np.random.default_rng(0).integers(0, links.entries, 1000, links.indptr.dtype)
        sources, targets = self.graph.owners[links.indptr.searchsorted(sample, "right") - 1], links.indices[sample]
        if (far := np.median(abs(sources - targets))) < self.states / 8:
            return None
        places = np.empty_like(order)
        places[order] = np.arange(self.states)
        if np.median(abs(places[sources] - places[targets])) > far / 2:  # as on a random graph, where no order does
            return None
        renumbering = self.renumbered(order)
        in_order = np.arange(self.states, dtype=np.int32)
        renumbering.problem.graph.components = self.graph.components._replace(states=in_order)
        return renumbering

    def reversed(self) -> "Problem":
        """A chain with its transitions turned round. Its values are the visits to each state, from starts that pay."""
        flow = best_storage(self.transitions.sparse().transposed())
        survey = flow.survey()
        sums = RowSums(0.0, float(survey.sums.max()), 0.0, survey.width)
        return self.with_rows(flow, self.rewards, self.starts, 1 - survey.sums)._replace(sums=sums)

    def rounded(self) -> "Problem":
        """An exact problem in floating point."""
        endings = None if self.endings is None else self.endings.astype(float)
        rounded = self.with_rows(best_storage(self.graph.links), self.rewards.astype(float), self.starts, endings)
        return rounded._replace(discount=float(self.discount))

    def _taking(self, rows: Array, starts: Array) -> "Problem":
        endings = None if self.endings is None else self.endings[rows]
        return self.with_rows(self.transitions.take(rows), self.rewards[rows], starts, endings)


class Renumbering(NamedTuple):
    problem: Problem
    order: Array  # each state's original
    places: Array  # each original state's number here
    rows: Array  # each row's original
    original_starts: Array

    def policy(self, original: Array) -> Array:
        starts = self.problem.starts
        return (starts[:-1] + (original - self.original_starts[:-1])[self.order]).astype(starts.dtype)

    def original_policy(self, policy: Array) -> Array:
        return self.rows[policy][self.places]
