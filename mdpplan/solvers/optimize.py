"""An infinite horizon: one of `METHODS` on a criterion, under either stopping rule, and what is then known."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from mdpplan import limits
from mdpplan.errors import NoFiniteAnswer, UsageError
from mdpplan.model import Model
from mdpplan.solvers.criteria import Answer, Criterion
from mdpplan.solvers.criteria.discounted import Discounted, Unbounded
from mdpplan.solvers.methods import METHODS, Method
from mdpplan.solvers.problem import UNIT, Problem
from mdpplan.solvers.results import Choices, Solution, Stop
from mdpplan.solvers.run import Ending, FixedCount, Rule, UntilProven, UntilSmallChange, run
from mdpplan.solvers.settings import Settings
from mdpplan.solvers.settling import chosen_discount, exact_advice, exact_twin, row_notes, settle, signed
from mdpplan.storage.segments import finite_magnitude

UNDISCOUNTED_SWEEPS = 300_000  # the default cap at discount 1, where nothing limits how slowly sweeps converge

Posing = Callable[[Model], Criterion]  # a question, which can also be put to the same model in fractions


class Outcome(NamedTuple):
    criterion: Criterion
    answer: Answer
    iterations: int
    stopped_by: Stop
    route: str = ""


def criterion_of(model: Model, problem: Problem, sweeps_only: bool = False) -> Criterion:
    """With `sweeps_only`, a fixed number of plain sweeps is all that is wanted, and those are always well defined."""
    if problem.discount < 1:
        return Discounted(model, problem)
    from mdpplan.solvers.criteria.total import TotalReward

    try:
        return TotalReward(model, problem)
    except NoFiniteAnswer:
        if not sweeps_only:
            raise
        return Unbounded(model, problem)


def best_policy(model: Model, method: str, settings: Settings) -> Solution:
    """The optimal values and policy for the model's rewards."""
    sweeps_only = settings.iterations is not None and METHODS[method].sweeping

    def pose(model: Model) -> Criterion:
        return criterion_of(model, settle(model, chosen_discount(model, settings.discount)), sweeps_only)

    return optimize(model, pose, method, settings)


def optimize(model: Model, pose: Posing, name: str, settings: Settings) -> Solution:
    criterion, method = pose(model), METHODS[name]
    if settings.textbook:
        outcome = _as_taught(criterion, method, settings)
    elif settings.working and settings.stop is None:
        outcome = _as_taught(criterion, method, settings._replace(stop="change"))
        if outcome.stopped_by != "cap":
            proven = _until_proven(criterion, METHODS["solve"], Settings(tolerance=settings.tolerance))
            outcome = proven._replace(iterations=outcome.iterations, route="")
    else:
        outcome = _until_proven(criterion, method, settings)
    if outcome.stopped_by == "precision" and not _converged(outcome, settings):
        outcome = _in_fractions(outcome, pose, settings)
    return _solution(outcome, name, settings)


def _until_proven(criterion: Criterion, method: Method, settings: Settings) -> Outcome:
    if criterion.problem.exact and method.sweeping:
        raise UsageError(f"{method.title} only approaches the exact values: use pi or solve, or give --iterations")
    tolerance = settings.goal
    rule = UntilProven(criterion, tolerance, settings.max_iterations, _default_cap(criterion, method, settings))
    number, step, stopped_by = _run(criterion, method, rule, settings)
    if stopped_by == "bound":
        answer = criterion.conclude(rule.found, 2 * rule.found.error, step)
        return Outcome(criterion, answer, number, "bound", step.route)
    if stopped_by == "cap":
        return Outcome(criterion, criterion.conclude(rule.found, 0), number, "cap", step.route)
    found = criterion.polished(step, tolerance)
    answer = criterion.conclude(found, 2 * min(found.error, tolerance))
    route = "finished by a linear solve, at the limit of rounding" if method.sweeping else step.route
    return Outcome(criterion, answer, number, "bound" if found.error <= tolerance else "precision", route)


def _as_taught(criterion: Criterion, method: Method, settings: Settings) -> Outcome:
    """Plain iterations, of which the last is returned as it stands."""
    method, wanted, cap = METHODS.get(method.taught_as or "", method), settings.iterations, settings.max_iterations
    model, original = criterion.model, criterion.original
    start, working = settings.start(model, original.discount), criterion
    if wanted == 0:
        return Outcome(criterion, criterion.audit(start.values), 0, "iterations")
    if method.sweeping:
        working = criterion.for_plain_sweeps() if wanted is None else Discounted(model, original)
        sweeps = 1 + (start.sweeps or 0) * ("eval_sweeps" in method.options)
        limits.EXACT_STEPS.check((wanted or 0) * sweeps * original.exact)
    budget = _default_cap(criterion, method, settings)
    rule = FixedCount(wanted, cap) if wanted else UntilSmallChange(working.problem, settings.goal, cap, budget)
    number, step, stopped_by = _run(working, method, rule, settings)
    answer = criterion.audit(working.shown(step).values)
    if wanted and stopped_by != "cap":  # once policy iteration's policy stands, more iterations change nothing
        return Outcome(criterion, answer, wanted, "iterations")
    return Outcome(criterion, answer, number, stopped_by or "change")


def _run(criterion: Criterion, method: Method, rule: Rule, settings: Settings) -> Ending:
    model, original = criterion.model, criterion.original
    steps = criterion.steps(method, settings.start(model, original.discount))
    return run(steps, rule, lambda step: (model, original, criterion.shown(step)), settings.watch)


def _default_cap(criterion: Criterion, method: Method, settings: Settings) -> float:
    """How many sweeps a sweeping method may take when the user sets no cap."""
    if settings.max_iterations or not method.sweeping:
        return math.inf
    if criterion.problem.exact:
        return limits.EXACT_STEPS.most
    return UNDISCOUNTED_SWEEPS if criterion.problem.discount == 1 else math.inf


def _in_fractions(outcome: Outcome, pose: Posing, settings: Settings) -> Outcome:
    """Solve exactly a small model at discount 1 that doubles cannot prove.

    The fractions are those that the doubles print as, so each may be off by a rounding. By the Markov chain tree
    theorem, that moves a value by at most 2 n such roundings of what it would be if no rewards cancelled (O'Cinneide,
    1993), however slow the chain is.
    """
    criterion, problem = outcome.criterion, outcome.criterion.original
    if problem.discount < 1 or problem.reward_error or not (twin := exact_twin(criterion.model)):
        return outcome
    with suppress(NoFiniteAnswer, OverflowError):  # the exact values may be too large for doubles
        exact = pose(twin)
        answer = _until_proven(exact, METHODS["solve"], Settings()).answer
        share = 1.1 * (2 * problem.states + 1) * 2 * problem.relative_error + 2 * UNIT
        error = share * exact.size_without_cancelling(answer)
        if error < outcome.answer.error:
            answer = Answer(answer.values.astype(float), answer.policy, error, 2 * error)
            stopped_by: Stop = "bound" if error <= settings.goal else "precision"
            return Outcome(criterion, answer, outcome.iterations, stopped_by, "finished in exact arithmetic")
    return outcome


def _converged(outcome: Outcome, settings: Settings) -> bool:
    problem, answer = outcome.criterion.original, outcome.answer
    if outcome.stopped_by == "iterations":
        return answer.error <= settings.goal
    if outcome.stopped_by != "precision":
        return outcome.stopped_by != "cap"
    size = finite_magnitude(answer.values) + outcome.criterion.model.cancellation
    return settings.accepts_limit(answer.error, 1 if problem.pointwise else size, problem.discount)


def _solution(outcome: Outcome, method: str, settings: Settings) -> Solution:
    criterion, answer, iterations, stopped_by, route = outcome
    model, problem = criterion.model, criterion.original
    solution = Solution(
        model=model,
        values=signed(model, answer.values),
        policy=model.row_actions[answer.policy].astype(int),
        method=method,
        discount=problem.discount,
        iterations=iterations,
        converged=bool(_converged(outcome, settings)),
        error_bound=float(answer.error),
        policy_loss_bound=float(answer.loss),
        stopped_by=stopped_by,
        tolerance=settings.goal,
        relative=problem.pointwise,
        route=route,
        notes=row_notes(model, problem.discount),
    )
    if settings.choices:
        q_values, tied = criterion.choices(answer)
        solution = replace(solution, choices=Choices(signed(model, q_values), tied, model.starts, model.row_actions))
    return replace(solution, shortfall=_shortfall(outcome, settings)) if solution.fell_short else solution


def _shortfall(outcome: Outcome, settings: Settings) -> str:
    if outcome.stopped_by != "cap":
        advice = exact_advice(outcome.criterion.model)
        methods = ", with `pi` or `solve`" if advice and not outcome.criterion.original.pointwise else ""
        return f"floating point cannot prove the tolerance {settings.goal:g} here{advice}{methods}"
    if settings.max_iterations:
        return f"reached --max-iterations {settings.max_iterations}"
    cap = _default_cap(outcome.criterion, METHODS["vi"], settings)
    return f"reached the default cap of {cap:,} sweeps; use `mdpplan pi`, or set --max-iterations"
