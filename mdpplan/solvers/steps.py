"""What a method is: a generator of steps. `run` decides when to stop, and shows each step to whoever watches."""

from collections.abc import Callable
from typing import NamedTuple

from mdpplan.solvers.bellman import Backup
from mdpplan.solvers.problem import Problem, magnitude
from mdpplan.storage import Array


class Start(NamedTuple):
    """Where a method begins, and what it needs to know of the stopping rule."""

    values: Array
    policy: Array | None  # rows; None leaves it to the method
    tolerance: float
    sweeps: int | None = None  # per evaluation in modified policy iteration; None adapts
    textbook: bool = False

    def first_policy(self, problem: Problem) -> Array:
        return problem.starts[:-1] if self.policy is None else self.policy


class Step(NamedTuple):
    """One iteration. Each ends with a backup, which is what the bounds are made from."""

    basis: Array  # the values that were backed up
    backup: Backup
    evaluated: Array | None = None  # the policy, as rows, whose evaluation gave the basis
    sweeps: int | None = 0  # how many sweeps that evaluation took; None for a linear solve
    settled: bool = True  # False while policy iteration is still changing its policy
    route: str = ""

    @property
    def values(self) -> Array:
        """The iterate, as textbooks print it."""
        return self.basis if self.sweeps is None else self.backup.values

    @property
    def change(self) -> float:
        return magnitude(self.backup.values - self.basis)


Watcher = Callable[[int, Problem, Step], None]  # called with each iteration's number, from 1


def together(*watchers: Watcher | None) -> Watcher | None:
    """One watcher that calls all that are given."""
    present = [watcher for watcher in watchers if watcher]

    def watch(number: int, problem: Problem, step: Step) -> None:
        for watcher in present:
            watcher(number, problem, step)

    return watch if present else None
