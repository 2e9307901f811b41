"""What a chain does in the long run: its gain, its bias, and the share of time that it spends in each state."""

import numpy as np

from mdpplan.errors import Unproven
from mdpplan.solvers.bellman import action_values
from mdpplan.solvers.graph.end_components import end_components
from mdpplan.solvers.linear.evaluator import DIRECT, LONG_RUN, Evaluator, policy_values
from mdpplan.solvers.linear.mixing import Mixing
from mdpplan.solvers.problem import Problem
from mdpplan.storage import Array, best_storage, compiled
from mdpplan.storage.segments import lengths_of, magnitude, reduce_each, runs_of

ALMOST_ONE = 1 - 1e-12  # a discount
WALK = 8  # steps for each state of a closed class, in the walk that looks for its anchor
RARE = 100  # an anchor is poor if it is visited this many times less than the average state of its class
COUNTABLE = 10 * LONG_RUN  # steps; the visits of a longer run have fewer than six right digits
TOO_SLOW = "the run is too long for floating point to tell its occupancy"


class Trips:
    """A chain's run, cut into trips that end at one anchor in each closed class.

    A class's gain is then the reward of a trip over its length, whether or not the class is periodic. Its anchor is the
    state with the most `visits`, since trips to a rarely visited one would be too long for doubles.
    """

    def __init__(self, chain: Problem, classes: Array, recurrent: Array, visits: Array) -> None:
        self.chain, self.classes, self.recurrent, self._evaluate = chain, classes, recurrent, Evaluator()
        members = np.flatnonzero(recurrent)
        members = members[np.lexsort((-visits[members], classes[members]))]
        self.anchors = members[runs_of(classes[members])[:-1]]
        rows = chain.transitions.sparse()
        arrives = np.isin(rows.indices, self.anchors)
        endings = reduce_each(np.add, rows.data * arrives, rows.indptr)
        endings = endings if chain.endings is None else endings + chain.endings
        trip = chain.with_rows(best_storage(rows.keeping(~arrives)), chain.rewards, chain.starts, endings)
        self.trip = trip._replace(sums=chain.sums._replace(least=0.0))
        self.steps = self._per_trip(chain.zeros() + 1)
        self.duration = magnitude(self.steps)
        # With wells that take an age to leave, a trip's rewards less its gain cancel to less than their rounding.
        self.is_brief = chain.exact or (self.duration < 1000 * LONG_RUN and self._steps_hold())

    @property
    def recurring_reward(self) -> float:
        """The size of the largest reward that counts in a gain."""
        return magnitude(self.chain.rewards * self.recurrent)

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
        first_trips = visits_from(flow, start)
        arrivals[self.anchors] = action_values(self.chain.reversed().paying(arrivals), first_trips)[self.anchors]
        arrivals[self.anchors] /= self.steps[self.anchors]
        final = lengths_of(self.chain.graph.links.indptr) == 0
        return np.where(final, first_trips, visits_from(flow, arrivals) * self.recurrent)

    def _steps_hold(self) -> bool:
        """A solver may have given up on them. If their equations hold to 1/2, the true ones are at most twice them."""
        return magnitude(1 + self.trip.transitions.times(self.steps) - self.steps) < 0.5

    def _per_trip(self, rewards: Array) -> Array:
        if not magnitude(rewards):
            return self.trip.zeros()
        return self._evaluate(self.trip.paying(rewards), self.trip.zeros())

    def _discounted(self, rewards: Array) -> Array:
        """Stands in for trips that are too long. The bounds on the gain then say whether that was good enough."""
        return policy_values(self.chain.paying(rewards)._replace(discount=ALMOST_ONE))


LongRun = Mixing | Trips


def long_run(chain: Problem) -> LongRun:
    """On a large chain, two quick ways are tried first, and each is kept only if it shows itself to be sound."""
    is_large = chain.states > DIRECT and not chain.exact
    if is_large and not chain.graph.ending.any() and (mixing := Mixing.of(chain)):
        return mixing
    classes, recurrent = end_components(chain.graph, chain.graph.all_rows())
    sizes = np.bincount(classes[recurrent], minlength=chain.states)
    if chain.exact or sizes.max() <= 1:
        return Trips(chain, classes, recurrent, visits=np.zeros(chain.states))
    if is_large:
        trips = Trips(chain, classes, recurrent, _visits_of_walks(chain, classes, sizes))
        if trips.is_brief and (trips.steps[trips.anchors] <= RARE * sizes[classes[trips.anchors]]).all():
            return trips
    flow = chain.reversed()._replace(discount=1 - 1e-6)
    return Trips(chain, classes, recurrent, visits=policy_values(flow.paying(np.ones(flow.states)), residual=1e-2))


def visits_from(flow: Problem, start: Array) -> Array:
    """The expected visits to each state of the chain that `flow` reverses. Raises if doubles cannot count them."""
    flow = flow.paying(start)
    visits = policy_values(flow)
    if not flow.exact:
        unaccounted = abs(action_values(flow, visits) - visits).sum()  # much, if the solver gave up
        if not (unaccounted <= 1e-3 * start.sum() and abs(visits).sum() <= COUNTABLE * start.sum()):
            raise Unproven(TOO_SLOW)
    return visits.clip(min=0)


def _visits_of_walks(chain: Problem, classes: Array, sizes: Array) -> Array:
    """Follow the chain at random in each closed class, and count the visits. The later ones count for more."""
    firsts, closed = np.empty(chain.states, np.int32), np.flatnonzero(sizes > 1)
    firsts[classes] = np.arange(chain.states)
    lengths, visits = WALK * sizes[closed], np.zeros(chain.states)
    draws = np.random.default_rng(0).random(lengths.sum(), np.float32)
    turns = len(draws) * chain.graph.links.entries / chain.states
    compiled.run_loop(_walk, turns, chain.graph.arrays, firsts[closed], lengths, draws, visits)
    return visits


def _walk(arrays: tuple[Array, ...], firsts: Array, lengths: Array, draws: Array, visits: Array) -> None:
    chances, successors, indptr, _ = arrays
    drawn = 0
    for walk in range(len(firsts)):
        state = firsts[walk]
        for step in range(lengths[walk]):
            entry, left, drawn = indptr[state], draws[drawn] - chances[indptr[state]], drawn + 1
            while left >= 0 and entry + 1 < indptr[state + 1]:
                entry, left = entry + 1, left - chances[entry + 1]
            state = successors[entry]
            visits[state] += step
