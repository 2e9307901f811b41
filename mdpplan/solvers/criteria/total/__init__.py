"""The expected total reward, at discount 1. Methods work on a reduced problem, and users see the original.

First the states are cut out whose values the graph alone tells, such as dead ends. Then the rest is `reduce`d.
"""

import math
from collections.abc import Iterator
from copy import copy

import numpy as np

from mdpplan.errors import NoFiniteAnswer
from mdpplan.model import NO_ACTION, Model
from mdpplan.model.names import counted
from mdpplan.solvers.bellman import Backup, action_values, bellman_backup, compared, tied_rows
from mdpplan.solvers.bounds import MARGIN, Estimate, backup_noise
from mdpplan.solvers.criteria import Answer, Criterion
from mdpplan.solvers.criteria.total.certificate import Certificate, optimal_step, sizes_of
from mdpplan.solvers.criteria.total.quotient import Known, Quotient
from mdpplan.solvers.criteria.total.reduction import DeadEnds, NoTotal, Reduction, reduce
from mdpplan.solvers.methods import Method
from mdpplan.solvers.methods.policy_iteration import while_finite
from mdpplan.solvers.problem import UNIT, Problem
from mdpplan.solvers.steps import Start, Step, difference
from mdpplan.storage import Array
from mdpplan.storage.segments import finite_magnitude, magnitude, owners_of

ADVICE = "; use a discount below 1, or `mdpplan average` (with --policy, for a given one)"


class TotalReward(Criterion):
    """Raises NoFiniteAnswer if a loop gains without limit, or has no total."""

    def __init__(self, model: Model, problem: Problem, known: Known | None = None, may_idle: bool = True) -> None:
        super().__init__(model, problem)
        self.may_idle = may_idle
        try:
            self._reduce(known)
        except DeadEnds as dead:
            self._reduce(_dead_ends(model, problem, dead.states))
        self._worth_proving = math.inf  # a proof takes linear solves, so it waits for a change this small
        self._proven: tuple[Estimate, Answer] | None = None  # the last proof, which finds the policy too
        self._given_start: Step | None = None

    def _reduce(self, known: Known | None) -> None:
        self.known, self.cut = known, known.cut(self.original) if known else Quotient.unchanged(self.original)
        try:
            if known and known.loopless:
                self.reduction = Reduction.none(self.cut.problem)
            else:
                self.reduction = reduce(self.cut.problem, self.may_idle, can_finish=bool(known and known.finishing))
        except NoTotal as loop:
            total, better = ("cost", "falls") if self.model.minimize else ("reward", "grows")
            reason = "undefined: it can rise and fall for ever on a loop that breaks even"
            reason = f"unbounded: it {better} for ever on a loop that need never end" if loop.gains else reason
            name = self.model.states[int((self.cut.components == loop.state).argmax())]
            advice = ADVICE if self.may_idle else ""
            raise NoFiniteAnswer(f"state {name}: the total {total} is {reason}{advice}") from None
        self.problem = self.reduction.problem

    def optimum(self, tolerance: float = 0.0) -> Answer:
        """The answer by the quickest method, for a caller that has no run to show."""
        return self.conclude(self._certified(optimal_step(self.problem), tolerance), 0)

    def steps(self, method: Method, start: Start) -> Iterator[Step]:
        values = self.reduction.reduced_values(self.cut.merged_values(start.values))
        if self.known:
            values[-2:] = 0  # the last two states stand for the known ones, and have no say in where to start
        if start.policy is None and start.patience < math.inf:
            policy = self._first_policy()
        else:
            taken = self.original.graph.taken_by(start.first_policy(self.original))
            policy = self.reduction.reduced_policy(self.cut.merged_rows(taken))
        if start.policy is not None and not method.sweeping and (self._policy_of(policy) != start.policy).any():
            self._given_start = self._mending(start.policy, self._policy_of(policy))
            yield self._given_start
        yield from while_finite(super().steps(method, start._replace(values=values, policy=policy)))

    def shown(self, step: Step) -> Step:
        if step is self._given_start or not (self.known or self.reduction.changed):
            return step
        basis, values = map(self._original_values, (step.basis, step.backup.values))
        return step._replace(
            basis=basis,
            backup=Backup(values, self.known.policy if self.known else self.original.starts[:-1]),
            evaluated=None if step.evaluated is None else self._policy_of(step.evaluated),
            swept=step.swept and (self._original_values(step.values), None),
        )

    def for_plain_sweeps(self) -> Criterion:
        plain = copy(self)
        plain.reduction, plain.problem = Reduction.none(self.cut.problem), self.cut.problem
        return plain

    def choices(self, answer: Answer) -> tuple[Array, Array]:
        q_values, tied = super().choices(answer)
        if self.known:
            tied = np.where(self.original.per_row(self.known.states), True, tied) & self.known.usable
        return q_values, tied

    def size_without_cancelling(self, answer: Answer) -> float:
        problem = self.cut.problem
        if not problem.rewards.min() < 0 < problem.rewards.max():
            return 1.0 if problem.pointwise else finite_magnitude(answer.values)
        size = magnitude(TotalReward(self.model, problem.paying(abs(problem.rewards))).optimum().values)
        return size / problem.largest_reward if problem.pointwise else size

    def estimate(self, step: Step, tolerance: float) -> Estimate:
        values = step.values
        if step is self._given_start:
            return Estimate(self.problem.zeros(), math.inf)
        if step.sweeps is None:
            return self._certified(step, tolerance)._replace(floor=math.inf)
        change, noise = step.change, backup_noise(self.problem, magnitude(values), magnitude(values))
        if change > max(noise, min(tolerance, self._worth_proving)):
            return Estimate(values, math.inf)
        found = self._certified(step, tolerance)
        self._worth_proving = change * min(0.7, max(1e-3, tolerance / max(found.error, tolerance)))
        return found._replace(floor=math.inf) if change <= noise else found

    def rounding_can_explain(self, found: Estimate) -> bool:
        return found.error < math.inf

    def polished(self, step: Step, tolerance: float) -> Estimate:
        if step.sweeps is None and self._proven and self._proven[0].values is step.values:
            return self._proven[0]
        return self._certified(optimal_step(self.problem, self._greedy(step.values)), tolerance)

    def conclude(self, found: Estimate, slack: float, last: Step | None = None) -> Answer:
        if self._proven and self._proven[0].values is found.values:
            return self._proven[1]
        return self.audit(self._original_values(found.values))

    def audit(self, values: Array) -> Answer:
        original, best = self.original, self.optimum()
        _, tied = compared(original, values)
        idling = self.cut.original_rows(self.reduction.idle.inside) & ~self.cut.inside
        worthless = idling & original.per_row(values <= 0)
        policy = original.graph.made_to_finish(original.first_best(tied), tied, original.graph.ending | worthless)
        policy = np.where(abs(values) == math.inf, best.policy, policy)
        error = (magnitude(difference(values, best.values)) + best.error) * MARGIN
        try:
            own = TotalReward(self.model, original.restricted(policy)).optimum()
        except NoFiniteAnswer:
            return Answer(values, policy, error, math.inf)
        shortfall = max(float(difference(best.values, own.values).max()), 0)
        return Answer(values, policy, error, (shortfall + best.error + own.error) * MARGIN)

    def _certified(self, step: Step, tolerance: float) -> Estimate:
        """The bound on a step's values. Its lower half is what the policy that goes with them is proven to earn."""
        values, exact = step.values, self.problem.exact
        if exact and step.change:
            return Estimate(values, math.inf)
        finishing = step.evaluated if step.sweeps is None else self._greedy(values)
        assert finishing is not None
        proof, rounding = (None, 0.0) if exact else self._certificate(values, tolerance / 2)
        above, distance = proof.margin_above(finishing) if proof else (0.0, 0.0)
        below, policy, slack = math.inf, None, 0.0
        for width, candidate in self._policies(values, 2 * distance if above < math.inf else 0):
            if policy is not None and np.array_equal(candidate, policy):
                continue
            margin = self._margin_below(proof, candidate) + rounding if proof else 0.0
            if policy is None or margin < below:
                below, policy, slack = margin, candidate, width
            if below <= max(tolerance / 2, 2 * distance) < math.inf:
                break
        if proof and below > max(tolerance / 2, 1000 * distance):  # they all dawdle, so solve for one that does not
            safest = self.reduction.original_policy(self.problem.graph.taken_by(proof.safest_policy()))
            if (margin := self._margin_below(proof, safest) + rounding) < below:
                below, policy, slack = margin, safest, 0.0
        assert policy is not None
        found = Estimate(values, 0.0 if exact else max(above + rounding, below))
        loss = 0.0 if exact else above + rounding + below
        self._proven = found, Answer(self._original_values(values), self._uncut(policy), found.error, loss, slack)
        return found

    def _certificate(self, values: Array, enough: float) -> tuple[Certificate, float]:
        """One that measures errors against the values that users see, and the rounding in getting back to those."""
        if not self.reduction.even.changed:
            return Certificate(self.problem, values, enough), 0.0
        seen = self.reduction.original_values(values)
        sizes = sizes_of(self.cut.problem, seen)
        proof = Certificate(self.problem, values, enough, self.reduction.reduced_sizes(sizes))
        return proof, 2 * UNIT * magnitude(seen / sizes)

    def _policies(self, values: Array, slack: float) -> Iterator[tuple[float, Array]]:
        """Greedy policies before the reduction, each with the slack of its ties, the most wanted first.

        Tiny losses add up on a policy that dawdles. If they do, narrow the ties, and then hurry.
        """
        if not self.reduction.changed:  # which is usual, and needs no search
            yield slack, bellman_backup(self.problem, values, slack).policy
        q_values = action_values(self.problem, values)
        for width, hurry in (slack, False), (0, False), (0, True):
            yield width, self.reduction.original_policy(tied_rows(self.problem, values, q_values, width), hurry)

    def _margin_below(self, proof: Certificate, policy: Array) -> float:
        if not self.reduction.changed:
            return proof.margin_below(policy)
        if not self.may_idle and self.cut.problem.graph.trapped(policy).any():
            return math.inf
        try:
            followed = reduce(self.cut.problem.restricted(policy))
        except (NoTotal, DeadEnds):
            return math.inf
        values = self.reduction.original_values(proof.values)
        merged, sizes = followed.reduced_values(values), sizes_of(self.cut.problem, values)
        moved = magnitude((followed.original_values(merged) - values) / sizes)
        own_proof = Certificate(followed.problem, merged, proof.enough, followed.reduced_sizes(sizes))
        return own_proof.margin_below(followed.problem.starts[:-1]) + 2 * moved

    def _first_policy(self) -> Array:
        """One that finishes soon."""
        if not (self.known and self.known.finishing) or self.reduction.changed:
            return self.problem.graph.quickest_exits()
        taken = self.cut.merged_rows(self.original.graph.taken_by(self.known.policy))
        taken[-2:] = True
        return np.flatnonzero(taken)

    def _greedy(self, values: Array) -> Array:
        return self.problem.graph.made_to_finish(bellman_backup(self.problem, values).policy)

    def _mending(self, given: Array, mended: Array) -> Step:
        """The user's first policy, with its own values, as a step of its own before one that finishes replaces it."""
        try:
            values = TotalReward(self.model, self.original.restricted(given)).optimum().values
        except NoFiniteAnswer:
            values = np.full(self.original.states, math.nan)
        best = np.maximum.reduceat(compared(self.original, values)[0], self.original.starts[:-1])
        return Step(values, Backup(best, mended), given, sweeps=None, settled=False)

    def _original_values(self, values: Array) -> Array:
        values = self.cut.original_values(self.reduction.original_values(values))
        return np.where(self.known.states, self.known.values, values) if self.known else values

    def _policy_of(self, reduced: Array) -> Array:
        return self._uncut(self.reduction.original_policy(self.problem.graph.taken_by(reduced)))

    def _uncut(self, policy: Array) -> Array:
        if not self.known:
            return policy
        return np.where(self.known.states, self.known.policy, self.cut.origins[policy][self.cut.components])


def _dead_ends(model: Model, problem: Problem, dead: Array) -> Known:
    """Each is worth -inf, and takes an action with the best chance of finishing, or of getting where that is sure."""
    graph, policy = problem.graph, problem.starts[:-1]
    in_dead_end = problem.per_row(dead)
    if np.count_nonzero(in_dead_end) > np.count_nonzero(dead):
        chances = problem.paying(0 * problem.rewards if problem.endings is None else problem.endings)
        safe = Known(~dead, problem.zeros() + 1, policy, graph.all_rows())
        policy = TotalReward(model, chances._replace(pointwise=True), safe).optimum(1e-6).policy
    usable = np.where(in_dead_end, graph.taken_by(policy), ~graph.leading_to(dead))
    return Known(dead, np.full(problem.states, -math.inf).astype(problem.rewards.dtype), policy, usable)


def dead_end_notes(model: Model, values: Array, whose: str = "every policy") -> tuple[str, ...]:
    """A note on the states whose values are infinite. Raises if no other state is of any interest."""
    if not (dead := abs(values) == math.inf).any():
        return ()
    total, worse, worth = ("cost", "grows", "inf") if model.minimize else ("reward", "falls", "-inf")
    starts_dead = model.start is not None and dead[model.start]
    name = model.states[model.start if model.start is not None and starts_dead else int(dead.argmax())]
    if starts_dead or (dead | _terminal(model)).all():
        reason = f"{whose} risks an episode that never ends, on which it {worse} for ever"
        raise NoFiniteAnswer(f"state {name}: the total {total} is unbounded: {reason}{ADVICE}")
    count = counted(int(dead.sum()), "state")
    return (f"{whose} risks losing for ever from {count}, worth {worth}, such as {name}",)


def _terminal(model: Model) -> Array:
    """The states with no actions or only zero rows, and those that can only stay put, at no reward."""
    rows, owners = model.transitions.sparse(), owners_of(model.starts)
    entry_rows = owners_of(rows.indptr)[rows.data > 0]
    ends = np.zeros(rows.count, bool) if model.endings is None or model.outcomes is None else model.endings > 0
    active = ends & (model.row_actions != NO_ACTION)
    active[entry_rows[(rows.indices[rows.data > 0] != owners[entry_rows]) | (model.rewards[entry_rows] != 0)]] = True
    return np.bincount(owners[active], minlength=len(model.states)) == 0
