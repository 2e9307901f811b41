"""The long run of a chain that soon forgets where it started, by relative value iteration (White, 1963).

Then Pᵗx becomes constant in a few dozen sweeps, whatever x is, which is far less work than `Trips` takes.
"""

import math
from typing import NamedTuple

import numpy as np

from mdpplan.solvers.graph.end_components import end_components
from mdpplan.solvers.linear.sweeps import BRISK
from mdpplan.solvers.problem import UNIT, Problem
from mdpplan.storage import Array
from mdpplan.storage.segments import magnitude, usual_size


class Mixing(NamedTuple):
    chain: Problem
    duration: int  # the sweeps after which no trace of the start is left
    is_brief: bool = True

    @classmethod
    def of(cls, chain: Problem) -> "Mixing | None":
        """None unless sweeps briskly level a random vector, which two closed classes, a period or a well prevent."""
        if magnitude(chain.rewards) > usual_size(chain.rewards):
            return None  # if a huge reward is paid only on the way, its rounding would still count in the gain
        spread, allowed, sweeps = np.random.default_rng(0).random(chain.states) - 0.5, math.inf, 0
        while (size := magnitude(spread)) > UNIT:
            if size > allowed:
                return None
            allowed, sweeps = BRISK.limit(allowed, size, 1), sweeps + 1
            spread = _swept(chain, spread - spread.mean())
        return cls(chain, 2 * sweeps)  # the slowest vector takes longer than a random one

    @property
    def recurring_reward(self) -> float:
        """At least the size of any reward that counts in the gain."""
        return magnitude(self.chain.rewards)

    def gain_and_bias(self, rewards: Array) -> tuple[Array, Array]:
        """The g and h with g + h = rewards + P h, of which h averages 0 in the long run."""
        gain, relative = self._gain_and_relative_values(rewards)
        return np.full(len(rewards), gain), relative - self._gain_and_relative_values(relative)[0]

    def shares(self, start: Array) -> Array:
        """The long-run share of time in each state, from a distribution of the first state."""
        flow, shares = self.chain.reversed(), start
        for _ in range(self.duration):
            shares = _swept(flow, shares)
        return shares / shares.sum() * end_components(self.chain.graph, self.chain.graph.all_rows())[1]

    def _gain_and_relative_values(self, rewards: Array) -> tuple[float, Array]:
        """Sum the series Σ Pᵗ rewards. Each term's mean goes to the gain, and only the rest is carried on."""
        gain, relative, term = 0.0, self.chain.zeros(), rewards
        negligible = UNIT * abs(rewards).mean()
        for _ in range(self.duration):
            gain, term = gain + (mean := term.mean()), term - mean
            relative += term
            if magnitude(term) <= negligible:
                break
            term = _swept(self.chain, term)
        return gain, relative


def _swept(chain: Problem, values: Array) -> Array:
    return chain.transitions.affine(chain.zeros(), 1, values)
