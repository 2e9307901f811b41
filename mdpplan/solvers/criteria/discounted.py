"""The expected discounted reward. Any one backup proves how far its values can be from optimal; see `bounds`."""

import math

import numpy as np

from mdpplan.solvers import bounds
from mdpplan.solvers.bellman import bellman_backup
from mdpplan.solvers.bounds import Estimate
from mdpplan.solvers.criteria import Answer, Criterion
from mdpplan.solvers.methods.policy_iteration import last_step
from mdpplan.solvers.settings import PATIENCE
from mdpplan.solvers.steps import Start, Step
from mdpplan.storage import Array
from mdpplan.storage.segments import magnitude


class Discounted(Criterion):
    def estimate(self, step: Step, tolerance: float) -> Estimate:
        return bounds.estimate(self.problem, step.basis, step.backup.values)

    def rounding_can_explain(self, found: Estimate) -> bool:
        return found.error * (1 - self.problem.discount) <= 4 * found.floor

    def polished(self, step: Step, tolerance: float) -> Estimate:
        greedy = bellman_backup(self.problem, step.values).policy
        step = last_step(self.problem, Start(step.values, greedy, patience=PATIENCE))
        found = self.estimate(step, tolerance)
        if found.error > tolerance and (sharper := bounds.sharper_distance(self.problem, step.basis)) < found.error:
            return Estimate(step.basis, sharper)
        return found

    def conclude(self, found: Estimate, slack: float, last: Step | None = None) -> Answer:
        # The last step's policy will do, if nothing came close to a tie there.
        if last and last.backup.margin > slack + np.ptp(found.values - last.basis):
            basis, backup = last.basis, last.backup
        else:
            basis, backup = found.values, bellman_backup(self.problem, found.values, slack)
        loss = bounds.policy_loss(self.problem, basis, backup)
        if slack and backup.regret and loss > max(1e-4 * magnitude(found.values), 1000 * slack):
            return self.conclude(found, 0)  # near discount 1, what the ties give away adds up
        return Answer(found.values, backup.policy, found.error, loss, slack)

    def audit(self, values: Array) -> Answer:
        backup = bellman_backup(self.problem, values)
        error, loss = (proof(self.problem, values, backup) for proof in (bounds.distance, bounds.policy_loss))
        return Answer(values, backup.policy, error, loss)


class Unbounded(Discounted):
    """Discount 1, where some value is not finite. Sweeps can be done, but nothing can be proven."""

    def audit(self, values: Array) -> Answer:
        return Answer(values, bellman_backup(self.problem, values).policy, math.inf, math.inf)
