"""Bounds at discount 1, for a problem in which every endless policy loses without limit.

Here the expected number of steps to the finish plays the part of 1 / (1 − discount). If no row gains more than
`rate` for each such step that it uses up, then `values + rate × steps` is an upper bound: no backup can raise it.
"""

import math

import numpy as np

from mdpplan.solvers.bellman import action_values
from mdpplan.solvers.bounds import MARGIN, Estimate, row_noise
from mdpplan.solvers.graph import made_to_finish, trapped_states
from mdpplan.solvers.linear import policy_values
from mdpplan.solvers.policy_iteration import last_step
from mdpplan.solvers.problem import Problem
from mdpplan.storage import Array
from mdpplan.storage.segments import first_true

SLOWER_POLICIES = 200  # how many to try in search of the slowest among those that tie


def expected_steps(problem: Problem, policy: Array) -> Array:
    return policy_values(problem.restricted(policy).paying(np.ones(problem.states)), residual=1e-3)


def certify(problem: Problem, values: Array, policy: Array) -> Estimate:
    """How far `values` can be from optimal. `policy` is greedy for them."""
    gains, noise = action_values(problem, values) - problem.per_row(values), row_noise(problem, values)
    free = problem.paying(np.zeros(len(gains)))
    below = None
    for _ in range(SLOWER_POLICIES):
        if trapped_states(problem, policy).any():
            break
        steps = expected_steps(problem, policy)
        used = problem.per_row(steps) - action_values(free, steps) - row_noise(free, steps)
        if not (used[policy].min() > 0.5 and steps.min() > 0):
            break
        if below is None:
            below = max(0, ((noise - gains)[policy] / used[policy]).max()) * steps.max()
        floor = noise[policy].max() * steps.max()
        rate = max(0, ((gains + noise)[used > 0.5] / used[used > 0.5]).max()) * MARGIN
        breaking = gains + noise > rate * used
        if not breaking.any():
            return Estimate(values, float(max(below, rate * steps.max())) * MARGIN, float(floor))
        # Some row is as good as the policy's but dawdles, so measure steps along it instead.
        slowness = np.where(breaking, used, np.inf)
        slowest = np.minimum.reduceat(slowness, problem.starts[:-1])
        policy = np.where(slowest < np.inf, first_true(slowness == problem.per_row(slowest), problem.starts), policy)
    return Estimate(values, math.inf)


def solved(problem: Problem) -> Estimate:
    """The optimal values by policy iteration, with their bound."""
    step = last_step(problem, problem.zeros(), made_to_finish(problem, problem.starts[:-1]))
    return Estimate(step.basis, 0.0) if problem.exact else certify(problem, step.basis, step.backup.policy)
