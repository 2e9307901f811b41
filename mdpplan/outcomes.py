"""Models from lists of outcomes (state, action, next state, probability, reward), and back."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mdpplan import limits
from mdpplan.errors import MdpError
from mdpplan.model import END, NO_ACTION, Model, Outcomes
from mdpplan.names import Names
from mdpplan.storage import Array, Sparse, best_storage
from mdpplan.storage.segments import lengths_of, owners_of, reduce_each, runs_of, starts_of


class Listing(NamedTuple):
    """Outcomes in any order, as columns. A state that is never listed is terminal."""

    states: Array
    actions: Array
    next_states: Array
    probabilities: Array
    rewards: Array


def from_listing(
    listing: Listing,
    states: Names,
    actions: Names,
    half_units: Callable[[], Array] | None = None,
    refuse: Callable[[Iterator[tuple[int, str]]], None] | None = None,
    **extras: Any,
) -> Model:
    """Group outcomes by state and action. `half_units` and `refuse` speak of positions in the listing."""
    limits.STATES.check(len(states))
    limits.ACTIONS.check(len(actions))
    listed = len(listing.states)
    terminal = np.ones(len(states), bool)
    terminal[listing.states] = False
    if terminal.any():
        fillers = terminal.nonzero()[0], NO_ACTION, END, 1, 0
        listing = Listing(*(_extended(column, filler, terminal.sum()) for column, filler in zip(listing, fillers)))
    keys = listing.states.astype(np.int64)
    keys *= len(actions) + 1
    keys += listing.actions
    order: Any = slice(None) if (keys[1:] >= keys[:-1]).all() else keys.argsort(kind="stable")
    indptr = runs_of(keys[order])
    del keys
    firsts = indptr[:-1] if isinstance(order, slice) else order[indptr[:-1]]
    outcomes = Outcomes(indptr, listing.next_states[order], listing.probabilities[order], listing.rewards[order])

    def explained(rows: Array) -> Array:
        assert half_units
        halves = _extended(half_units(), 0, len(listing.states) - listed)
        return reduce_each(np.add, halves[order], indptr)[rows]

    def refuse_rows(faults: Iterator[tuple[int, str]]) -> None:
        assert refuse
        refuse((firsts[row], cause + _repeat_in(outcomes, row)) for row, cause in faults)

    starts = starts_of(np.bincount(listing.states[firsts], minlength=len(states)))
    hooks = {"explained": half_units and explained, "refuse": refuse and refuse_rows}
    return from_outcomes(outcomes, starts, listing.actions[firsts].astype(np.int32), states, actions, **hooks, **extras)


def from_outcomes(
    outcomes: Outcomes, starts: Array, row_actions: Array, states: Names, actions: Names, **extras: Any
) -> Model:
    """Build a model from outcomes that are already grouped into rows."""
    indptr, next_states, probabilities, rewards = outcomes
    if len(negative := np.flatnonzero(probabilities < 0)):
        next_states = next_states.copy()
        next_states[negative] = 0  # a negative chance of ending must reach the check on rows too
    going_on = next_states != END
    endings = None if going_on.all() else reduce_each(np.add, probabilities * ~going_on, indptr)
    rows = Sparse(probabilities, next_states, indptr, len(states)).keeping(going_on)

    terms = probabilities * rewards
    expected, cancellation = reduce_each(np.add, terms, indptr), 0.0
    if not rows.exact:
        sizes = reduce_each(np.add, np.abs(terms, out=terms), indptr)
        cancellation = float((sizes - abs(expected)).max())
        expected[abs(expected) <= np.finfo(float).eps * sizes] = 0  # a fair gamble pays nothing, not 1e-17
    extras |= {"endings": endings, "outcomes": outcomes, "cancellation": cancellation}
    storage = rows if len(negative) else best_storage(rows)
    return Model.checked(storage, expected, starts, row_actions, states, actions, **extras)


def outcomes_of(model: Model) -> Outcomes:
    """The model's own outcomes or, if it has none, one for each next state with the row's reward."""
    if model.outcomes is not None:
        return model.outcomes
    rows = model.transitions.sparse()
    indptr, next_states, probabilities = rows.indptr, rows.indices, rows.data
    if model.endings is not None:
        ending = model.endings > 0
        next_states = np.insert(next_states, indptr[1:][ending], END)
        probabilities = np.insert(probabilities, indptr[1:][ending], model.endings[ending])
        indptr = indptr + starts_of(ending)
    return Outcomes(indptr, next_states, probabilities, model.rewards.repeat(lengths_of(indptr)))


def listing_of(model: Model) -> Listing:
    indptr, *columns = outcomes_of(model)
    counts = lengths_of(indptr)
    return Listing(owners_of(model.starts).repeat(counts), model.row_actions.repeat(counts), *columns)


def as_fractions(model: Model) -> Model:
    from mdpplan.storage.rational import fractions

    limits.EXACT_STATES.check(len(model.states))
    indptr, next_states, probabilities, rewards = outcomes_of(model)
    limits.EXACT_TRANSITIONS.check(len(probabilities))
    outcomes = Outcomes(indptr, next_states, fractions(probabilities), fractions(rewards))
    exact = from_outcomes(outcomes, model.starts, model.row_actions, model.states, model.actions, rule="as-written")
    model = replace(model, transitions=exact.transitions, sums=exact.sums, endings=exact.endings)
    if model.outcomes is None:
        return replace(model, rewards=fractions(model.rewards))
    return replace(model, rewards=exact.rewards, outcomes=outcomes)


def from_gymnasium(environment: Any) -> Model:
    table = getattr(environment.unwrapped, "P", None)
    if not isinstance(table, dict):
        raise MdpError("this environment has no table of transitions (`P`), as the toy-text environments do")
    outcomes = [
        (state, action, END if terminated else next_state, float(probability), float(reward))
        for state, by_action in table.items()
        for action, listed in by_action.items()
        for probability, next_state, reward, terminated in listed
    ]
    first = np.flatnonzero(getattr(environment.unwrapped, "initial_state_distrib", []))
    names = Names.numbered("state", len(table)), Names.numbered("action", int(environment.action_space.n))
    listing = Listing(*map(np.array, zip(*outcomes)))
    return from_listing(listing, *names, start=int(first[0]) if len(first) == 1 else None)


def _extended(column: Array, filler: Any, count: int) -> Array:
    return np.concatenate([column, np.broadcast_to(filler, count).astype(column.dtype)])


def _repeat_in(outcomes: Outcomes, row: int) -> str:
    own = list(zip(*(column[outcomes.starts[row] : outcomes.starts[row + 1]].tolist() for column in outcomes[1:])))
    return "; one of its outcomes is listed twice" if len(set(own)) < len(own) else ""
