"""`solve`: sweeps for as long as they converge quickly, and heavier means only once they are seen not to."""

from collections.abc import Iterator

import numpy as np

from mdpplan.solvers.bellman import bellman_backup
from mdpplan.solvers.linear import DIRECT, policy_values, sweep_while_brisk
from mdpplan.solvers.policy_iteration import policy_iteration
from mdpplan.solvers.problem import Problem
from mdpplan.solvers.steps import Start, Step
from mdpplan.storage import Array, Sparse, compiled
from mdpplan.storage.rows import frozen

FORCING = 0.03  # a policy is evaluated only until its residual is this share of the last backup's
PATIENCE = 6  # policy iteration usually ends in about this many rounds, unless news has far to travel


def automatic(problem: Problem, start: Start) -> Iterator[Step]:
    if problem.states <= DIRECT // 4 or problem.discount == 1 or problem.exact:
        for step in policy_iteration(problem, start):
            yield step._replace(route="policy iteration")
        return
    values, backup = start.values, bellman_backup(problem, start.values)
    route, solves = "modified policy iteration", 0
    while True:
        if solves > PATIENCE and isinstance(problem.transitions, Sparse) and problem.transitions.accelerated(10):
            route = "policy iteration with ordered Gauss-Seidel sweeps"
            values = gauss_seidel(problem, backup.values, min(solves - PATIENCE, 16))
            backup = bellman_backup(problem, values)
        chain = problem.restricted(backup.policy)
        residual = max(FORCING * np.ptp(backup.values - values), start.tolerance * (1 - problem.discount) / 4)
        values, brisk = (backup.values, False) if solves else sweep_while_brisk(chain, backup.values, residual)
        if not brisk:
            route = route if solves else "policy iteration with inexact solves"
            values, solves = policy_values(chain, values, residual), solves + 1
        backup = bellman_backup(problem, values)
        yield Step(values, backup, route=route)


def gauss_seidel(problem: Problem, values: Array, rounds: int) -> Array:
    """Sweep in place, from the best state to the worst and back, so that one sweep carries news a long way."""
    values, order = values.copy(), values.argsort()
    arguments = *problem.transitions.layout, frozen(problem.rewards), frozen(problem.starts, unsigned=True)
    for direction in [order[::-1].copy(), order] * rounds:
        compiled.kernels().ordered_sweep(*arguments, problem.discount, direction, values)
    return values
