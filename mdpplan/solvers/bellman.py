"""The Bellman backup, under every method and every certificate."""

from typing import NamedTuple

import numpy as np

from mdpplan.solvers.problem import UNIT, Problem, magnitude
from mdpplan.storage import Array, compiled
from mdpplan.storage.rows import frozen
from mdpplan.storage.segments import first_true

LONG_ROW = 48  # entries; skipping shorter rows costs more, in mispredicted branches, than it saves


class Backup(NamedTuple):
    values: Array
    policy: Array  # each state's first row among those that tie for best
    regret: float = 0.0  # the most that taking the first, and not the very best, gives away
    margin: float = 0.0  # no earlier row than the policy's is nearer to the best than this, if known


class Memory:
    """Lets a series of backups skip the rows that were too far behind to have caught up (Hastings and van Nunen)."""

    problem: Problem | None = None
    values: Array
    hopes: Array  # no row's Q-value for `values` is above this; a backup updates it in place

    def moved_to(self, problem: Problem, values: Array) -> tuple[Array, float]:
        """The hopes, and the most that any Q-value has risen since they held."""
        if self.problem is not problem:
            self.problem, self.values, self.hopes = problem, problem.zeros(), problem.rewards.copy()
        change, sums = float((values - self.values).max()), problem.sums
        size, self.values = max(magnitude(values), magnitude(self.values)), values.copy()
        rounding = 4 * (problem.blur + UNIT * sums.width) * size + _widest_tie(problem, size)
        return self.hopes, problem.discount * max(change * sums.greatest, change * sums.least) + rounding


def action_values(problem: Problem, values: Array) -> Array:
    """Each row's reward plus the discounted value of where it leads. For a policy's rows, that is one sweep."""
    return problem.transitions.affine(problem.rewards, problem.discount, values)


def bellman_backup(
    problem: Problem, values: Array, slack: float = 0, choose: bool = True, memory: Memory | None = None
) -> Backup:
    """The best value of each state given the `values` that follow, and the row that attains it.

    Rows tie if they differ by rounding alone, or by `slack` more. Without `choose`, ignore the policy.
    A `memory` of the last backup changes nothing but the time taken.
    """
    if problem.transitions.accelerated():
        return _compiled_backup(problem, values, slack, memory or Memory())
    q_values = problem.rewards + problem.discount * problem.transitions.times(values)
    best = np.maximum.reduceat(q_values, problem.starts[:-1])
    if not choose:
        return Backup(best, problem.starts[:-1])
    gaps = problem.per_row(best) - q_values
    policy = first_true(gaps <= _widest_tie(problem, magnitude(values)) + slack, problem.starts)
    if not np.count_nonzero(gaps[policy]):
        return Backup(best, policy)
    policy = first_true(tied_rows(problem, values, q_values, slack), problem.starts)
    return Backup(best, policy, float(gaps[policy].max()))


def tied_rows(problem: Problem, values: Array, q_values: Array, slack: float = 0) -> Array:
    """Which rows are as good as their state's best. Rounding is judged at the size of the terms that were added."""
    gaps = problem.best(q_values) - q_values
    if problem.exact:
        return gaps == 0
    sizes = term_sizes(problem, values)
    best_sizes = problem.per_row(sizes[problem.first_best(q_values)])
    return gaps <= problem.tie * np.maximum(sizes, best_sizes) + slack


def term_sizes(problem: Problem, values: Array) -> Array:
    """What each row's Q-value would be if nothing cancelled."""
    return problem.transitions.affine(abs(problem.rewards), problem.discount, abs(values))


def _widest_tie(problem: Problem, largest_value: float) -> float:
    return problem.tie * (problem.largest_reward + 2 * largest_value)


def _compiled_backup(problem: Problem, values: Array, slack: float, memory: Memory) -> Backup:
    rows, kernels = problem.transitions, compiled.kernels()
    largest = magnitude(values)
    window = _widest_tie(problem, largest) + slack
    hopes, rise = memory.moved_to(problem, values) if rows.entries > LONG_ROW * rows.count else (np.empty(0), 0.0)
    data, indices, begins, ends = rows.layout
    ends = ends if largest else begins  # zero values, the usual start, need no entries at all
    best, policy = np.empty(problem.states), np.empty(problem.states, problem.starts.dtype)
    parts = compiled.in_parallel(
        kernels.backup, problem.states, rows.entries, data, indices, begins, ends,
        frozen(problem.rewards), frozen(problem.starts, unsigned=True), float(problem.discount), frozen(values),
        hopes, rise, window, problem.tie, float(slack), best, policy,
    )  # fmt: skip
    return Backup(best, policy, max(regret for regret, _ in parts), min(margin for _, margin in parts))
