"""The values of one policy: the solution of v = r + discount × P v, by whichever means suits P.

A `chain` is a problem with one row per state.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mdpplan.solvers import preconditioners
from mdpplan.solvers.bellman import action_values
from mdpplan.solvers.bounds import tail
from mdpplan.solvers.preconditioners import Inverse
from mdpplan.solvers.problem import UNIT, Problem, magnitude
from mdpplan.storage import Array, Dense, Rows

RESTART = 200  # iterations
DIRECT = 400  # states; up to here a dense factorisation is the quickest


class Pace(NamedTuple):
    """The progress that an iterative solver must keep up: this factor per step, after some steps of grace."""

    factor: float
    grace: int

    def limit(self, before: float, now: float, steps: int) -> float:
        """The most that the residual may be, `steps` after it could be `before` and was `now`."""
        return min(before, now / self.factor**self.grace) * self.factor**steps


BRISK = Pace(0.9, 12)
# Cheapest first. Each is given up as soon as it falls behind its pace, so that no model meets a cliff.
LADDER: list[tuple[Callable[[Problem, Array], Inverse | None], Pace]] = [
    (preconditioners.gauss_seidel, Pace(0.9, 30)),
    (preconditioners.multigrid, Pace(0.93, 30)),
    (preconditioners.sparse_lu, Pace(0.5, 6)),
    (preconditioners.multigrid, Pace(0.995, 200)),
    (preconditioners.few_sweeps, Pace(0.995, 200)),
]


class Evaluator:
    """Solves for one policy after another, starting with the means that the last one needed."""

    def __init__(self) -> None:
        self.sweeps_suffice = True
        self.rung = self.factorisations = 0
        self.factored: tuple[Rows, Inverse] | None = None

    def __call__(self, chain: Problem, values: Array, residual: float = 0.0) -> Array:
        """Solve as exactly as doubles allow, though a large chain may stop once its equations hold to `residual`."""
        if chain.exact:
            return chain.transitions.solve(chain.discount, chain.rewards)  # type: ignore[attr-defined]
        if chain.states > DIRECT and self.sweeps_suffice:
            values = self.sweep_while_brisk(chain, values, residual)
            if self.sweeps_suffice:
                return values
        if chain.states <= DIRECT or isinstance(chain.transitions, Dense):
            return _dense_solution(chain, values)
        if not 1e-100 < (scale := magnitude(chain.rewards) or 1) < 1e100:  # inner products would leave the range
            return scale * self(chain.paying(chain.rewards / scale), values / scale, residual / scale)
        if self.factored and self.factored[0] is chain.transitions:
            return _bicgstab(chain, values, residual, self.factored[1], BRISK)[0]
        for rung, (make, pace) in enumerate(LADDER[self.rung :], self.rung):
            if inverse := make(chain, values):
                values, done = _bicgstab(chain, values, residual, inverse, pace)
                if done:
                    self.rung, self.factored = rung, None
                    if make is preconditioners.sparse_lu:
                        self.factored, self.factorisations = (chain.transitions, inverse), self.factorisations + 1
                        # Later policies are often easier, so try the cheap means again, though less and less often.
                        self.rung = 0 if self.factorisations.bit_count() == 1 else rung
                    break
        return values

    def sweep_while_brisk(self, chain: Problem, values: Array, residual: float) -> Array:
        """Sweep until the change is down to `residual` or rounding, unless it is seen to shrink too slowly."""
        values, change = sweep(chain, values, 1)
        allowed, sweeps = math.inf, 1
        # The next rung costs about this many sweeps. It is dear beside a sweep of short rows, and on dense ones.
        most = (
            math.inf
            if isinstance(chain.transitions, Dense)
            else 16 + 600 * chain.states / (chain.transitions.entries + 1)
        )
        while change > max(residual, _attainable(chain, values)):
            if not change <= allowed or sweeps > most:
                self.sweeps_suffice = False
                break
            more = 1 + sweeps // 3
            allowed, sweeps = BRISK.limit(allowed, change, more), sweeps + more
            values, change = sweep(chain, values, more)
        return values


def policy_values(chain: Problem, residual: float = 0.0) -> Array:
    return Evaluator()(chain, chain.zeros(), residual)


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


def _attainable(chain: Problem, values: Array) -> float:
    """The residual that rounding leaves, however good the values."""
    return UNIT * (4 + math.sqrt(chain.sums.width)) * magnitude(values)


def _dense_solution(chain: Problem, fallback: Array) -> Array:
    matrix = np.eye(chain.states) - chain.discount * chain.transitions.dense()
    try:
        values = np.linalg.solve(matrix, chain.rewards)
        with np.errstate(all="ignore"):  # refining once keeps a huge value's rounding error out of the small ones
            values += np.linalg.solve(matrix, action_values(chain, values) - values)
    except np.linalg.LinAlgError:  # singular as far as doubles can tell; the bounds will say so
        return fallback
    return values + 0.0 if magnitude(values) < 1e300 else fallback


@np.errstate(all="ignore")
def _bicgstab(chain: Problem, values: Array, wanted: float, inverse: Inverse, pace: Pace) -> tuple[Array, bool]:
    """Van der Vorst's BiCGStab. Returns the best values found, and whether they are good enough.

    SciPy's can neither stop on the largest residual nor give up early, and its BLAS threads would starve the kernels'.
    """
    nothing = chain.zeros()
    shadow = np.random.default_rng(0).random(chain.states)  # the usual choice, the residual, often breaks down here

    def search(direction: Array) -> tuple[Array, Array]:
        move = inverse(direction)
        return move, move - chain.transitions.affine(nothing, chain.discount, move)

    best, allowed = values, math.inf
    while True:
        # The updated residual drifts from the true one, and the method can break down. Either way, start afresh.
        values = best
        direction = residual = action_values(chain, values) - values
        least, agreement = magnitude(residual), _inner(shadow, residual)
        if least <= max(wanted, 4 * _attainable(chain, values)):
            return values, True
        if not least <= allowed:
            return values, least <= 100 * _attainable(chain, values)
        for _ in range(RESTART):
            allowed = pace.limit(allowed, least, 2)
            move, image = search(direction)
            length = agreement / _inner(shadow, image)
            residual = residual - length * image
            correction, its_image = search(residual)
            weight = _inner(its_image, residual) / (_inner(its_image, its_image) or 1)
            values = values + length * move + weight * correction
            residual -= weight * its_image
            agreement, before = _inner(shadow, residual), agreement
            direction = residual + agreement / before * length / weight * (direction - weight * image)
            if (size := magnitude(residual)) < least:
                best, least = values, size
            if not (max(wanted, _attainable(chain, best)) < size < math.inf and least <= allowed):
                break


def _inner(left: Array, right: Array) -> np.float64:
    return np.einsum("i,i", left, right)
