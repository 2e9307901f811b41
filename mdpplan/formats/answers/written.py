"""An answer as words: whether an action counts from 1, or a matrix lies on its side, is for the caller to say."""

from typing import NamedTuple

import numpy as np

from mdpplan.errors import MdpError
from mdpplan.formats.numbers import number
from mdpplan.model import Model
from mdpplan.storage import Array


class Written(NamedTuple):
    """Each part is a matrix of words with a row per state, unless the file has them the other way round."""

    values: Array | None = None
    policy: Array | None = None
    counts_from: int | None = None  # the number of the first action, if the file says


def state_order(listed: list[str], model: Model) -> Array:
    """Which row belongs to each state. Numbers may count from anywhere."""
    if len(listed) != len(model.states) or len(set(listed)) < len(listed):
        raise MdpError(f"found {len(set(listed))} states in {len(listed)} rows, expected {len(model.states)}")
    if model.states.named and (set(listed) == set(model.states) or not all(word.isdigit() for word in listed)):
        return np.argsort([model.states.find(word) for word in listed])
    return np.argsort([float(number(word)) for word in listed])
