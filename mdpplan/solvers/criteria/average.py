"""The long-run average reward, or gain. An ended episode earns 0 a step."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from mdpplan.model import Model
from mdpplan.solvers.bellman import action_values
from mdpplan.solvers.bounds import MARGIN, row_noise
from mdpplan.solvers.criteria.total.certificate import solved
from mdpplan.solvers.criteria.total.quotient import merge
from mdpplan.solvers.graph.end_components import end_components
from mdpplan.solvers.linear.evaluator import HUGE
from mdpplan.solvers.linear.long_run import LongRun, long_run
from mdpplan.solvers.methods.automatic import automatic
from mdpplan.solvers.methods.multichain_policy_iteration import multichain_policy_iteration
from mdpplan.solvers.occupancy import long_run_shares, occupancy
from mdpplan.solvers.problem import UNIT, Problem
from mdpplan.solvers.results import AverageSolution
from mdpplan.solvers.run import Ending, Rule, run
from mdpplan.solvers.settings import PATIENCE, Settings
from mdpplan.solvers.settling import exact_advice, exact_twin, row_notes, signed
from mdpplan.solvers.steps import Start, Step, Watcher
from mdpplan.storage import Array
from mdpplan.storage.segments import magnitude

LEAKS = 1e-7, 1e-10, 1e-13  # 1 − discount
MOST_ITERATIONS = 200  # at each; this is only a start
EXACT_DIGITS = 10_000  # in exact values; with more, the dozens of solves of policy iteration would take too long


@np.errstate(all="ignore")
def average_reward(model: Model, settings: Settings, pose: Callable[[Model], Problem]) -> AverageSolution:
    """The best gain of the problem that `pose` makes; among the policies that earn it, the best bias."""
    problem = pose(model)
    found, has_choices = _by_policy_iteration(model, settings, problem), len(problem.rewards) > problem.states
    if found.beyond_doubles and (twin := exact_twin(model, EXACT_DIGITS if has_choices else math.inf)):
        return _in_fractions(model, problem, average_reward(twin, Settings(occupancy=settings.occupancy), pose))
    if found.beyond_doubles and has_choices:
        found = _for_gain_alone(model, settings, problem) or found
    if not settings.occupancy:
        return found.solution
    shares = occupancy(long_run_shares, model, lambda model: pose(model).restricted(found.policy))
    return found.solution._replace(occupancy=shares)


class Found(NamedTuple):
    solution: AverageSolution
    policy: Array  # as rows of the problem
    beyond_doubles: bool  # whether the gain is unproven, though no cap stopped the run


def _by_policy_iteration(model: Model, settings: Settings, problem: Problem) -> Found:
    """From a far-sighted policy. Any working that is asked for is that of a separate run, from the first policy."""
    original, start, cap, watch = problem, settings.start(model, 1), settings.max_iterations, settings.watch
    first, its_run, iterations = start.first_policy(problem), None, None
    if nearer := None if settings.working else problem.unscattered():
        problem, first = nearer.problem, nearer.policy(first)
    if settings.working:
        iterations, _, stopped_by = _run(model, problem, first, cap, watch)
        cap, watch = cap if stopped_by else None, None
    if not (settings.working and cap):
        first, its_run = _far_sighted_policy(problem, first)
    number, step, stopped_by = _run(model, problem, first, cap, None if nearer else watch, its_run)
    assert step.gain is not None and step.evaluated is not None
    if problem.exact:
        error = loss = 0.0 if step.settled else math.inf
    else:
        error, loss = _bounds(problem, step.evaluated, step.gain, step.basis, settings.goal)
    gain, bias, policy = step.gain, step.basis, step.evaluated
    if nearer:
        problem, policy = original, nearer.original_policy(policy)
        gain, bias = gain[nearer.places], bias[nearer.places]
    size = magnitude(problem.rewards[policy]) + model.cancellation  # a penalty that is avoided excuses no error
    converged = error <= settings.goal or (not stopped_by and settings.accepts_limit(error, size))
    unproven = f"floating point cannot prove the gain here{exact_advice(model)}"
    shortfall = f"reached --max-iterations {cap}" if stopped_by else unproven
    solution = AverageSolution(
        model=model,
        gain=signed(model, gain + 0),
        bias=signed(model, bias + 0),
        policy=model.row_actions[policy].astype(int),
        iterations=iterations or number,
        converged=converged,
        error_bound=error,
        policy_loss_bound=loss,
        shortfall="" if converged else shortfall,
        notes=row_notes(model, 1.0),
    )
    return Found(solution, policy, not converged and not stopped_by)


def _for_gain_alone(model: Model, settings: Settings, problem: Problem) -> Found | None:
    """Try again with lower rewards on the cycles that must be left in the end, which changes no policy's gain.

    Where they pay well, the policy with the best bias lingers on them for longer than doubles can follow.
    """
    components, (_, inside) = problem.graph.components, end_components(problem.graph, problem.graph.all_rows())
    if not (passing := ~inside & problem.per_row((components.sizes > 1)[components.labels()])).any():
        return None
    behind = problem.best(np.where(passing, problem.rewards, -np.inf)) - problem.rewards  # the state's best such row
    hurried = problem._replace(rewards=np.where(passing, min(problem.rewards.min(), 0) - behind, problem.rewards))
    found = _by_policy_iteration(model, Settings(tolerance=settings.tolerance), hurried)
    if found.beyond_doubles:
        return None
    chain = problem.restricted(found.policy)
    bias = signed(model, long_run(chain).gain_and_bias(chain.rewards)[1] + 0)
    notes = (*found.solution.notes, "the gain is the best, but the bias may not be: lingering pays for too long")
    return found._replace(solution=found.solution._replace(bias=bias, notes=notes))


def _run(
    model: Model,
    problem: Problem,
    policy: Array,
    cap: int | None,
    watch: Watcher | None,
    its_run: LongRun | None = None,
) -> Ending:
    """The step returned is the last whose gain was optimal, if any was, and `evaluated` is the policy to print."""
    settled: deque[Step] = deque(maxlen=1)

    def steps() -> Iterator[Step]:
        for step in multichain_policy_iteration(problem, Start(problem.zeros(), policy), its_run):
            settled.extend([step] * step.settled)
            yield step

    ending = run(steps(), Rule(cap), lambda step: (model, problem, step), watch)
    if ending.last.settled and not ending.stopped_by:  # of the rows that tie in all three tests, the first
        return ending._replace(last=ending.last._replace(evaluated=ending.last.backup.policy))
    return ending._replace(last=settled[0] if settled else ending.last)


def _in_fractions(model: Model, problem: Problem, exact: AverageSolution) -> AverageSolution:
    """The exact answer for the fractions that the doubles print as. A rounding in each moves a gain by about 4 n."""
    error = 1.1 * (8 * problem.states + 4) * problem.relative_error * problem.largest_reward + problem.reward_error
    gain, bias = (np.clip(each, -HUGE, HUGE).astype(float) for each in (exact.gain, exact.bias))
    shares = None if exact.occupancy is None else exact.occupancy.astype(float)
    rounded = exact._replace(model=model, gain=gain, bias=bias, occupancy=shares)
    return rounded._replace(error_bound=error, policy_loss_bound=2 * error)


def _far_sighted_policy(problem: Problem, policy: Array) -> tuple[Array, LongRun | None]:
    """The best policy at a discount near 1, where multichain policy iteration had better start; and perhaps its run.

    A poor policy can have several wells, each of which takes too long to leave for doubles to tell its bias. While this
    one has, the discount is raised. The best gain so far is taken off the rewards, which keeps the values small.
    """
    if problem.exact:
        return _far_sighted_policy(problem.rounded(), policy)[0], None
    gain, enough = 0.0, 1e-7 * problem.largest_reward
    for leak in LEAKS:
        shifted = problem.paying(problem.rewards - gain)._replace(discount=1 - leak)
        for step in islice(automatic(shifted, Start(problem.zeros(), policy, patience=PATIENCE)), MOST_ITERATIONS):
            if step.evaluated is None and np.ptp(step.backup.values - step.basis) <= enough:
                break
        values, policy = step.basis, step.backup.policy if step.evaluated is None else step.evaluated
        if problem.graph.ending.any():
            return policy, None
        if (its_run := long_run(problem.restricted(policy))).is_brief:
            break
        gain += leak * values.max()
    return policy, its_run


def _bounds(problem: Problem, policy: Array, gain: Array, bias: Array, enough: float) -> tuple[float, float]:
    """How far `gain` can be from the best, and the most that the policy can gain less than the best."""
    chain = problem.restricted(policy)
    above = _most_gain(problem, gain, bias, enough)
    below = -_most_gain(chain._replace(rewards=-chain.rewards), -gain, -bias, enough)
    error, loss = max((above - gain).max(), (gain - below).max()), (above - below).max()
    return (float(error) * MARGIN, float(loss) * MARGIN) if error + loss < math.inf else (math.inf, math.inf)


def _most_gain(problem: Problem, gain: Array, bias: Array, enough: float) -> Array:
    """A proven ceiling on the best gain, which is thought to be `gain`.

    Within an end component no policy averages more than the largest `reward + P bias − bias` of its rows (Odoni, 1969).
    What is left is the choice of where to end up, which is a total-reward problem.
    """
    earned = action_values(problem, bias) - problem.per_row(bias) + row_noise(problem, bias)
    if_ended = 0 if problem.graph.ending.any() else -np.inf
    if (overall := max(earned.max(), if_ended)) - gain.min() <= enough / 2:
        return np.full(problem.states, overall)  # as is usual where all states have one gain; it takes no search
    components, inside = end_components(problem.graph, problem.graph.all_rows())
    ceilings = np.full(problem.states, -np.inf)
    np.maximum.at(ceilings, components[problem.graph.owners[inside]], earned[inside])
    highest = np.full(problem.states, max(ceilings.max(), if_ended))
    if (highest - gain).max() <= enough / 2:
        return highest
    looping = np.flatnonzero(ceilings > -np.inf)
    choice = merge(problem.paying(np.zeros(len(inside))), components, inside, looping, ceilings[looping])
    values, error, _ = solved(choice.problem)
    return np.fmin(highest, choice.original_values(values) + error + 2 * UNIT * magnitude(values))
