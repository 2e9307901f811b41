"""The one loop over a method's steps: when to stop, and what is then known."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mdpplan import limits
from mdpplan.errors import NoFiniteAnswer, UsageError
from mdpplan.model import Model, Number
from mdpplan.results import Choices, Solution, Stop
from mdpplan.solvers.automatic import automatic
from mdpplan.solvers.bellman import action_values, bellman_backup, tied_rows
from mdpplan.solvers.bounds import backup_noise
from mdpplan.solvers.criteria import Answer, Discounted, TotalReward
from mdpplan.solvers.linear_program import linear_program
from mdpplan.solvers.modified_policy_iteration import modified_policy_iteration
from mdpplan.solvers.policy_iteration import EndlessGain, last_step, policy_iteration
from mdpplan.solvers.problem import Problem, magnitude, row_notes, signed
from mdpplan.solvers.settings import TOLERANCE, Settings
from mdpplan.solvers.steps import Method, Start, Step
from mdpplan.solvers.value_iteration import value_iteration

METHODS: dict[str, Method] = {
    "vi": value_iteration,
    "pi": policy_iteration,
    "mpi": modified_policy_iteration,
    "lp": linear_program,
    "solve": automatic,
}
SWEEPING = "vi", "mpi"
UNDISCOUNTED_SWEEPS = 300_000  # the default cap at discount 1, where nothing limits how slowly sweeps converge
USEFUL_ACCURACY = 1e-5  # a bound above this share of the values is no answer, unless a discount explains it
EXACT_FROM_SCRATCH = 30  # states; with more, exact policy iteration starts from the floating-point policy


class Ending(NamedTuple):
    answer: Answer
    iterations: int
    stopped_by: Stop
    route: str = ""


def optimize(model: Model, problem: Problem, method: str, settings: Settings) -> Solution:
    start = settings.start(model)
    if problem.exact and method == "lp":
        raise UsageError("HiGHS works in floating point: use pi or solve for exact values")
    if problem.exact and method in SWEEPING and not settings.textbook:
        raise UsageError(f"{method} only approaches the exact values: use pi or solve, or give --iterations")
    if problem.exact and method in SWEEPING:
        limits.EXACT_STEPS.check((settings.iterations or 0) * (1 + (start.sweeps or 0) * (method == "mpi")))
    answer, iterations, stopped_by, route = (_as_taught if settings.textbook else _until_proven)(
        model, problem, method, start, settings
    )
    converged = stopped_by in ("bound", "change") or (stopped_by == "iterations" and answer.error <= start.tolerance)
    if stopped_by == "precision" and start.tolerance >= TOLERANCE:
        share = (
            USEFUL_ACCURACY if problem.discount == 1 else min(USEFUL_ACCURACY + 1e-12 / (1 - problem.discount), 0.01)
        )
        converged = answer.error < share * (magnitude(answer.values) + model.cancellation)
    choices = None
    if settings.choices:
        q_values = action_values(problem, answer.values)
        tied = tied_rows(problem, answer.values, q_values, answer.slack)
        tied[answer.policy] = True
        choices = Choices(signed(model, q_values), tied)
    return Solution(
        signed(model, answer.values), model.row_actions[answer.policy].astype(int), method, problem.discount,
        iterations, bool(converged), float(answer.error), float(answer.loss), stopped_by, start.tolerance, route,
        choices, row_notes(model, problem.discount),
    )  # fmt: skip


def default_cap(exact: bool, discount: Number) -> float:
    """How many sweeps VI and MPI may take when the user sets no cap."""
    return limits.EXACT_STEPS.most if exact else UNDISCOUNTED_SWEEPS if discount == 1 else math.inf


def _until_proven(model: Model, problem: Problem, method: str, start: Start, settings: Settings) -> Ending:
    """Stop once every value is proven to be within the tolerance, or rounding allows no more progress."""
    criterion = _criterion(model, problem)
    stopped_by: Stop = "precision"
    due, record, record_at = 1, math.inf, 0
    for number, step, capped in _steps(problem, criterion, method, start, settings):
        if not capped and (number < due or not step.settled):
            continue
        due = number + 1 + number // 64  # a proof costs more than a small sweep, and late ones are seldom the last
        found = criterion.estimate(step, start.tolerance)
        if found.error <= start.tolerance and (step.settled or not problem.exact):
            stopped_by = "bound"
            break
        if capped:
            return Ending(criterion.conclude(found, 0), number, "cap", step.route)
        if found.error < 0.99 * record:
            record, record_at = found.error, number
        stalled = number - record_at > max(10, number // 4) and criterion.rounding_can_explain(found)
        if stalled or found.error <= 2 * found.floor:
            break
    route, last = step.route, step if stopped_by == "bound" else None
    if stopped_by == "precision":
        found = criterion.polished(step.values, start.tolerance)
        stopped_by = "bound" if found.error <= start.tolerance else "precision"
        route = route or ("finished by a linear solve, at the limit of rounding" if method in SWEEPING else "")
    return Ending(criterion.conclude(found, 2 * min(found.error, start.tolerance), last), number, stopped_by, route)


def _as_taught(model: Model, problem: Problem, method: str, start: Start, settings: Settings) -> Ending:
    """Stop after a given number of iterations, or when one changes little; for PI, when the policy stands."""
    try:
        criterion: Discounted | TotalReward | None = _criterion(model, problem)
    except NoFiniteAnswer:
        if settings.iterations is None or method not in SWEEPING:
            raise
        criterion = None  # a fixed number of sweeps is well defined all the same
    values, number, capped = start.values, 0, False
    if settings.iterations != 0:
        working = Discounted(problem) if method in SWEEPING or criterion is None else criterion
        for number, step, at_cap in _steps(problem, working, method, start, settings):
            done = (
                _changed_little(problem, step, start) if settings.iterations is None else number == settings.iterations
            )
            if done or at_cap:
                capped = not done
                break
        values = working.shown(step).values
    if criterion is None:
        answer = Answer(values, bellman_backup(problem, values).policy, math.inf, math.inf)
    else:
        answer = criterion.audit(values)
    if capped or settings.iterations is None:
        return Ending(answer, number, "cap" if capped else "change")
    return Ending(answer, settings.iterations, "iterations")  # once PI's policy stands, more iterations change nothing


def _changed_little(problem: Problem, step: Step, start: Start) -> bool:
    if step.sweeps is None:
        return step.settled
    change, size = step.change, magnitude(step.values)
    return change <= start.tolerance or change <= backup_noise(problem, size, size)


def _criterion(model: Model, problem: Problem) -> Discounted | TotalReward:
    return TotalReward(model, problem) if problem.discount == 1 else Discounted(problem)


def _steps(
    problem: Problem, criterion: Discounted | TotalReward, method: str, start: Start, settings: Settings
) -> Iterator[tuple[int, Step, bool]]:
    """Each step with its number, and whether it has reached the cap."""
    working, start = criterion.problem, criterion.begin(start)
    if working.exact and not settings.textbook and working.states > EXACT_FROM_SCRATCH:
        rough = last_step(working.rounded_to(np.float64), np.zeros(working.states), start.policy)
        start = start._replace(policy=rough.evaluated)
    uncapped = settings.max_iterations is None and settings.iterations is None and method in SWEEPING
    budget = default_cap(problem.exact, problem.discount) if uncapped else math.inf
    with suppress(EndlessGain):  # the values are known to be finite, so rounding has ruined a solve
        for number, step in enumerate(METHODS[method](working, start), 1):
            if settings.watch:
                settings.watch(number, problem, criterion.shown(step))
            budget -= 1 + (step.sweeps or 0)
            yield number, step, budget <= 0 or number == settings.max_iterations
