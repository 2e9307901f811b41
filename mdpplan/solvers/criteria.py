"""What a run needs from its criterion: the problem to work on, and proofs about what comes of it."""

import math
from typing import NamedTuple

import numpy as np

from mdpplan.errors import NoFiniteAnswer
from mdpplan.model import Model
from mdpplan.solvers import bounds, total_bounds
from mdpplan.solvers.bellman import action_values, bellman_backup, tied_rows
from mdpplan.solvers.bounds import MARGIN, Estimate
from mdpplan.solvers.graph import ending_rows, made_to_finish
from mdpplan.solvers.policy_iteration import last_step
from mdpplan.solvers.problem import UNIT, Problem, magnitude
from mdpplan.solvers.reduction import reduce
from mdpplan.solvers.steps import Start, Step
from mdpplan.storage import Array


class Answer(NamedTuple):
    """Values and a policy (as rows) for the original problem, with their bounds."""

    values: Array
    policy: Array
    error: float
    loss: float
    slack: float = 0.0  # the difference that counted as a tie, beyond rounding


class Discounted:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def begin(self, start: Start) -> Start:
        return start

    def shown(self, step: Step) -> Step:
        return step

    def estimate(self, step: Step, tolerance: float) -> Estimate:
        return bounds.estimate(self.problem, step.basis, step.backup.values)

    def rounding_can_explain(self, found: Estimate) -> bool:
        return found.error * (1 - self.problem.discount) <= 4 * found.floor

    def polished(self, values: Array, tolerance: float) -> Estimate:
        """The best that doubles can do, starting from values that are nearly there."""
        step = last_step(self.problem, values, bellman_backup(self.problem, values).policy)
        found = self.estimate(step, tolerance)
        if found.error > tolerance:
            found = min(found, Estimate(step.basis, bounds.sharper_distance(self.problem, step.basis)), key=_error)
        return found

    def conclude(self, found: Estimate, slack: float, last: Step | None = None) -> Answer:
        """The policy for the values found. The `last` step's will do, if nothing came close to a tie there."""
        if last and last.backup.margin > slack + np.ptp(found.values - last.basis):
            basis, backup = last.basis, last.backup
        else:
            basis, backup = found.values, bellman_backup(self.problem, found.values, slack)
        return Answer(found.values, backup.policy, found.error, bounds.policy_loss(self.problem, basis, backup), slack)

    def audit(self, values: Array) -> Answer:
        """The greedy policy for values that are to be printed as they are."""
        backup = bellman_backup(self.problem, values)
        error, loss = (proof(self.problem, values, backup) for proof in (bounds.distance, bounds.policy_loss))
        return Answer(values, backup.policy, error, loss)


class TotalReward:
    """Discount 1. Raises NoFiniteAnswer if some value is unbounded or undefined."""

    def __init__(self, model: Model, problem: Problem) -> None:
        self.model = model
        self.reduction = reduce(model, problem)
        self.problem = self.reduction.problem
        self._worth_proving = math.inf  # a proof takes linear solves, so it waits for a change this small

    def begin(self, start: Start) -> Start:
        policy = self.reduction.reduced_policy(start.first_policy(self.reduction.original))
        return start._replace(values=self.reduction.reduced_values(start.values), policy=policy)

    def shown(self, step: Step) -> Step:
        basis, values = map(self.reduction.original_values, (step.basis, step.backup.values))
        evaluated = step.evaluated
        if evaluated is not None:
            evaluated, _ = self.reduction.original_policy(np.bincount(evaluated, minlength=self.problem.starts[-1]) > 0)
        return step._replace(basis=basis, backup=step.backup._replace(values=values), evaluated=evaluated)

    def estimate(self, step: Step, tolerance: float) -> Estimate:
        values, change = step.values, step.change
        if self.problem.exact:
            return Estimate(values, math.inf if change else 0.0)
        noise = bounds.backup_noise(self.problem, magnitude(values), magnitude(values))
        if change > max(noise, min(tolerance, self._worth_proving)):
            return Estimate(values, math.inf)
        found = total_bounds.certify(self.problem, values)
        self._worth_proving = change * min(0.7, max(1e-3, tolerance / max(found.error, tolerance)))
        return found._replace(floor=math.inf) if change <= noise else found

    def rounding_can_explain(self, found: Estimate) -> bool:
        return found.error < math.inf

    def polished(self, values: Array, tolerance: float) -> Estimate:
        step = last_step(
            self.problem, values, made_to_finish(self.problem, bellman_backup(self.problem, values).policy)
        )
        return total_bounds.certify(self.problem, step.basis)

    def conclude(self, found: Estimate, slack: float, last: Step | None = None) -> Answer:
        values = self.reduction.original_values(found.values)
        if found.error == math.inf:
            return self.audit(values)
        error = found.error + (2 * UNIT * magnitude(values) if self._rounds_offsets else 0)
        q_values = action_values(self.problem, found.values)
        # Tiny losses add up on a policy that dawdles; then narrow the ties, and last of all hurry.
        for width, hurry in (slack, False), (0, False), (0, True):
            policy, _ = self.reduction.original_policy(tied_rows(self.problem, found.values, q_values, width), hurry)
            loss = self._loss(policy, Estimate(values, error))
            if loss <= 100 * max(error, slack):
                break
        return Answer(values, policy, error, loss, width)

    def audit(self, values: Array) -> Answer:
        original = self.reduction.original
        best = total_bounds.solved(self.problem)
        best = best._replace(values=self.reduction.original_values(best.values))
        tied = tied_rows(original, values, action_values(original, values))
        worthless = original.per_row(values <= 0) & self.reduction.idle.inside
        greedy = bellman_backup(original, values).policy
        policy = made_to_finish(original, greedy, tied, ending_rows(original) | worthless)
        rounding = 4 * UNIT * magnitude(best.values) if self._rounds_offsets else 0
        error = (magnitude(values - best.values) + best.error + rounding) * MARGIN
        return Answer(values, policy, error, self._loss(policy, best))

    @property
    def _rounds_offsets(self) -> bool:
        return bool(self.reduction.even.inside.any()) and not self.problem.exact

    def _loss(self, policy: Array, best: Estimate) -> float:
        try:
            followed = reduce(self.model, self.reduction.original.restricted(policy))
        except NoFiniteAnswer:
            return math.inf
        own = total_bounds.solved(followed.problem)
        shortfall = float((best.values - followed.original_values(own.values)).max())
        return (max(shortfall, 0) + best.error + own.error) * MARGIN


def _error(found: Estimate) -> float:
    return found.error
