"""The rows of a sweep, in which a real change of policy is told from a tie that was broken another way."""

from itertools import pairwise

import numpy as np

from mdpplan.model import NO_ACTION
from mdpplan.storage import Array
from mdpplan.sweeping.points import Solver
from mdpplan.sweeping.results import Change, Row, same_layout
from mdpplan.sweeping.search import Piece

ABSENT = NO_ACTION - 1  # in a policy carried over from another model: that had no such state, or this no such action


def rows_of(solver: Solver, pieces: list[Piece]) -> list[Row]:
    """Each piece first takes what it can of the next one's policy, and then of the one before's."""
    for step in -1, 1:
        for source, target in pairwise(range(len(pieces))[::step]):
            piece, wanted = pieces[target], _carried(pieces[source], pieces[target])
            policy = np.where(piece.ties_with(wanted), wanted, piece.policy)
            if all(solver.is_optimal(policy, point) for point in {piece.left, piece.right}):
                pieces[target] = piece._replace(policy=policy)
    rows: list[Row] = []
    for before, piece in pairwise([pieces[0], *pieces]):
        changes = _changes(before, piece)
        until = piece.right.at if solver.is_range else None
        if solver.is_range and rows:
            rows[-1] = rows[-1]._replace(until=piece.left.at if changes else until)
        if changes or not (solver.is_range and rows):
            rows.append(piece.left.row._replace(until=until, policy=piece.policy, changes=changes))
    return rows


def _carried(source: Piece, target: Piece) -> Array:
    """The policy of one piece in the model of another, by the names of states and actions."""
    old, new = source.left.row.layout, target.left.row.layout
    if same_layout(old, new):
        return source.policy
    numbers = {name: number for number, name in enumerate(new.actions)}
    actions = np.array([*(numbers.get(name, ABSENT) for name in old.actions), NO_ACTION])
    chosen = dict(zip(old.states, actions[source.policy].tolist()))
    return np.array([chosen.get(name, ABSENT) for name in new.states])


def _changes(before: Piece, after: Piece) -> list[Change]:
    """In the states that both have, but for those in which either action will do on both sides."""
    old, new = before.left.row.layout, after.left.row.layout
    carried = _carried(before, after)
    differs = (carried != after.policy) & (carried != ABSENT)
    if same_layout(old, new):
        differs &= ~(after.ties_with(carried) & before.ties_with(after.policy))
    return [
        Change(new.states[state], new.action_name(carried[state]), new.action_name(after.policy[state]))
        for state in np.flatnonzero(differs).tolist()
    ]
