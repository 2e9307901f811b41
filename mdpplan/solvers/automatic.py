"""`solve`: policy iteration that spends on each step only what this model is measured to need.

There are three routes. While sweeps converge briskly, they evaluate each policy. Once they do not, a linear solver
does. And where policies get stuck in many separate places, news of the best one is carried to the rest directly.
"""

import math
from collections.abc import Iterator

import numpy as np

from mdpplan.solvers.bellman import bellman_backup
from mdpplan.solvers.graph import closed_classes, quickest_exits
from mdpplan.solvers.linear import DIRECT, Evaluator
from mdpplan.solvers.policy_iteration import policy_iteration
from mdpplan.solvers.problem import Problem
from mdpplan.solvers.steps import Start, Step
from mdpplan.storage import Array, Sparse, compiled
from mdpplan.storage.rows import frozen

FORCING = 0.03  # a policy is evaluated only until its residual is this share of the least so far
MANY_ACTIONS = 12  # beyond this, backups are so much dearer than sweeps that evaluating more exactly pays
MANY_TRAPS = 10
PATIENCE = 3  # rounds without progress, before Gauss-Seidel sweeps join in


def automatic(problem: Problem, start: Start) -> Iterator[Step]:
    if problem.states <= DIRECT // 4 or problem.discount == 1 or problem.exact:
        yield from (step._replace(route="policy iteration") for step in policy_iteration(problem, start))
        return
    values = bellman_backup(problem, start.values, choose=False).values  # so that the first policy is not myopic
    backup, evaluate = bellman_backup(problem, values), Evaluator()
    forcing = FORCING ** max(1, len(problem.rewards) / problem.states / MANY_ACTIONS)
    route, least, setbacks, ordered = "modified policy iteration", math.inf, 0, 0
    while True:
        span = float(np.ptp(backup.values - values))
        if span > 0.9 * least and not evaluate.sweeps_suffice:
            setbacks += 1  # inexact solves can go round in circles, so each of these makes later ones more exact
            ordered = max(ordered, min(setbacks - PATIENCE, 8))
        # When progress is quick, the next policy is likely the last, and worth evaluating well.
        share, least = min(forcing, min(span / least, 1) ** 2 or 1) * 0.3**setbacks, min(least, span) or math.ulp(0)
        if ordered > 0 and isinstance(problem.transitions, Sparse) and problem.transitions.accelerated(10 * ordered):
            backup = bellman_backup(problem, gauss_seidel(problem, backup.values, ordered))
        residual = max(share * least, start.tolerance * (1 - problem.discount) / 4)
        chain, values = problem.restricted(backup.policy), backup.values
        if evaluate.sweeps_suffice:
            values = evaluate.sweep_while_brisk(chain, values, residual)
            if not evaluate.sweeps_suffice:
                route = "policy iteration with inexact solves"
                if isinstance(chain.transitions, Sparse) and closed_classes(chain) > MANY_TRAPS:
                    route, ordered = "policy iteration from shortest paths, with Gauss-Seidel sweeps", 2
                    chain = problem.restricted(_towards_the_best(problem, values, backup.policy))
        if not evaluate.sweeps_suffice:
            values = evaluate(chain, values, residual)
        backup = bellman_backup(problem, values)
        yield Step(values, backup, route=route)


def gauss_seidel(problem: Problem, values: Array, rounds: int) -> Array:
    """Sweep in place, from the best state to the worst and back, so that one sweep carries news a long way."""
    values, order = values.copy(), values.argsort()
    arguments = *problem.transitions.layout, frozen(problem.rewards), frozen(problem.starts, unsigned=True)
    for direction in [order[::-1].copy(), order] * rounds:
        compiled.kernels().ordered_sweep(*arguments, problem.discount, direction, values)
    return values


def _towards_the_best(problem: Problem, values: Array, policy: Array) -> Array:
    """A policy that heads for the most valuable states by the fewest steps, and there follows `policy`."""
    best = values >= values.max() - 1e-9 * np.ptp(values)
    return np.where(best, policy, quickest_exits(problem, np.ones(len(problem.rewards), bool), problem.per_row(best)))
