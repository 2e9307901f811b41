"""Multichain policy iteration, for the long-run average reward (Howard, 1960; Puterman, 1994, section 9.2).

A policy is improved on its gain g if it can be, else on its bias h, else on the next term of its values' expansion
round discount 1 (Veinott, 1966). The last is what makes the final bias the best among those of gain-optimal policies.
"""

import math
from collections.abc import Iterator

import numpy as np

from mdpplan.solvers.bellman import Backup, action_values, term_sizes
from mdpplan.solvers.graph.end_components import end_components
from mdpplan.solvers.linear.long_run import LongRun, long_run
from mdpplan.solvers.problem import Problem
from mdpplan.solvers.steps import Start, Step
from mdpplan.storage import Array
from mdpplan.storage.segments import magnitude, usual_size


def multichain_policy_iteration(problem: Problem, start: Start, run: LongRun | None = None) -> Iterator[Step]:
    """A step is `settled` once its gain is optimal. It ends early at a policy whose bias doubles cannot hold.

    `run` is the first policy's, if that is known.
    """
    policy, tried, trusted = start.first_policy(problem), set(), problem.graph.all_rows()
    best_gain = None  # the last policy's, if that passed the test of gain
    while True:
        run = run or long_run(problem.restricted(policy))
        gain, bias = run.gain_and_bias(run.chain.rewards)
        improved, tests_passed = _improve(problem, policy, run, gain, bias, trusted) if run.is_brief else (policy, 0)
        backup = Backup(action_values(problem, bias)[improved] - gain, improved)
        yield Step(bias, backup, policy, sweeps=None, settled=tests_passed >= 2, gain=gain)
        tried.add(policy.astype(np.int64).tobytes())
        if tests_passed == 3 or improved.astype(np.int64).tobytes() in tried:
            return
        if best_gain is not None and not tests_passed and not problem.exact:
            trusted &= _ties_to_trust(problem, best_gain - gain > _tie_width(problem, run, magnitude(gain)))
        policy, run, best_gain = improved, None, gain if tests_passed else None


def _improve(
    problem: Problem, policy: Array, run: LongRun, gain: Array, bias: Array, trusted: Array
) -> tuple[Array, int]:
    """A better policy, and how many of the three tests the old one passed. If all, the first rows that tie."""
    free = problem.paying(0 * problem.rewards)

    def tests() -> Iterator[tuple[Array, "Array | float"]]:
        """Each row's score, and the size of the terms in it."""
        yield action_values(free, gain), max(magnitude(gain), run.recurring_reward)
        yield action_values(problem, bias), _sizes(problem, bias, run.chain.rewards)
        # Where all rewards are equal, the bias is only rounding, and then the next term has nothing to say.
        if problem.exact or magnitude(bias) > problem.tie * usual_size(run.chain.rewards) * min(run.duration, 1e6):
            _, next_term = run.gain_and_bias(-bias)
            yield action_values(free, next_term), _sizes(free, next_term, bias)

    tied = problem.graph.all_rows()
    for passed, (scores, size) in enumerate(tests()):
        scores = np.where(tied, scores, -np.inf)
        tied = problem.best(scores) - scores <= _tie_width(problem, run, size)
        if not tied[policy].all():
            return np.where(tied[policy], policy, problem.first_best(scores)), passed
        tied &= trusted | problem.graph.taken_by(policy)
        if np.count_nonzero(tied) == problem.states:
            break
    return problem.first_best(tied), 3


def _sizes(problem: Problem, values: Array, solved_from: Array) -> "Array | float":
    """A solver's error is of the usual size everywhere. A huge penalty blurs only the rows that it has a part in."""
    if problem.exact:
        return 0.0
    return np.maximum(term_sizes(problem, values), usual_size(values) + usual_size(solved_from))


def _tie_width(problem: Problem, run: LongRun, size: "Array | float") -> "Array | float":
    """How far apart rounding can put equal scores, whose terms are of this size."""
    return 4 * problem.tie * size * math.sqrt(min(run.duration, 1e6))


def _ties_to_trust(problem: Problem, fallen: Array) -> Array:
    """A row may seem to tie on gain, and yet lose a little at each of very many steps.

    It would be taken for its bias and dropped for its gain, round after round. So where the gain has `fallen`, only the
    rows within end components are trusted. Those are the only ones by which a better bias can lead to a better gain.
    """
    return end_components(problem.graph, problem.graph.all_rows())[1] | ~problem.per_row(fallen)
