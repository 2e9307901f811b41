"""Sets of states as users name them, for a goal or for states to avoid."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from mdpplan.errors import MdpError
from mdpplan.formats.given import states_from
from mdpplan.model import Model
from mdpplan.model.valuations import Valuations
from mdpplan.storage import Array


def mask_of(model: Model, given: Any) -> Array:
    """From a mask, a state, a collection of states, a comma list, a label or, for a PRISM model, an expression."""
    count = len(model.states)
    if isinstance(given, str) and isinstance(model.states.labels, Valuations):
        from mdpplan.formats.prism import states_where

        return states_where(model, given)
    if isinstance(given, str) and given.strip('"') in model.labels:
        return model.labels[given.strip('"')]
    if isinstance(given, Hashable):
        with suppress(MdpError):  # a state's own name may be a tuple, or hold commas
            return np.arange(count) == model.states.find(given)
    if isinstance(given, str) or not isinstance(given, Iterable):
        return np.bincount(states_from(str(given), model), minlength=count) > 0
    items = (
        given
        if isinstance(given, np.ndarray)
        else list(model.states.arranged(given) if hasattr(given, "iloc") else given)
    )
    if len(items) and (
        getattr(items, "dtype", None) == np.bool_ or all(isinstance(each, bool | np.bool_) for each in items)
    ):
        if np.shape(items) != (count,):
            raise MdpError(f"expected a mask with an entry for each of the {count} states, got {len(items)}")
        return np.array(items, bool)
    return np.bincount(np.array([model.states.find(state) for state in items], int), minlength=count) > 0
