"""Solving by sweeps, and the pace that any iterative solver must keep up."""

import math
from typing import NamedTuple

import numpy as np

from mdpplan.solvers.bellman import action_values
from mdpplan.solvers.bounds import tail
from mdpplan.solvers.problem import UNIT, Problem
from mdpplan.storage import Array, Dense
from mdpplan.storage.segments import magnitude


class Pace(NamedTuple):
    """The progress that an iterative solver must keep up: this factor per step, after some steps of grace."""

    factor: float
    grace: int

    def limit(self, before: float, now: float, steps: int) -> float:
        """The most that the residual may be, `steps` after it could be `before` and was `now`."""
        return min(before, now / self.factor**self.grace) * self.factor**steps


BRISK = Pace(0.9, 12)
SLOW, BATCH = 0.75, 5  # once a sweep leaves this share of the change, every so many are followed by an extrapolation


def sweep(chain: Problem, values: Array, count: int) -> tuple[Array, float]:
    """Apply the policy `count` times. Returns the values, and a measure of how much they still change.

    Where every row sums to nearly 1, a change common to all states is followed to its limit at once.
    """
    for _ in range(count):
        previous, values = values, action_values(chain, values)
    change = values - previous
    least, greatest = float(change.min()), float(change.max())
    if chain.sums.greatest - chain.sums.least >= 0.01 * (1 - chain.discount) or chain.discount > 1 - 1e-12:
        return values, max(greatest, -least)
    low, high = tail(chain, least, greatest)
    if low > 0 or high < 0:
        values += low if low > 0 else high
    return values, (high - low) * (1 - chain.discount)


def attainable(chain: Problem, values: Array) -> float:
    """The residual that rounding leaves, however good the values."""
    return UNIT * (4 + math.sqrt(chain.sums.width)) * magnitude(values)


def sweep_while_brisk(chain: Problem, values: Array, residual: float) -> tuple[Array, bool]:
    """Sweep until the change is down to `residual` or rounding; or give up, and say so, once it shrinks too slowly."""
    # Other solvers cost about this many sweeps. They are dear beside a sweep of short rows, and on dense ones.
    rows = chain.transitions
    most = math.inf if isinstance(rows, Dense) else 16 + 600 * chain.states / (rows.entries + 1)
    values, change = sweep(chain, values, 1)
    allowed, sweeps, slow = math.inf, 1, False
    while change > max(residual, attainable(chain, values)):
        if not change <= allowed or sweeps > most:
            return values, False
        more = BATCH + 1 if slow else 1 + sweeps // 3
        allowed, sweeps, before = BRISK.limit(allowed, change, more), sweeps + more, change
        values, change = sweep(chain, _extrapolated(chain, values), BATCH - 1) if slow else sweep(chain, values, more)
        slow = slow or (sweeps > BATCH and change > before * SLOW**more)
    return values, True


def _extrapolated(chain: Problem, values: Array) -> Array:
    """Two sweeps, and as much more of the second one's change as leaves the least residual (Anderson, 1965).

    Where a chain diffuses, the change is smooth and shrinks by the same factor everywhere, so this sums its series.
    """
    once = action_values(chain, values)
    twice = action_values(chain, once)
    first, second = once - values, twice - once
    scale = magnitude(first) or 1  # squares could leave the range of doubles
    first /= scale
    shrinking = first - second / scale
    factor = np.einsum("i,i", first, shrinking) / (np.einsum("i,i", shrinking, shrinking) or 1)
    second *= min(max(factor - 1, 0), 100)
    return np.add(twice, second, out=twice)
