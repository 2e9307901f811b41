"""The Bellman backup, under every method and every certificate."""

from typing import NamedTuple

import numpy as np

from mdpplan.solvers.problem import Problem, magnitude
from mdpplan.storage import Array, compiled
from mdpplan.storage.rows import frozen
from mdpplan.storage.segments import first_true

LONG_ROW = 48  # entries; skipping shorter rows costs more, in mispredicted branches, than it saves


class Backup(NamedTuple):
    values: Array
    policy: Array  # each state's first row among those that tie for best
    regret: float = 0.0  # the most that taking the first, and not the very best, gives away
    margin: float = 0.0  # no earlier row than the policy's is nearer to the best than this, if known


def action_values(problem: Problem, values: Array) -> Array:
    """Each row's reward plus the discounted value of where it leads. For a policy's rows, that is one sweep."""
    return problem.transitions.affine(problem.rewards, problem.discount, values)


def bellman_backup(problem: Problem, values: Array, slack: float = 0, choose: bool = True) -> Backup:
    """The best value of each state given the `values` that follow, and the row that attains it.

    Rows tie if they differ by rounding alone, or by `slack` more. Without `choose`, ignore the policy.
    """
    if problem.transitions.accelerated():
        return _compiled_backup(problem, values, slack)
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


def _compiled_backup(problem: Problem, values: Array, slack: float) -> Backup:
    rows, kernels = problem.transitions, compiled.kernels()
    low, high = float(values.min()), float(values.max())
    window = _widest_tie(problem, max(high, -low)) + slack
    # No row's future is worth more than the ceiling, so one whose reward is far behind need not be read.
    ceiling = problem.discount * max(high * problem.sums.greatest, high * problem.sums.least)
    ceiling += window + 2 * (problem.blur + 1e-16 * problem.sums.width) * max(high, -low)
    worth_trying = high - low < 2 * problem.largest_reward and rows.entries > LONG_ROW * rows.count
    data, indices, begins, ends = rows.layout
    ends = ends if low or high else begins  # zero values, the usual start, need no entries at all
    best, policy = np.empty(problem.states), np.empty(problem.states, problem.starts.dtype)
    parts = compiled.in_parallel(
        kernels.backup, problem.states, rows.entries, data, indices, begins, ends,
        frozen(problem.rewards), frozen(problem.starts, unsigned=True), float(problem.discount), frozen(values),
        ceiling if worth_trying else np.inf, window, problem.tie, float(slack), best, policy,
    )  # fmt: skip
    return Backup(best, policy, max(regret for regret, _ in parts), min(margin for _, margin in parts))
