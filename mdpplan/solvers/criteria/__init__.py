"""A file or folder per criterion: what is optimal, and how that is proven."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdpplan.model import Model
from mdpplan.solvers.bellman import compared
from mdpplan.solvers.bounds import Estimate
from mdpplan.solvers.methods import Method
from mdpplan.solvers.problem import Problem
from mdpplan.solvers.steps import Start, Step
from mdpplan.storage import Array

EXACT_FROM_SCRATCH = 30  # states; with more, exact policy iteration starts from the floating-point policy


class Answer(NamedTuple):
    """Values and a policy for the original problem, with their bounds."""

    values: Array
    policy: Array
    error: float
    loss: float
    slack: float = 0.0  # the difference that counted as a tie, beyond rounding


class Criterion(ABC):
    """What a method of `METHODS` needs in order to give a proven answer."""

    def __init__(self, model: Model, problem: Problem) -> None:
        self.model = model
        self.original = problem  # the one that the user posed
        self.problem = problem  # the one that the method works on

    def steps(self, method: Method, start: Start) -> Iterator[Step]:
        """The method's steps on `problem`, from a start on the original."""
        if self.problem.exact and start.patience < math.inf and self.problem.states > EXACT_FROM_SCRATCH:
            from mdpplan.solvers.methods.policy_iteration import last_step

            rough = last_step(self.problem.rounded(), start._replace(values=np.zeros(self.problem.states)))
            start = start._replace(policy=rough.evaluated)
        return method.steps(self.problem, start)

    def shown(self, step: Step) -> Step:
        """One of those steps, as a step on the original."""
        return step

    def for_plain_sweeps(self) -> "Criterion":
        """The criterion under which sweeps are the textbook's."""
        return self

    def choices(self, answer: Answer) -> tuple[Array, Array]:
        """Each original row's Q-value, and whether it ties for best."""
        q_values, tied = compared(self.original, answer.values, answer.slack)
        tied[answer.policy] = True
        return q_values, tied

    def size_without_cancelling(self, answer: Answer) -> float:
        """The most that a value could be if all rewards had one sign, in the units of the error bound; if known."""
        return math.inf

    @abstractmethod
    def estimate(self, step: Step, tolerance: float) -> Estimate:
        """The best values that a step supports, with their bound."""

    @abstractmethod
    def rounding_can_explain(self, found: Estimate) -> bool:
        """Whether a run that has stalled at this bound may be at the limit of doubles."""

    @abstractmethod
    def polished(self, step: Step, tolerance: float) -> Estimate:
        """The best that doubles can do, starting from a step that is nearly there."""

    @abstractmethod
    def conclude(self, found: Estimate, slack: float, last: Step | None = None) -> Answer:
        """The policy for the values found, in which rows within `slack` of the best tie."""

    @abstractmethod
    def audit(self, values: Array) -> Answer:
        """The greedy policy, and the bounds, for original values that are to be printed as they are."""
