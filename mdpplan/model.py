"""The one description of a Markov decision process that every reader makes and every solver takes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from mdpplan.errors import MdpError
from mdpplan.names import Names
from mdpplan.rounding import HARMLESS_DRIFT, Explainer, RowRule, RowSums, explained_by_printing, row_faults
from mdpplan.storage import Array, Rows
from mdpplan.storage.segments import first_true, owners_of, reduce_each

if TYPE_CHECKING:
    from fractions import Fraction

Number: TypeAlias = "float | Fraction"
Refusal = Callable[[Iterator[tuple[int, str]]], None]  # takes rows and their faults, and raises if there are any

END = -1  # as a next state: the episode ends
NO_ACTION = -1


class Outcomes(NamedTuple):
    """What can follow each row, with the reward of each outcome. Two outcomes may share a next state."""

    starts: Array  # row i has the outcomes starts[i]:starts[i + 1]
    next_states: Array
    probabilities: Array
    rewards: Array


class Grid(NamedTuple):
    """The map that a model was built from."""

    letters: Array  # height × width
    cells: Array  # each state's position in `letters.flat`


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A validated MDP, with its rows as written. Make one with `read_model` or a `from_` method.

    There is a row per available state-action pair, grouped by state and then in order of action. A state with no
    actions has one row, with NO_ACTION, that pays nothing and ends the episode. So solvers need no special cases.
    """

    transitions: Rows
    rewards: Array  # expected, per row
    starts: Array  # state s has the rows starts[s]:starts[s + 1]
    row_actions: Array
    states: Names
    actions: Names
    sums: RowSums
    endings: Array | None = None  # per row, the chance that the episode ends
    outcomes: Outcomes | None = None  # only where the source gives rewards by outcome
    cancellation: float = 0.0  # the most that opposite signs cancelled in one expected reward
    rule: RowRule = "auto"
    discount: "Number | None" = None
    minimize: bool = False
    start: int | None = None
    grid: Grid | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Model: {len(self.states)} states, {len(self.actions)} actions, {len(self.rewards)} pairs>"

    @classmethod
    def from_arrays(cls, transitions: Any, rewards: Any, *, rows: RowRule = "auto") -> "Model":
        """Transitions are (A, S, S), or A sparse matrices. Rewards are (S, A), (S,) or (A, S, S).

        A reward of -inf marks an unavailable action.
        """
        from mdpplan.arrays import from_arrays

        return from_arrays(transitions, rewards, rows)

    @classmethod
    def from_rows(
        cls, transitions: Any, rewards: Any, states: Any = None, actions: Any = None, *, rows: RowRule = "auto"
    ) -> "Model":
        """Transitions are (S*A, S), dense or sparse, with row s*A + a, and rewards are (S, A).

        With `states` and `actions`, there is instead one row and one reward for each pair that they list.
        """
        from mdpplan.arrays import from_rows

        return from_rows(transitions, rewards, states, actions, rows)

    @classmethod
    def from_gymnasium(cls, environment: Any) -> "Model":
        """The model of a toy-text environment, such as FrozenLake. A `terminated` step ends the episode."""
        from mdpplan.environments import from_gymnasium

        return from_gymnasium(environment)

    def as_fractions(self) -> "Model":
        """The same model for exact arithmetic. Each float stands for the decimal that it prints as."""
        from mdpplan.outcomes import as_fractions

        return self if self.transitions.exact else as_fractions(self)

    @classmethod
    def checked(
        cls,
        transitions: Rows,
        rewards: Array,
        starts: Array,
        row_actions: Array,
        states: Names,
        actions: Names,
        *,
        explained: Explainer | None = None,
        refuse: Refusal | None = None,
        **extras: Any,
    ) -> "Model":
        """Build a model, if every row is a probability distribution. A reader's `refuse` adds file and line."""
        survey = transitions.survey()
        sums = RowSums.of(survey, extras.get("endings"))
        model = cls(transitions, rewards, starts, row_actions, states, actions, sums, **extras)
        if survey.has_negative or not sums.drift <= HARMLESS_DRIFT:
            explained = explained or partial(explained_by_printing, transitions)
            faults = row_faults(transitions, survey, model.endings, model.rule, explained)
            (refuse or _raise_first)((row, f"{model.pair(row)}: {cause}") for row, cause in faults)
        return model

    def pair(self, row: int) -> str:
        """A row as messages name it."""
        state = int(self.starts.searchsorted(row, "right")) - 1
        return f"action {self.action_name(self.row_actions[row])}, state {self.states[state]}"

    def action_name(self, action: int) -> str:
        return "-" if action == NO_ACTION else self.actions[action]

    def rows_of(self, policy: Sequence[int] | Array) -> Array:
        """The row that a policy takes in each state. In a state with no actions, any will do."""
        chosen = np.asarray(self.states.arranged(policy))
        if chosen.shape != (len(self.states),):
            expected = f"an action for each of the {len(self.states)} states"
            raise MdpError(f"expected {expected}, got the shape {chosen.shape}")
        if chosen.dtype.kind in "UO":
            chosen = np.array([self._action_number(action) for action in chosen.tolist()])
        owners = owners_of(self.starts)
        taken = (self.row_actions == chosen[owners]) | (self.row_actions == NO_ACTION)
        if not (playable := reduce_each(np.logical_or, taken, self.starts)).all():
            state = int(playable.argmin())
            action = chosen[state]
            name = self.action_name(int(action)) if action in range(NO_ACTION, len(self.actions)) else action
            available = ", ".join(map(self.action_name, self.row_actions[owners == state][:20]))
            raise MdpError(f"action {name} is not available in state {self.states[state]}: expected {available}")
        return first_true(taken, self.starts)

    def _action_number(self, action: Any) -> Any:
        if action in (None, "-"):
            return NO_ACTION
        return self.actions.find(action) if isinstance(action, str) else action


def _raise_first(faults: Iterator[tuple[int, str]]) -> None:
    if first := next(faults, None):
        raise MdpError(first[1])
