"""Writing the `matrix` format, plainly enough for other people's parsers: no comments, and a row at a time."""

from typing import BinaryIO

import numpy as np

from mdpplan import limits
from mdpplan.formats.conversion import dropped, expected_rewards, outcomes_to_write, with_final_state
from mdpplan.formats.text.numbers import spelled
from mdpplan.model import END, NO_ACTION, Model
from mdpplan.storage.segments import owners_of, reduce_each, runs_of, starts_of


def write(model: Model, stream: BinaryIO) -> list[str]:
    notes, actions = dropped(model, "matrix"), len(model.actions)
    listing = outcomes_to_write(model)
    # Zero rows can say only that a state ends the episode whatever the action.
    going_on = np.bincount(listing.states[listing.next_states != END], minlength=len(model.states))
    complete = (np.diff(model.starts) == actions) | ~model.acting
    ending = (listing.next_states == END) & ~(complete & (going_on == 0))[listing.states]
    listing, states, added = with_final_state(listing, len(model.states), ending)
    limits.MATRIX_CELLS.check(states * states * actions)

    kept = listing.next_states != END
    keys = ((listing.actions.astype(np.int64) * states + listing.states) * states + listing.next_states)[kept]
    order = keys.argsort(kind="stable")
    runs = runs_of(keys[order])
    probabilities = reduce_each(np.add, listing.probabilities[kept][order], runs)
    rows, columns = np.divmod(keys[order][runs[:-1]], states)
    starts = starts_of(np.bincount(rows, minlength=states * actions))
    stream.write(f"{states} {actions}\n".encode())
    for row in range(states * actions):
        span, words = slice(*starts[row : row + 2]), ["0"] * states
        for column, word in zip(columns[span].tolist(), spelled(probabilities[span])):
            words[column] = word
        gap = "" if row % states else "\n"
        stream.write(f"{gap}{' '.join(words)}\n".encode())

    rewards = np.zeros((states, actions), model.rewards.dtype)
    owners, paid = owners_of(model.starts), expected_rewards(model)
    rewards[owners, model.row_actions] = paid
    terminal = model.row_actions == NO_ACTION
    rewards[owners[terminal]] = paid[terminal, None]  # zero rows pay the best of their rewards
    stream.write(("\n" + "".join(" ".join(spelled(row)) + "\n" for row in rewards)).encode())
    if len(model.rewards) < len(model.states) * actions:
        notes.append("unavailable actions and terminal states are written as zero rows")
    return notes + added
