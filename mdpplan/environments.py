"""Models from Gymnasium's toy-text environments."""

from typing import Any

import numpy as np

from mdpplan.errors import MdpError
from mdpplan.model import END, Model
from mdpplan.names import Names
from mdpplan.outcomes import Listing, from_listing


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
    if any(to not in table for by_action in table.values() for listed in by_action.values() for _, to, _, _ in listed):
        raise MdpError("this environment's table leads to a state that it does not list")
    first = np.flatnonzero(getattr(environment.unwrapped, "initial_state_distrib", []))
    names = Names.numbered("state", len(table)), Names.numbered("action", int(environment.action_space.n))
    listing = Listing(*map(np.array, zip(*outcomes)))
    return from_listing(listing, *names, start=int(first[0]) if len(first) == 1 else None)
