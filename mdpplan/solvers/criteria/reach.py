"""Reaching a goal: the best or worst chance of it, or the expected total on the way (Baier and Katoen, 2008, 10.6).

The graph settles the states that are worth 0, 1 or infinity. What is left is a total-reward problem.
"""

import math
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from mdpplan import limits
from mdpplan.model import Model
from mdpplan.solvers.bellman import Backup, compared
from mdpplan.solvers.criteria import Answer
from mdpplan.solvers.criteria.total import TotalReward
from mdpplan.solvers.criteria.total.quotient import Known
from mdpplan.solvers.graph import NEVER, Graph
from mdpplan.solvers.graph.end_components import sure_to_finish
from mdpplan.solvers.methods.backward_induction import backward_induction
from mdpplan.solvers.optimize import optimize
from mdpplan.solvers.problem import UNIT, Problem
from mdpplan.solvers.results import Choices, Solution
from mdpplan.solvers.run import FixedCount, run
from mdpplan.solvers.settings import RELATIVE_TOLERANCE, Settings
from mdpplan.solvers.settling import chosen_discount, row_notes, settle, signed
from mdpplan.solvers.steps import Step
from mdpplan.storage import Array


class Target(NamedTuple):
    goal: Array
    avoid: Array  # no state is in both
    for_total: bool  # whether the model's rewards are asked for, and not the chance


class Prospects(NamedTuple):
    """What a policy that seeks the goal, or one that shuns it, can make of each state."""

    sure: Array  # the goal is reached with probability 1
    possible: Array  # with some probability
    usable: Array  # the rows that keep a sure state sure, for the seeker, and an impossible one so, for the shunner
    policy: Array


class Reach(TotalReward):
    """The model's `minimize` gives the direction. Errors are relative to each value."""

    def __init__(self, model: Model, target: Target) -> None:
        problem, self.target = _posed(model, target), target
        seeking = model.minimize == target.for_total  # a miss totals infinity, which only the maximiser wants
        sure, possible, usable, policy = (_seeking if seeking else _shunning)(problem.graph, target)
        values = problem.zeros()
        if target.for_total:
            known, values[~sure] = target.goal | ~sure, math.inf
        else:
            known, values[sure] = sure | ~possible, 1
            usable |= problem.per_row(~known)
        settled = Known(known, signed(model, values), policy, usable, finishing=True, loopless=not seeking)
        super().__init__(model, problem, settled, may_idle=False)

    def choices(self, answer: Answer) -> tuple[Array, Array]:
        """Where the run is over, or ends on the way, the Q-values do not follow from the values."""
        q_values, tied = super().choices(answer)
        problem, over = self.original, self.target.goal | self.target.avoid
        if self.target.for_total:
            q_values[problem.graph.ending] = signed(self.model, np.array(math.inf))
        return np.where(problem.per_row(over), problem.per_row(answer.values), q_values), tied


def reach(model: Model, target: Target, settings: Settings) -> Solution:
    if settings.horizon:
        return _within_horizon(model, target, settings)
    settings = settings._replace(tolerance=RELATIVE_TOLERANCE if settings.tolerance is None else settings.tolerance)
    solution = optimize(model, lambda model: Reach(model, target), "solve", settings)
    values = solution.values if target.for_total or model.transitions.exact else solution.values.clip(0, 1)
    return replace(solution, values=values, method="reach", discount=None)


def _within_horizon(model: Model, target: Target, settings: Settings) -> Solution:
    """Backward induction, where a goal pays 1 and ends the episode, and a state to avoid just ends it.

    All the terms are of one sign, so each step adds the same small share to the error of every value.
    """
    problem, horizon, over = _posed(model, target), settings.horizon, target.goal | target.avoid
    assert horizon
    (limits.EXACT_STEPS if problem.exact else limits.HORIZON).check(horizon)
    final = signed(model, problem.zeros() + target.goal)
    cut = Known(over, final, problem.starts[:-1], problem.graph.all_rows()).cut(problem)
    first = cut.problem.zeros()
    first[-2] = cut.problem.rewards[-2]
    cut.problem.transitions.accelerated(horizon)

    def uncut(values: Array) -> Array:
        return np.where(over, final, cut.original_values(values))

    def view(step: Step) -> tuple[Model, Problem, Step]:
        return model, problem, Step(uncut(step.basis), Backup(uncut(step.values), problem.starts[:-1]))

    last = run(backward_induction(repeat((cut.problem, None)), first), FixedCount(horizon), view, settings.watch).last
    values = signed(model, uncut(last.values)).clip(0, 1)
    values[_sure_within(problem.graph, target, horizon, worst=model.minimize)] = 1
    policy = np.where(over, problem.starts[:-1], cut.original_values(cut.origins[last.backup.policy]))
    error = 0.0 if problem.exact else 1.05 * horizon * (UNIT * (problem.sums.width + 2) + problem.relative_error)
    solution = Solution(
        model, values, model.row_actions[policy].astype(int), "reach", None, horizon, True, error,
        2 * (error + horizon * problem.tie), horizon=horizon, relative=True, notes=row_notes(model, 1.0),
    )  # fmt: skip
    if not settings.choices:
        return solution
    (q_values, tied), ended = compared(problem, uncut(last.basis)), problem.per_row(over)
    q_values = signed(model, np.where(ended, problem.per_row(final), q_values))
    return replace(solution, choices=Choices(q_values, tied | ended, model.starts, model.row_actions))


def _posed(model: Model, target: Target) -> Problem:
    problem = settle(model, chosen_discount(model, 1))._replace(pointwise=True)
    return problem if target.for_total else problem.paying(np.zeros_like(problem.rewards))


def _sure_within(graph: Graph, target: Target, steps: int, worst: bool) -> Array:
    """The states from which the best policy, or the `worst`, is sure to reach the goal in so many steps."""
    moving = _moving(graph, target) & ~graph.ending
    return graph.steps_to(target.goal, moving, every_row=worst, every_outcome=True) <= steps


def _moving(graph: Graph, target: Target) -> Array:
    return ~(target.goal | target.avoid)[graph.owners]


def _seeking(graph: Graph, target: Target) -> Prospects:
    moving = _moving(graph, target)
    usable, steps = sure_to_finish(graph, moving & ~graph.ending, target.goal, np.zeros_like(moving))
    sure, policy = steps < NEVER, graph.heading(steps, usable)
    if not sure.all():
        steps = graph.steps_to(target.goal, moving)
        policy = np.where(sure, policy, graph.heading(steps, moving))
    return Prospects(sure, steps < NEVER, usable | ~(moving & sure[graph.owners]), policy)


def _shunning(graph: Graph, target: Target) -> Prospects:
    moving = _moving(graph, target)
    possible = graph.steps_to(target.goal, moving, every_row=True) < NEVER
    missing = moving & graph.ending
    if possible.all() and not missing.any():
        return Prospects(possible, possible, graph.all_rows(), graph.starts[:-1])
    steps = graph.steps_to(~possible | graph.having(missing), moving)
    sure = steps == NEVER
    usable = ~moving | np.where(
        possible[graph.owners], sure[graph.owners] | missing | graph.leading_to(~sure), ~graph.leading_to(possible)
    )
    return Prospects(sure, possible, usable, graph.heading(steps, usable, missing))
