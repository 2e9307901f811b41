"""What one backup proves about a discounted problem (MacQueen and Porteus), allowing for rounding."""

import math
from typing import NamedTuple

import numpy as np

from mdpplan.solvers.bellman import Backup, action_values, term_sizes
from mdpplan.solvers.problem import UNIT, Problem
from mdpplan.storage import Array
from mdpplan.storage.segments import magnitude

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
    arithmetic = UNIT * ((problem.sums.width + 2) * largest_before + 2 * largest_after)
    underflow = (problem.sums.width + 4) * math.ulp(0) if largest_before + largest_after else 0
    return 1.05 * (arithmetic + problem.relative_error * (largest_before + reward)) + problem.reward_error + underflow


def row_noise(problem: Problem, values: Array) -> Array:
    """The same for each row's Q-value less its state's value, at the size of that row's own terms."""
    relative = 1.05 * (UNIT * (problem.sums.width + 4) + problem.relative_error)
    return relative * (term_sizes(problem, values) + problem.per_row(abs(values))) + problem.reward_error


def tail(problem: Problem, least_change: float, greatest_change: float) -> tuple[float, float]:
    """The least and the most that all later backups can add, after one whose changes were in this range."""
    doubt = problem.relative_error + UNIT * problem.sums.width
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
    """`distance`, with next to no rounding in the product, so that long rows cost no accuracy.

    Probabilities and values are each split into a part of 25 bits and the rest. The product of the two short parts is
    exact, whatever the order of its sums, and the other products are too small for their rounding to matter (Ozaki).
    """
    q_values, largest = action_values(problem, values), magnitude(values)
    best = problem.best(q_values)
    near = problem.keeping(q_values >= best - 4 * backup_noise(problem, largest, largest + magnitude(best)))
    rows, unit = near.transitions.sparse(), 2.0 ** (max(math.frexp(largest)[1], -900) - 25)
    short_rows, short_values = rows.with_data(np.rint(rows.data * 2.0**25) / 2.0**25), np.rint(values / unit) * unit
    main = short_rows.times(short_values)
    rest = short_rows.times(values - short_values) + rows.with_data(rows.data - short_rows.data).times(values)
    ahead, discounted = main - near.per_row(values), (1 - problem.discount) * (main + rest)
    changes = np.maximum.reduceat(ahead + rest + near.rewards - discounted, near.starts[:-1])
    reward = magnitude(near.rewards)
    arithmetic = magnitude(ahead) + magnitude(discounted) + reward + (problem.sums.width + 2) ** 2 * unit
    noise = 1.05 * (5 * UNIT * arithmetic + problem.relative_error * (largest + reward)) + problem.reward_error + 1e-300
    least, greatest = float(changes.min()) - noise, float(changes.max()) + noise
    low, high = tail(problem, least, greatest)
    return max(greatest + high, -least - low) * MARGIN
