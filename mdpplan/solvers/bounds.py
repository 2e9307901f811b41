"""What one backup proves about a discounted problem (MacQueen and Porteus), allowing for rounding."""

import math
from typing import NamedTuple

import numpy as np

from mdpplan.solvers.bellman import Backup, action_values, bellman_backup, term_sizes
from mdpplan.solvers.problem import UNIT, Problem, magnitude
from mdpplan.storage import Array

MARGIN = 1 + 1e-12  # covers the rounding of the few operations that compute a bound


class Estimate(NamedTuple):
    """Every optimal value is within `error` of `values`. Rounding alone accounts for about `floor` of that."""

    values: Array
    error: float
    floor: float = 0.0


def backup_noise(problem: Problem, largest_before: float, largest_after: float) -> float:
    """The most that a computed backup can differ from the model's exact one, given the sizes of the values."""
    if problem.exact:
        return 0.0
    reward = min(problem.largest_reward, largest_before + largest_after)
    arithmetic = _unit(problem) * ((problem.sums.width + 2) * largest_before + 2 * largest_after)
    underflow = (problem.sums.width + 4) * math.ulp(0) if largest_before + largest_after else 0
    return 1.05 * (arithmetic + problem.blur * (largest_before + reward)) + problem.reward_blur + underflow


def row_noise(problem: Problem, values: Array) -> Array:
    """The same for each row's Q-value less its state's value, at the size of that row's own terms."""
    relative = 1.05 * (UNIT * (problem.sums.width + 4) + problem.blur)
    return relative * (term_sizes(problem, values) + problem.per_row(abs(values))) + problem.reward_blur


def tail(problem: Problem, least_change: float, greatest_change: float) -> tuple[float, float]:
    """The least and the most that all later backups can add, after one whose changes were in this range."""
    doubt = problem.blur + UNIT * problem.sums.width
    gentlest = float(problem.discount) * problem.sums.least * (1 - doubt - 2 * UNIT)
    steepest = float(problem.discount) * problem.sums.greatest * (1 + doubt + 2 * UNIT)
    if steepest >= 1:
        return -math.inf if least_change < 0 else 0.0, math.inf if greatest_change > 0 else 0.0
    factors = gentlest / (1 - gentlest) / MARGIN, steepest / (1 - steepest) * MARGIN
    return min(least_change * each for each in factors), max(greatest_change * each for each in factors)


def interval(problem: Problem, before: Array, after: Array, regret: float = 0.0) -> tuple[float, float]:
    """The optimal values lie in `after + [low, high]`; so do those of a policy within `regret` of greedy."""
    change = after - before
    noise = backup_noise(problem, magnitude(before), magnitude(after))
    low, high = tail(problem, float(change.min()) - regret - noise, float(change.max()) + noise)
    return low - regret - noise, high + noise


def estimate(problem: Problem, before: Array, after: Array) -> Estimate:
    """The best values that a backup from `before` to `after` supports."""
    low, high = interval(problem, before, after)
    # Where no shift is proven, none is made: a state that is worth exactly 0 should print as 0.
    shift = 0 if low <= 0 <= high or high - low == math.inf or problem.exact else (low + high) / 2
    values = after + shift if shift else after
    largest = magnitude(values)
    noise = backup_noise(problem, largest, largest)
    error = max(high - shift, shift - low) * MARGIN + (0 if problem.exact else 2 * UNIT * (largest + abs(shift)))
    return Estimate(values, error, tail(problem, 0, noise)[1] + noise)


def distance(problem: Problem, values: Array, backup: Backup, of: Array | None = None) -> float:
    """How far `values` themselves, or the values `of` some other iterate, can be from optimal."""
    low, high = interval(problem, values, backup.values)
    change = backup.values - (values if of is None else of)
    return max(float(change.max()) + high, -float(change.min()) - low) * MARGIN


def policy_loss(problem: Problem, values: Array, backup: Backup) -> float:
    """The most that the backup's policy can lose against the best one."""
    low, high = interval(problem, values, backup.values, backup.regret)
    return (high - low) * MARGIN


def sharper_distance(problem: Problem, values: Array) -> float:
    """`distance`, from a backup in extended precision: long rows then cost no accuracy."""
    q_values = action_values(problem, values)
    best = problem.best(q_values)
    contenders = q_values >= best - 4 * backup_noise(problem, magnitude(values), magnitude(values) + magnitude(best))
    precise, values = problem.keeping(contenders).rounded_to(np.longdouble), values.astype(np.longdouble)
    return distance(precise, values, bellman_backup(precise, values, choose=False))


def _unit(problem: Problem) -> float:
    return UNIT if problem.rewards.dtype != np.longdouble else float(np.finfo(np.longdouble).eps) / 2
