"""A problem with sets of states merged, each into one state that may have a row for stopping.

At discount 1, a loop that can be kept up for ever gives Bellman's equation many solutions. Merged, it has one.
"""

from typing import NamedTuple

import numpy as np

from mdpplan.solvers.graph.end_components import end_components
from mdpplan.solvers.problem import Problem
from mdpplan.storage import Array, Sparse, best_storage
from mdpplan.storage.segments import magnitude, owners_of, reduce_each, starts_of

STOP = -1


class Quotient(NamedTuple):
    problem: Problem
    components: Array  # each original state's state here
    inside: Array  # the original rows that have no row here; in an end component, those that stay within it
    origins: Array  # each row's original, or STOP
    changed: bool = True

    @classmethod
    def unchanged(cls, problem: Problem) -> "Quotient":
        rows = np.arange(len(problem.rewards), dtype=problem.starts.dtype)
        return cls(problem, np.arange(problem.states, dtype=np.int32), np.zeros(len(rows), bool), rows, False)

    def merged_values(self, values: Array) -> Array:
        """Carry values here from the original: each component's first state's."""
        if not self.changed:
            return values
        merged = self.problem.zeros()
        merged[self.components[::-1]] = values[::-1]
        return merged

    def original_values(self, values: Array) -> Array:
        return values[self.components] if self.changed else values

    def least_sizes(self, sizes: "Array | float") -> "Array | float":
        """For each state here, the least size of those merged into it, as they all share its error."""
        if isinstance(sizes, float) or not self.changed:
            return sizes
        least = np.full(self.problem.states, np.inf)
        np.minimum.at(least, self.components, sizes)
        return least

    def merged_rows(self, original: Array) -> Array:
        """Carry a set of rows here from the original."""
        return original[self.origins] & (self.origins != STOP) if self.changed else original

    def original_rows(self, rows: Array) -> Array:
        """Carry a set of rows back to the original, where moving inside a component is free."""
        if not self.changed:
            return rows
        original = self.inside.copy()
        original[self.origins[rows & (self.origins != STOP)]] = True
        return original

    def without_stops(self) -> "Quotient":
        """For when every component is known to have a way out."""
        real = self.origins != STOP
        return self if real.all() else self._replace(problem=self.problem.keeping(real), origins=self.origins[real])

    def stopping(self, rows: Array) -> Array:
        """The original states whose row for stopping is in the set."""
        return self.problem.graph.having(rows & (self.origins == STOP))[self.components]


def merge_loops(problem: Problem, components: Array, inside: Array, may_stop: bool = True) -> Quotient:
    """Merge end components, and let each stop at no reward."""
    if not inside.any():
        return Quotient.unchanged(problem)
    looping = np.flatnonzero(np.bincount(components[problem.graph.owners[inside]]))[: None if may_stop else 0]
    return merge(problem, components, inside, looping, np.zeros(len(looping), problem.rewards.dtype))


def merge_plateaus(problem: Problem, free: Array, values: Array, levels: Array) -> Quotient:
    """Merge the states that `free` rows link both ways, by moves that change the value by no more than their `levels`.

    The result has no end component of free rows, since those are merged too.
    """
    if not free.any():
        return Quotient.unchanged(problem)
    graph = problem.graph
    rows, targets = owners_of(graph.links.indptr), graph.links.indices
    sources = graph.owners[rows]

    def merged_by(labels: Array) -> Quotient:
        stays = reduce_each(np.logical_and, labels[targets] == labels[sources], graph.links.indptr)
        return merge_loops(problem, labels, free & stays & ~graph.ending, may_stop=False)

    is_level = abs(values[targets] - values[sources]) <= levels[sources]
    first = merged_by(graph.components_along(free[rows] & is_level).labels())
    loops, looping = end_components(first.problem.graph, first.merged_rows(free))
    return merged_by(loops[first.components]) if looping.any() else first


def merge(problem: Problem, components: Array, inside: Array, stopping: Array, stop_rewards: Array) -> Quotient:
    """Drop the `inside` rows, and give each of the `stopping` components a last row that pays and ends the episode."""
    kept = np.flatnonzero(~inside).astype(problem.starts.dtype)
    count = int(max(components.max(), stopping.max(initial=0))) + 1
    owners = np.concatenate([components[problem.graph.owners[kept]], stopping], dtype=np.int32)
    order = slice(None) if (owners[1:] >= owners[:-1]).all() else owners.argsort(kind="stable")

    def joined(of_kept: Array, of_stops: Array) -> Array:
        return np.concatenate([of_kept, of_stops.astype(of_kept.dtype)])[order]

    origins = joined(kept, np.full(len(stopping), STOP))
    rewards = joined(problem.rewards[kept], stop_rewards)
    endings = np.zeros(len(kept), rewards.dtype) if problem.endings is None else problem.endings[kept]
    real = origins != STOP
    rows = problem.graph.rows.take(origins[real])
    transitions = best_storage(Sparse(rows.data, components[rows.indices], rows.indptr[starts_of(real)], count))
    starts = starts_of(np.bincount(owners, minlength=count))
    merged = problem.with_rows(transitions, rewards, starts, joined(endings, np.ones(len(stopping), int)))
    merged = merged._replace(sums=problem.sums._replace(least=0.0), largest_reward=magnitude(rewards))
    return Quotient(merged, components, inside, origins)


class Known(NamedTuple):
    """The states whose values the graph alone tells. Those are 0, infinite, or one other number."""

    states: Array
    values: Array  # for every state, though only theirs count
    policy: Array  # likewise
    usable: Array  # the rows that may be taken: in these states, the optimal ones
    finishing: bool = False  # whether `policy` is sure to lead from the other states to these
    loopless: bool = False  # whether every policy is

    def cut(self, problem: Problem) -> Quotient:
        """The problem that is left, with two last states for these: those worth that number, and the rest."""
        paying = self.states & (self.values != 0) & (abs(self.values) < np.inf)
        unknown = np.cumsum(~self.states, dtype=np.int32)
        components = np.where(self.states, unknown[-1] + ~paying, unknown - 1).astype(np.int32)
        stop_rewards = np.array([self.values[paying.argmax()] if paying.any() else 0, 0], problem.rewards.dtype)
        dropped = problem.per_row(self.states) | ~self.usable
        return merge(problem, components, dropped, unknown[-1] + np.arange(2), stop_rewards)
