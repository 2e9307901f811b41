"""The one loop over a method's steps, and the rules that stop it."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from mdpplan.model import Model
from mdpplan.solvers.bounds import Estimate, backup_noise
from mdpplan.solvers.criteria import Criterion
from mdpplan.solvers.problem import Problem
from mdpplan.solvers.results import Stop
from mdpplan.solvers.steps import Iteration, Step, Watcher
from mdpplan.storage.segments import magnitude

View = Callable[[Step], tuple[Model, Problem, Step]]  # a step as one on the user's own model

LOOK_AHEAD_EVERY = 1000  # iterations


class Rule:
    """When to stop. This one stops only at a cap on the iterations, or on the sweeps within them."""

    def __init__(self, cap: int | None = None, sweeps: float = math.inf) -> None:
        self.cap, self.sweeps_left = cap, sweeps

    def __call__(self, number: int, step: Step) -> Stop | None:
        self.sweeps_left -= 1 + (step.sweeps or 0)
        capped = number == self.cap or self.sweeps_left <= 0
        return self.verdict(number, step, capped) or ("cap" if capped else None)

    def verdict(self, number: int, step: Step, capped: bool) -> Stop | None:
        return None

    def share(self, number: int, step: Step) -> float:
        """A guess at how much of the run is done."""
        return 0.0

    def least_length(self, number: int, step: Step) -> int:
        """How many iterations the run is sure to take."""
        return number


class Ending(NamedTuple):
    iterations: int
    last: Step
    stopped_by: Stop | None  # None if the method ended of itself


def run(steps: Iterable[Step], rule: Rule, view: View, watch: Watcher | None) -> Ending:
    for number, step in enumerate(steps, 1):
        if watch:
            model, problem, shown = view(step)
            iteration = Iteration(model, problem, shown, rule.share(number, step), rule.least_length(number, step))
            watch(number, problem, iteration)
        if stopped_by := rule(number, step):
            return Ending(number, step, stopped_by)
    return Ending(number, step, None)


class FixedCount(Rule):
    def __init__(self, count: int, cap: int | None = None) -> None:
        super().__init__(cap)
        self.count = count

    def verdict(self, number: int, step: Step, capped: bool) -> Stop | None:
        return "iterations" if number == self.count else None

    def share(self, number: int, step: Step) -> float:
        return number / self.count


class UntilSmallChange(Rule):
    """The textbook's rule: an iteration changed no value by more than the tolerance, or the policy stands."""

    def __init__(self, problem: Problem, tolerance: float, cap: int | None, sweeps: float) -> None:
        super().__init__(cap, sweeps)
        self.problem, self.tolerance = problem, tolerance
        self.first_change = 0.0

    def verdict(self, number: int, step: Step, capped: bool) -> Stop | None:
        if step.sweeps is None:
            return "change" if step.settled else None
        size = magnitude(step.values)
        return "change" if step.change <= max(self.tolerance, backup_noise(self.problem, size, size)) else None

    def share(self, number: int, step: Step) -> float:
        """Changes shrink geometrically, so their logarithm tells how far they have come."""
        self.first_change = first = self.first_change or step.change
        goal = max(self.tolerance, 1e-16) * max(1 - float(self.problem.discount), 1e-4)
        if not goal < first < math.inf:
            return 0
        return math.log(first / min(max(step.change, goal), first)) / math.log(first / goal)

    def least_length(self, number: int, step: Step) -> int:
        """Once a plain sweep moves all values one way, the least move shrinks no faster than discount × row sum."""
        problem, is_plain = self.problem, step.evaluated is None and not step.swept
        if number % LOOK_AHEAD_EVERY or not is_plain:
            return number
        slowest, fastest = (float(problem.discount) * total for total in (problem.sums.greatest, problem.sums.least))
        if not 0 < fastest <= slowest < 1:
            return number
        moves, size = step.values - step.basis, magnitude(step.values) + step.change / (1 - slowest)
        least, last = max(moves.min(), -moves.max()), 2 * max(self.tolerance, backup_noise(problem, size, size))
        more = int(math.log(last / least) / math.log(fastest)) if 0 < last < least else 0
        return min(number + more, self.cap or number + more)


class UntilProven(UntilSmallChange):
    """Every value is proven to be within the tolerance, or rounding allows no more progress."""

    def __init__(self, criterion: Criterion, tolerance: float, cap: int | None, sweeps: float) -> None:
        super().__init__(criterion.problem, tolerance, cap, sweeps)
        self.criterion, self.due = criterion, 1
        self.found: Estimate  # at the last step that was looked at
        self.best_error, self.best_at = math.inf, 0

    def least_length(self, number: int, step: Step) -> int:
        return number  # a bound can be small while the changes are still large

    def verdict(self, number: int, step: Step, capped: bool) -> Stop | None:
        if not capped and (number < self.due or not step.settled):
            return None
        self.due = number + 1 + number // 64  # a proof costs more than a small sweep, and late ones are seldom the last
        self.found = found = self.criterion.estimate(step, self.tolerance)
        if found.error <= self.tolerance and (step.settled or not self.problem.exact):
            return "bound"
        at_floor = found.error <= 2 * found.floor
        stalled = self._no_progress(number, found.error) and self.criterion.rounding_can_explain(found)
        return "precision" if (at_floor or stalled) and not capped else None

    def _no_progress(self, number: int, error: float) -> bool:
        """Whether the best bound has stood, to a hundredth, for a quarter of the run and for ten iterations."""
        if error < 0.99 * self.best_error:
            self.best_error, self.best_at = error, number
        return number - self.best_at > max(10, number // 4)
