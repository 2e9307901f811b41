"""A problem with each end component merged into one state that may stop.

At discount 1, a loop that can be kept up for ever gives Bellman's equation many solutions. Merged, it has one.
"""

from typing import NamedTuple

import numpy as np

from mdpplan.solvers.graph import ending_rows
from mdpplan.solvers.problem import Problem, magnitude
from mdpplan.storage import Array, Sparse, best_storage
from mdpplan.storage.segments import owners_of, starts_of

STOP = -1


class Quotient(NamedTuple):
    problem: Problem
    components: Array  # each original state's state here
    inside: Array  # which original rows stay within a component, and so have no row here
    origins: Array  # each row's original, or STOP

    def members(self) -> Array:
        """One original state for each state here: the first."""
        return np.unique(self.components, return_index=True)[1]

    def original_rows(self, rows: Array) -> Array:
        """Carry a mask of rows back to the original, where moving inside a component is free."""
        original = self.inside.copy()
        original[self.origins[rows & (self.origins != STOP)]] = True
        return original

    def merged_rows(self, original: Array) -> Array:
        """Carry a mask of rows here from the original."""
        return original[self.origins] & (self.origins != STOP)

    def without_stops(self) -> "Quotient":
        """For when every component is known to have a way out."""
        real = self.origins != STOP
        return self if real.all() else self._replace(problem=self.problem.keeping(real), origins=self.origins[real])

    def stopping(self, rows: Array) -> Array:
        """The original states whose row for stopping is in the mask."""
        stops = np.zeros(self.problem.states, bool)
        stops[owners_of(self.problem.starts)[rows & (self.origins == STOP)]] = True
        return stops[self.components]


def merge(
    problem: Problem, components: Array, inside: Array, stop_rewards: Array | None = None, all_stop: bool = False
) -> Quotient:
    """Drop the `inside` rows, and give each component that had some a last row that pays its stop reward, or 0."""
    if not inside.any() and not all_stop:
        return Quotient(problem, np.arange(problem.states), inside, np.arange(len(inside)))
    owners, kept, count = components[owners_of(problem.starts)], np.flatnonzero(~inside), int(components.max()) + 1
    looping = np.arange(count) if all_stop else np.unique(owners[inside])
    stop_rewards = problem.zeros() if stop_rewards is None else stop_rewards
    owners = np.concatenate([owners[kept], looping])
    order = owners.argsort(kind="stable")
    origins = np.concatenate([kept, np.full(len(looping), STOP)])[order]
    stops = origins == STOP

    rows = problem.transitions.sparse().take(origins[~stops])
    indptr = rows.indptr[starts_of(~stops)]
    rewards = np.concatenate([problem.rewards[kept], stop_rewards[looping]])[order]
    merged = problem._replace(
        transitions=best_storage(Sparse(rows.data, components[rows.indices], indptr, count)),
        rewards=rewards,
        starts=starts_of(np.bincount(owners, minlength=count)),
        ending=stops | ending_rows(problem)[origins],
        sums=problem.sums._replace(least=0.0),
        largest_reward=magnitude(rewards),
    )
    return Quotient(merged, components, inside, origins)
