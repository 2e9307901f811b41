"""Choosing, by trial, the means of solving that suits a chain."""

from collections.abc import Callable

import numpy as np

from mdpplan.solvers.bellman import action_values
from mdpplan.solvers.linear import preconditioners
from mdpplan.solvers.linear.bicgstab import bicgstab
from mdpplan.solvers.linear.preconditioners import Inverse, widest_cut
from mdpplan.solvers.linear.sweeps import BRISK, Pace, sweep_while_brisk
from mdpplan.solvers.problem import Problem, magnitude
from mdpplan.storage import Array, Dense, Rows

DIRECT = 400  # states; up to here a dense factorisation is the quickest


# Cheapest first. Each is given up as soon as it falls behind its pace, so that no model meets a cliff.
LADDER: list[tuple[Callable[[Problem, Array], Inverse | None], Pace]] = [
    (preconditioners.gauss_seidel, Pace(0.9, 30)),
    (preconditioners.multigrid, Pace(0.93, 30)),
    (preconditioners.sparse_lu, Pace(0.5, 6)),
    (preconditioners.multigrid, Pace(0.995, 200)),
    (preconditioners.few_sweeps, Pace(0.995, 200)),
]
FACTORISING = [make for make, _ in LADDER].index(preconditioners.sparse_lu)
DEAR = 35  # iterations with Gauss-Seidel that take about as long as a thin factorisation


class Evaluator:
    """Solves for one policy after another, starting with the means that the last one needed."""

    def __init__(self) -> None:
        self.sweeps_suffice = True
        self.rung = self.factorisations = self.retry_at = 0
        self.factored: tuple[Rows, Inverse] | None = None

    def __call__(self, chain: Problem, values: Array, residual: float = 0.0) -> Array:
        """Solve as exactly as doubles allow, though a large chain may stop once its equations hold to `residual`."""
        if chain.exact:
            from mdpplan.storage.rational import Rational

            assert isinstance(chain.transitions, Rational)
            return chain.transitions.solve(chain.discount, chain.rewards)
        if chain.states > DIRECT and self.sweeps_suffice:
            values, self.sweeps_suffice = sweep_while_brisk(chain, values, residual)
            if self.sweeps_suffice:
                return values
        if chain.states <= DIRECT or isinstance(chain.transitions, Dense):
            return _dense_solution(chain, values)
        if not 1e-100 < (scale := magnitude(chain.rewards) or 1) < 1e100:  # inner products would leave the range
            return scale * self(chain.paying(chain.rewards / scale), values / scale, residual / scale)
        return self._climb(chain, values, residual)

    def _climb(self, chain: Problem, values: Array, residual: float) -> Array:
        if self.factored and self.factored[0] is chain.transitions:
            return bicgstab(chain, values, residual, self.factored[1], BRISK).values
        for rung, (make, pace) in enumerate(LADDER[self.rung :], self.rung):
            if inverse := make(chain, values):
                values, done, iterations = bicgstab(chain, values, residual, inverse, pace)
                if done:
                    self.factored = (chain.transitions, inverse) if rung == FACTORISING else None
                    self.rung = self._next_rung(chain, rung, iterations)
                    break
        return values

    def _next_rung(self, chain: Problem, rung: int, iterations: int) -> int:
        """Where to start with the next policy. Later ones are often easier, so the cheap means get further tries."""
        if rung == FACTORISING:
            self.factorisations += 1
            self.retry_at = self.retry_at if self.rung == rung else 2 * self.factorisations - 1
            return rung if self.factorisations < self.retry_at else 0
        if rung == 0 and iterations > DEAR and widest_cut(chain.transitions.sparse()) ** 2 < 4 * chain.states:
            self.retry_at = self.factorisations + iterations // 10
            return FACTORISING  # one-way flow on a flat graph hardly fills in
        return rung


def policy_values(chain: Problem, residual: float = 0.0) -> Array:
    return Evaluator()(chain, chain.zeros(), residual)


def _dense_solution(chain: Problem, fallback: Array) -> Array:
    matrix = np.eye(chain.states) - chain.discount * chain.transitions.dense()
    try:
        values = np.linalg.solve(matrix, chain.rewards)
        with np.errstate(all="ignore"):  # refining once keeps a huge value's rounding error out of the small ones
            values += np.linalg.solve(matrix, action_values(chain, values) - values)
    except np.linalg.LinAlgError:  # singular as far as doubles can tell; the bounds will say so
        return fallback
    return values + 0.0 if magnitude(values) < 1e300 else fallback
