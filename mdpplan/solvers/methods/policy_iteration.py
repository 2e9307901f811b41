"""Policy iteration: evaluate the policy, improve it, and repeat until it stands (Howard, 1960)."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from mdpplan.solvers.bellman import Backup, Memory, action_values, bellman_backup, term_sizes
from mdpplan.solvers.linear.evaluator import Evaluator
from mdpplan.solvers.problem import Problem
from mdpplan.solvers.shortcuts import Shortcuts
from mdpplan.solvers.steps import Start, Step
from mdpplan.storage import Array
from mdpplan.storage.segments import magnitude

NOISE = 1e-12  # a gain below this share of the values may be the error of an iterative solve
RUINOUS = 1e11  # values this many times the largest reward leave too few digits to choose actions by


class EndlessGain(Exception):
    """At discount 1, improving a policy that finishes gave one that does not. So a loop on its way pays."""

    def __init__(self, state: int) -> None:
        self.state = state


def policy_iteration(problem: Problem, start: Start) -> Iterator[Step]:
    """At discount 1 the first policy must finish."""
    policy, values = start.first_policy(problem), start.values
    evaluate, memory = Evaluator(), Memory()
    history = History(problem, start, evaluate)
    while True:
        values = evaluate(problem.restricted(policy), values, start.residual / 2)
        backup = bellman_backup(problem, values, memory=memory)
        following = history.after(policy, improve(problem, policy, values, backup), values, backup)
        yield Step(values, backup, policy, sweeps=None, settled=following is None)
        if following is None:
            return
        policy = history.checked(following, values)


def improve(problem: Problem, policy: Array, values: Array, backup: Backup) -> Array:
    """Take the backup's action wherever it beats the policy's by more than rounding."""
    states = np.flatnonzero(backup.policy != policy)
    own, rival = problem.restricted(policy[states]), problem.restricted(backup.policy[states])
    rounding = 0 if problem.exact else 2 * problem.tie * np.maximum(term_sizes(own, values), term_sizes(rival, values))
    better = states[backup.values[states] - action_values(own, values) > rounding]
    improved = policy.copy()
    improved[better] = backup.policy[better]
    return improved


def while_finite(steps: Iterator[Step]) -> Iterator[Step]:
    """For a problem known to have finite values, where only rounding can make a loop seem to pay."""
    with suppress(EndlessGain):
        yield from steps


def last_step(problem: Problem, start: Start, rounds: int | None = None) -> Step:
    """Run policy iteration on such a problem, to its end or for so many rounds."""
    return deque(islice(while_finite(policy_iteration(problem, start)), rounds), maxlen=1)[0]


class History:
    """What the textbook's loop needs in floating point, and on long chains: a memory of the policies so far."""

    def __init__(self, problem: Problem, start: Start, evaluate: Evaluator) -> None:
        self.problem, self.start, self.evaluate, self.shortcuts = problem, start, evaluate, Shortcuts(problem)
        self.noisy_rounds = 0
        self.tried: set[int] = set()
        self.last: Array | None = None  # the policy just evaluated, unless the run is starting afresh
        self.may_restart = problem.discount == 1 and not problem.exact

    def after(self, policy: Array, improved: Array, values: Array, backup: Backup) -> Array | None:
        """The policy to go on with, or None if this one stands."""
        if self.may_restart and magnitude(values) > RUINOUS * self.problem.largest_reward:
            # The policy finishes, but only after some 1e11 steps or more. Start afresh from one that hurries.
            self.may_restart, self.last = False, None
            if ((hurried := self.problem.graph.quickest_exits()) != policy).any():
                return hurried
        self.tried.add(_fingerprint(policy))
        self.last = policy
        # Meeting any earlier policy again, not only the last, can only be rounding's doing.
        gains = backup.values - values
        settled = _fingerprint(improved) in self.tried or gains.max() <= self.start.residual
        return None if settled or self._only_noise_is_left(gains, values) else improved

    def _only_noise_is_left(self, gains: Array, values: Array) -> bool:
        """Among actions that tie, an iterative solver's error would pick a new policy every round."""
        sizes = abs(values) if self.problem.pointwise else magnitude(values)
        is_noise = self.evaluate.iterated and (gains <= NOISE * sizes).all()
        self.noisy_rounds = self.noisy_rounds + 1 if is_noise else 0
        return self.noisy_rounds > 2

    def checked(self, policy: Array, values: Array) -> Array:
        """The next policy, if it finishes; and once patience has run out, perhaps a better one."""
        if self.problem.discount == 1 and (trapped := self.problem.graph.trapped(policy)).any():
            raise EndlessGain(int(trapped.argmax()))
        if len(self.tried) <= self.start.patience or self.last is None or self.problem.exact:
            return policy
        better = self.shortcuts(self.last, policy, values, self.evaluate)
        return policy if _fingerprint(better) in self.tried else better


def _fingerprint(policy: Array) -> int:
    return hash(policy.astype(np.int64).tobytes())
