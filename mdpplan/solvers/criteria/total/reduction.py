"""From a problem at discount 1 to an equivalent one in which every endless policy loses without limit.

Such a problem has one solution, which every method finds (Bertsekas and Tsitsiklis, 1991).
"""

from typing import NamedTuple

import numpy as np

from mdpplan.solvers.bellman import action_values, tied_rows
from mdpplan.solvers.bounds import row_noise
from mdpplan.solvers.criteria.total.certificate import solved
from mdpplan.solvers.criteria.total.quotient import STOP, Quotient, merge, merge_loops
from mdpplan.solvers.graph import NEVER
from mdpplan.solvers.graph.end_components import end_components, sure_to_finish
from mdpplan.solvers.linear.evaluator import policy_values
from mdpplan.solvers.methods.policy_iteration import EndlessGain, policy_iteration
from mdpplan.solvers.problem import Problem
from mdpplan.solvers.steps import Start
from mdpplan.storage import Array


class NoTotal(Exception):
    """A state can reach a loop that `gains` without limit, or else is best left on one whose total never settles."""

    def __init__(self, state: int, gains: bool) -> None:
        self.state, self.gains = state, gains


class DeadEnds(Exception):
    """From these states, every policy risks losing for ever."""

    def __init__(self, states: Array) -> None:
        self.states = states


class Reduction(NamedTuple):
    original: Problem
    idle: Quotient  # of the original, with the loops that pay nothing merged
    even: Quotient  # of that, with the loops merged whose rewards cancel
    offsets: Array  # within such a loop, what each state is worth above its poorest

    @classmethod
    def none(cls, problem: Problem) -> "Reduction":
        return cls(problem, Quotient.unchanged(problem), Quotient.unchanged(problem), problem.zeros())

    @property
    def problem(self) -> Problem:
        return self.even.problem

    @property
    def changed(self) -> bool:
        return self.idle.changed or self.even.changed

    def original_values(self, values: Array) -> Array:
        return self.idle.original_values(self.even.original_values(values) + self.offsets)

    def reduced_values(self, values: Array) -> Array:
        return self.even.merged_values(self.idle.merged_values(values) - self.offsets)

    def reduced_sizes(self, sizes: "Array | float") -> "Array | float":
        return self.even.least_sizes(self.idle.least_sizes(sizes))

    def reduced_policy(self, taken: Array) -> Array:
        """A policy that finishes, and takes the `taken` original rows where that does."""
        taken = self.even.merged_rows(self.idle.merged_rows(taken))
        first = self.problem.first_best(taken)
        # Where the policy stays inside a merged loop, the last row, which stops, is the nearest to it.
        return self.problem.graph.made_to_finish(np.where(taken[first], first, self.problem.starts[1:] - 1))

    def original_policy(self, tied: Array, hurry: bool = False) -> Array:
        """A policy that collects what the `tied` rows promise.

        It takes the first such row wherever that does not circle for ever, or with `hurry` the quickest.
        """
        graph, tied = self.original.graph, self.even.original_rows(tied)
        allowed, resting = self.idle.original_rows(tied), self.original.per_row(self.idle.stopping(tied))
        usable = allowed & (self.idle.inside | ~resting) if self.even.changed else allowed
        finishing = graph.ending | (self.idle.inside & resting)
        if hurry:
            return graph.quickest_exits(usable, finishing)
        return graph.made_to_finish(self.original.first_best(usable), usable, finishing)


def reduce(problem: Problem, may_idle: bool = True, can_finish: bool = False) -> Reduction:
    """Raises NoTotal, or DeadEnds unless it is known that every state `can_finish`.

    Unless a policy `may_idle` for ever at no reward, it must finish.
    """
    idle = merge_loops(problem, *end_components(problem.graph, problem.rewards == 0), may_idle)
    try:
        even, offsets = _merge_even_loops(idle.problem, may_idle)
    except EndlessGain as loop:
        raise NoTotal(int((idle.components == loop.state).argmax()), gains=True) from None
    graph = even.problem.graph
    if not can_finish and graph.steps_to_end.max() == NEVER:
        _, steps = sure_to_finish(graph, graph.all_rows(), np.zeros(graph.states, bool), graph.ending)
        raise DeadEnds(idle.original_values(even.original_values(steps == NEVER)))
    if not even.changed:
        return Reduction(problem, idle, even, offsets)
    if (circling := even.stopping(_only_stopping_is_best(even))).any():
        raise NoTotal(int(idle.original_values(circling).argmax()), gains=False)
    return Reduction(problem, idle, even.without_stops(), offsets)


def _merge_even_loops(problem: Problem, may_stop: bool) -> tuple[Quotient, Array]:
    """Find the loops on which gains and losses cancel, by asking what a player free to stop could take from them."""
    graph, offsets = problem.graph, problem.zeros()
    looping = gaining = (problem.rewards > 0) & ~graph.ending
    if gaining.any():
        _, looping = end_components(graph, graph.all_rows())
    if not (looping & gaining).any():
        return Quotient.unchanged(problem), offsets
    states = np.arange(problem.states)
    free = merge(problem, states, ~looping, states, offsets).problem
    *_, step = policy_iteration(free, Start(offsets, free.starts[1:] - 1, patience=10))
    assert step.evaluated is not None
    takings, noise = step.basis, 0
    if not problem.exact:
        steps = policy_values(free.restricted(step.evaluated).paying(np.ones(free.states)), residual=1e-3)
        noise = 4 * row_noise(problem, takings) * steps.max()
    level = action_values(problem, takings) - problem.per_row(takings) >= -noise
    components, inside = end_components(graph, looping & level)
    if not inside.any():
        return Quotient.unchanged(problem), offsets
    poorest = np.full(problem.states, takings.max())
    np.minimum.at(poorest, components, takings)
    offsets = takings - poorest[components]
    shaped = problem.paying(action_values(problem, offsets) - problem.per_row(offsets))
    error = 0 if problem.exact else problem.reward_error + np.max(noise * inside) + row_noise(problem, offsets).max()
    return merge_loops(shaped._replace(reward_error=2 * float(error)), components, inside, may_stop), offsets


def _only_stopping_is_best(even: Quotient) -> Array:
    """The stop rows that beat every way out of their loop. Circling has no total, so it must never be needed."""
    problem, graph, stops = even.problem, even.problem.graph, even.origins == STOP
    values, error, _ = solved(problem)
    real_ways = ~stops
    if error < np.inf:  # or else none is proven to be worse than stopping
        real_ways &= tied_rows(problem, values, action_values(problem, values), 2 * error)
    return stops & problem.per_row(graph.steps_to(graph.having(real_ways & graph.ending), real_ways) == NEVER)
