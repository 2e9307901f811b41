"""What a chain does in the long run: its gain, its bias, and the share of time that it spends in each state."""

import numpy as np

from mdpplan.solvers.bellman import action_values
from mdpplan.solvers.graph.end_components import end_components
from mdpplan.solvers.linear.evaluator import LONG_RUN, Evaluator, policy_values
from mdpplan.solvers.problem import Problem
from mdpplan.storage import Array, best_storage
from mdpplan.storage.segments import lengths_of, magnitude, reduce_each, runs_of

ALMOST_ONE = 1 - 1e-12  # a discount


class LongRun:
    """A chain's run, cut into trips that end at one often-visited anchor in each closed class.

    A class's gain is then the reward of a trip over its length, whether or not the class is periodic.
    """

    def __init__(self, chain: Problem) -> None:
        self.chain, self._evaluate = chain, Evaluator()
        self.classes, self.recurrent = end_components(chain.graph, chain.graph.all_rows())
        self.anchors = self._most_visited()
        rows = chain.transitions.sparse()
        arrives = np.isin(rows.indices, self.anchors)
        endings = reduce_each(np.add, rows.data * arrives, rows.indptr)
        endings = endings if chain.endings is None else endings + chain.endings
        trip = chain.with_rows(best_storage(rows.keeping(~arrives)), chain.rewards, chain.starts, endings)
        self.trip = trip._replace(sums=chain.sums._replace(least=0.0))
        self.steps = self._per_trip(chain.zeros() + 1)
        # With wells that take an age to leave, a trip's rewards less its gain cancel to less than their rounding.
        self.is_brief = chain.exact or 0.5 < self.steps.min() <= self.steps.max() < 1000 * LONG_RUN

    def limit(self, rewards: Array) -> Array:
        """The long-run average of `rewards`, from each state."""
        by_class, on_arrival = self.chain.zeros(), self.chain.zeros()
        if self.is_brief:
            on_arrival[self.anchors] = self._per_trip(rewards)[self.anchors] / self.steps[self.anchors]
        else:
            on_arrival[self.anchors] = (1 - ALMOST_ONE) * self._discounted(rewards)[self.anchors]
        by_class[self.classes[self.anchors]] = on_arrival[self.anchors]
        if len(self.anchors) == 1 and not self.chain.graph.ending.any():
            return np.full(self.chain.states, on_arrival[self.anchors[0]])
        reached = self._per_trip(self.chain.transitions.times(on_arrival))
        return np.where(self.recurrent, by_class[self.classes], reached)

    def gain_and_bias(self, rewards: Array) -> tuple[Array, Array]:
        """The g and h with g + h = rewards + P h, of which h averages 0 in the long run."""
        gain = self.limit(rewards)
        if self.is_brief:
            relative = self._per_trip(rewards - gain)
            relative[self.anchors] = 0
        else:
            relative = self._discounted(rewards - gain)
        return gain, relative - self.limit(relative)

    def shares(self, start: Array) -> Array:
        """The long-run share of time in each state, from a distribution of the first state.

        An episode that ends in a state with no way on counts as staying there.
        """
        flow, arrivals = self.trip.reversed(), self.chain.zeros()
        first_trips = policy_values(flow.paying(start))
        arrivals[self.anchors] = action_values(self.chain.reversed().paying(arrivals), first_trips)[self.anchors]
        arrivals[self.anchors] /= self.steps[self.anchors]
        final = lengths_of(self.chain.graph.links.indptr) == 0
        return np.where(final, first_trips, policy_values(flow.paying(arrivals)) * self.recurrent)

    def _per_trip(self, rewards: Array) -> Array:
        if not magnitude(rewards):
            return self.trip.zeros()
        return self._evaluate(self.trip.paying(rewards), self.trip.zeros())

    def _discounted(self, rewards: Array) -> Array:
        """Stands in for trips that are too long. The bounds on the gain then say whether that was good enough."""
        return policy_values(self.chain.paying(rewards)._replace(discount=ALMOST_ONE))

    def _most_visited(self) -> Array:
        """Trips to a rarely visited anchor would be too long for doubles."""
        members = np.flatnonzero(self.recurrent)
        visits = np.zeros(self.chain.states)
        if not self.chain.exact and len(set(self.classes[members].tolist())) < len(members):
            flow = self.chain.reversed()._replace(discount=1 - 1e-6)
            visits = policy_values(flow.paying(np.ones(flow.states)), residual=1e-2)
        members = members[np.lexsort((-visits[members], self.classes[members]))]
        return members[runs_of(self.classes[members])[:-1]]
