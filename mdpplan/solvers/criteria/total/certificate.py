"""Bounds at discount 1, for a problem in which every endless policy loses without limit.

If no backup can raise `values + w`, then no policy collects more than that. If a policy's own backup lowers no entry of
`values − w`, then it collects at least that much. Either `w` solves the same problem with each row's residual as its
reward, so it takes a solve to find, but only one pass to check. The proof rests on that check alone.
"""

import math
from collections import deque

import numpy as np

from mdpplan.solvers.bounds import MARGIN, Estimate, row_noise
from mdpplan.solvers.criteria.total.quotient import Quotient, merge_plateaus
from mdpplan.solvers.methods.automatic import automatic
from mdpplan.solvers.methods.policy_iteration import while_finite
from mdpplan.solvers.methods.topological import by_components
from mdpplan.solvers.problem import UNIT, Problem
from mdpplan.solvers.settings import PATIENCE
from mdpplan.solvers.steps import Start, Step
from mdpplan.storage import Array
from mdpplan.storage.segments import magnitude

TINY = 1e-270  # smaller values are bounded as if they were this large
# The check has room for the rounding of `w` itself only if each residual is raised by a little. Much of that adds up
# along a policy that dawdles, and little of it takes longer to solve for, so these shares of it are tried in turn,
# each for so many rounds on a large component. The first can spend hundreds in finding ever longer ways to dawdle.
Headrooms = tuple[tuple[float, int | None], ...]
HEADROOMS: Headrooms = (1, 10), (1e-6, None), (1e-12, None), (1, None)
QUICK_TRY: Headrooms = ((1, 0),)  # where this does, as it mostly will, it spares the search for plateaus
LEEWAY = 0.6  # the share of the headroom by which `w` may fall short of the best
LEVEL = 1e-12  # values that differ by this share are on one plateau
STEP_COST = 1e-18  # as a share of the values; it tells against runs that are too long to be proven
LARGE = 500  # states in a component; with fewer, plateaus are looked for only once a proof has failed


def sizes_of(problem: Problem, values: Array) -> "Array | float":
    """What errors are measured against: 1; or each value, unless rewards of both signs may have cancelled in it."""
    if not problem.pointwise:
        return 1.0
    cancelled = problem.reward_error / problem.relative_error  # within one row's expected reward
    mixed = cancelled or problem.rewards.min() < 0 < problem.rewards.max()
    return np.maximum(abs(values), problem.largest_reward + cancelled if mixed else TINY)


class Certificate:
    """Margins round some values, as shares of `sizes`. Each is sharpened only until it is small `enough`."""

    def __init__(self, problem: Problem, values: Array, enough: float, sizes: "Array | float | None" = None) -> None:
        self.problem, self.values, self.enough = problem, values, enough
        self.sizes = sizes_of(problem, values) if sizes is None else sizes
        self.residuals, self.noise = _residuals(problem, values, problem.rewards)
        self.noise += problem.reward_error
        self._last: tuple[Array, Array] | None = None  # a `w`, and by how much each row surely lowers it

    def margin_above(self, policy: Array) -> tuple[float, float]:
        """How far the optimum can be above the values, and about how far it is from them. `policy` must finish."""
        problem, gains, best = self.problem, self.residuals + self.noise, (math.inf, math.inf)
        if problem.graph.components.sizes.max() > LARGE:
            best = self._excess(gains, policy, QUICK_TRY)
            if best[0] >= self.enough and (relaxed := self._without_plateaus()).problem.states < 0.9 * problem.states:
                best = min(best, self._relaxed_margin(relaxed, policy))
        if best[0] >= self.enough:
            best = min(best, self._excess(gains, policy))
        return best if best[0] < math.inf else self._relaxed_margin(self._without_plateaus(), policy)

    def _without_plateaus(self) -> Quotient:
        """The problem in which moving among states of one value is free. That can only raise the values.

        On such a plateau, as far from a lake's holes, a policy may dawdle for 1e30 steps and lose next to nothing.
        The rounding of each step would add up along it. Merged, the plateau is one state, and is left at once.
        """
        problem, values = self.problem, self.values
        free = (problem.rewards <= 0) & (-problem.rewards <= 16 * row_noise(problem, values).max())
        # A gamble that seems fair may gain a rounding each time, which dawdling would add up. Then merge only loops.
        levels = np.full(problem.states, -1.0) if problem.reward_error else LEVEL * self._scales
        return merge_plateaus(problem, free, values, levels)

    def _relaxed_margin(self, relaxed: Quotient, policy: Array) -> tuple[float, float]:
        if not relaxed.changed:
            return math.inf, math.inf
        problem, merged = relaxed.problem, relaxed.merged_values(self.values)
        taken = relaxed.merged_rows(self.problem.graph.taken_by(policy))
        proof = Certificate(problem, merged, self.enough, relaxed.least_sizes(self.sizes))
        policy = problem.graph.made_to_finish(problem.first_best(taken))
        above, distance = proof._excess(proof.residuals + proof.noise, policy)
        return above + 2 * magnitude((relaxed.original_values(merged) - self.values) / self.sizes), distance

    def margin_below(self, policy: Array) -> float:
        """How far a policy's own values can be below these; infinite unless it finishes."""
        shortfalls = self.noise[policy] - self.residuals[policy]
        if self._last and (lowered := self._last[1][policy]).min() > 0:  # then a multiple of that `w` will do
            multiple = max(0.0, float((shortfalls / lowered).max())) * MARGIN
            if (below := multiple * magnitude(self._last[0] / self.sizes) * MARGIN) <= self.enough:
                return below
        gains = np.full(len(self.residuals), -np.inf)
        gains[policy] = shortfalls
        return self._excess(gains, policy)[0]

    def safest_policy(self) -> Array:
        """The one that gives up the least against the values, if every step costs a little too."""
        costs = (self.noise - self.residuals).clip(min=0) + STEP_COST * self._scales[self.problem.graph.owners]
        return by_components(self.problem.paying(-costs), self.problem.graph.quickest_exits())[1]

    @property
    def _scales(self) -> Array:
        """What counts as large beside each value."""
        return np.broadcast_to(self.sizes if self.problem.pointwise else magnitude(self.values), self.values.shape)

    def _excess(self, gains: Array, policy: Array, headrooms: Headrooms = HEADROOMS) -> tuple[float, float]:
        """The greatest entry, and the largest in size, of a `w` with w(s) > gain + Σ p w(s') on every row."""
        problem, best = self.problem, (math.inf, math.inf)
        rounding = 8 * UNIT * (abs(self.values) + abs(problem.rewards[policy]))
        headroom = rounding + 0.1 * abs(gains[policy]) + 1e-20 * TINY
        if not problem.pointwise:  # an iterative solver's error is alike in all states
            headroom[:] = headroom.max()
        for share, rounds in headrooms:
            if share > 1e-12 and self.enough < share * best[0] < math.inf:
                continue  # the excess shrinks at most in step with the headroom
            raised = gains + (share * headroom)[problem.graph.owners]
            excess, _ = by_components(problem._replace(rewards=raised), policy, share * headroom * LEEWAY, rounds)
            drifts, noise = _residuals(problem, excess)
            lowered = np.negative(np.add(drifts, noise, out=drifts), out=drifts)
            if (gains < lowered).all():
                found = max(0.0, float((excess / self.sizes).max())) * MARGIN, magnitude(excess / self.sizes)
                self._last = excess, lowered
                if found[0] <= self.enough or found[0] > best[0] / 2:
                    return min(found, best)
                best = found
        return best


def optimal_step(problem: Problem, policy: Array | None = None) -> Step:
    """The last step of the quickest method, from a policy that finishes."""
    policy = problem.graph.quickest_exits() if policy is None else policy
    start = Start(problem.zeros(), policy, patience=PATIENCE)
    return deque(while_finite(automatic(problem, start)), maxlen=1)[0]


def solved(problem: Problem) -> Estimate:
    """The optimal values, with their bound."""
    step = optimal_step(problem)
    if problem.exact:
        return Estimate(step.basis, 0.0)
    assert step.evaluated is not None
    proof = Certificate(problem, step.basis, 1e-12 * magnitude(step.basis))
    return Estimate(step.basis, max(proof.margin_above(step.evaluated)[0], proof.margin_below(step.evaluated)))


def _residuals(problem: Problem, values: Array, rewards: Array | None = None) -> tuple[Array, Array]:
    """Each row's Q-value less its state's value, and the most that rounding can have changed that.

    A row and its chance of ending sum to exactly 1, so only the differences between values need be added up. Their
    rounding is far less than that of the values.
    """
    graph = problem.graph
    residuals, sizes = graph.links.drifts(graph.owners, values)
    if rewards is not None:
        residuals += rewards
        sizes += abs(rewards)
    if problem.endings is not None:
        rows = np.flatnonzero(graph.ending)
        forgone = problem.endings[rows] * values[graph.owners[rows]]
        residuals[rows] -= forgone
        sizes[rows] += abs(forgone)
    sizes *= 1.05 * (UNIT * (problem.sums.width + 6) + problem.relative_error)
    sizes += 1e-305  # for underflow
    return residuals, sizes
