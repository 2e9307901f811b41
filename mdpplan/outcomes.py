"""Models from lists of outcomes (state, action, next state, probability, reward), and back."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mdpplan import limits
from mdpplan.model import END, NO_ACTION, Model, Outcomes, Refusal
from mdpplan.names import Names
from mdpplan.storage import Array, Sparse, best_storage
from mdpplan.storage.segments import index_type, lengths_of, owners_of, reduce_each, starts_of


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
    refuse: Refusal | None = None,
    **extras: Any,
) -> Model:
    """Group outcomes by state and action. `half_units` and `refuse` speak of positions in the listing.

    The listing is used up: to spare memory, it is sorted in place.
    """
    limits.STATES.check(len(states))
    limits.ACTIONS.check(len(actions))
    order = _sort(listing, len(actions))
    changes = (listing.states[1:] != listing.states[:-1]) | (listing.actions[1:] != listing.actions[:-1])
    firsts = np.flatnonzero(np.r_[True, changes][: len(listing.states)]).astype(np.int32)
    counts = np.bincount(listing.states[firsts], minlength=len(states))
    row_actions, indptr = listing.actions[firsts].astype(np.int32), np.append(firsts, np.int32(len(listing.states)))
    if len(gaps := starts_of(counts)[:-1][counts == 0]):  # a terminal state gets a row, but that has no outcomes
        row_actions, indptr = np.insert(row_actions, gaps, NO_ACTION), np.insert(indptr, gaps, indptr[gaps])
    outcomes, starts = Outcomes(indptr, *listing[2:]), starts_of(np.maximum(counts, 1))
    del changes, firsts, counts
    if half_units:
        extras["explained"] = lambda rows: reduce_each(np.add, half_units()[order], indptr)[rows]
    if refuse:
        extras["refuse"] = lambda faults: refuse(
            (indptr[row] if isinstance(order, slice) else order[indptr[row]], cause + _repeat_in(outcomes, row))
            for row, cause in faults
        )
    return from_outcomes(outcomes, starts, row_actions, states, actions, **extras)


def _sort(listing: Listing, actions: int) -> Array | slice:
    """Sort by state and action, and return where each outcome came from."""
    keys = listing.states.astype(index_type((int(listing.states.max(initial=0)) + 1) * (actions + 1)))
    keys *= actions + 1
    keys += listing.actions
    if (keys[1:] >= keys[:-1]).all():
        return slice(None)
    if keys.itemsize > 4:
        order = keys.argsort(kind="stable")
    else:  # sorting keys that carry their own position is several times quicker
        order = np.sort(keys.astype(np.int64) << 32 | np.arange(len(keys))).astype(np.int32)
    for column in listing:
        column[:] = column[order]
    return order


@np.errstate(over="ignore", invalid="ignore")  # absurd probabilities are refused once the rows are built
def from_outcomes(
    outcomes: Outcomes, starts: Array, row_actions: Array, states: Names, actions: Names, **extras: Any
) -> Model:
    """Build a model from outcomes that are already grouped into rows."""
    indptr, next_states, probabilities, _ = outcomes
    if len(negative := np.flatnonzero(probabilities < 0)):
        next_states = next_states.copy()
        next_states[negative] = 0  # a negative chance of ending must reach the check on rows too
    ends, endings = next_states == END, None
    idle = (row_actions == NO_ACTION) & (indptr[1:] == indptr[:-1])
    if ends.any() or idle.any():
        endings = idle.astype(int).astype(probabilities.dtype)
        np.add.at(endings, indptr.searchsorted(ends.nonzero()[0], "right") - 1, probabilities[ends])
    rows = Sparse(probabilities, next_states, indptr, len(states)).keeping(~ends)
    expected, cancellation = _expected_rewards(outcomes)
    extras |= {"endings": endings, "outcomes": outcomes, "cancellation": cancellation}
    storage = rows if len(negative) else best_storage(rows)
    return Model.checked(storage, expected, starts, row_actions, states, actions, **extras)


def _expected_rewards(outcomes: Outcomes) -> tuple[Array, float]:
    """Each row's, and the most that gains and losses cancelled in one."""
    terms = outcomes.probabilities * outcomes.rewards
    expected = reduce_each(np.add, terms, outcomes.starts)
    if terms.dtype == object or not terms.min(initial=0) < 0 < terms.max(initial=0):
        return expected, 0.0
    sizes = reduce_each(np.add, np.abs(terms, out=terms), outcomes.starts)
    del terms
    expected[abs(expected) <= np.finfo(float).eps * sizes] = 0  # a fair gamble pays nothing, not 1e-17
    sizes -= abs(expected)
    return expected, float(sizes.max())


def outcomes_of(model: Model) -> Outcomes:
    """At least one outcome for every row: the model's own, or one for each next state with the row's reward."""
    if model.outcomes is not None:
        indptr, next_states, probabilities, rewards = model.outcomes
        ending = indptr[1:] == indptr[:-1]
    else:
        rows = model.transitions.sparse()
        indptr, next_states, probabilities = rows.indptr, rows.indices, rows.data
        rewards = model.rewards.repeat(lengths_of(indptr))
        ending = np.zeros(rows.count, bool) if model.endings is None else model.endings > 0
    if model.endings is None or not ending.any():
        return Outcomes(indptr, next_states, probabilities, rewards)
    added = zip((next_states, probabilities, rewards), (END, model.endings[ending], model.rewards[ending]))
    return Outcomes(indptr + starts_of(ending), *(np.insert(old, indptr[1:][ending], new) for old, new in added))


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


def _repeat_in(outcomes: Outcomes, row: int) -> str:
    own = list(zip(*(column[outcomes.starts[row] : outcomes.starts[row + 1]].tolist() for column in outcomes[1:])))
    return "; one of its outcomes is listed twice" if len(set(own)) < len(own) else ""
