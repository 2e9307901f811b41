"""A grid world's values and policy, laid out as its map."""

import numpy as np

from mdpplan.model import Grid, Model
from mdpplan.output.tables import Table, Words
from mdpplan.storage import Array


def map_of(grid: Grid, labels: list[str], picks: Array, title: str) -> Table:
    """Each state shows `labels[pick]`. Holes, walls and states whose pick is -1 keep their letters."""
    letters, shown = np.unique(grid.letters, return_inverse=True)
    shown = shown.reshape(grid.letters.shape) + len(labels)
    shown.flat[grid.cells[picks >= 0]] = picks[picks >= 0]
    return Table(title, [], [Words([*labels, *letters.astype(str)], shown, right=True)])


def value_map(grid: Grid, values: Array, digits: int, title: str) -> Table:
    labels = list(map(str if values.dtype == object else f"{{:z.{digits}f}}".format, values.tolist()))
    return map_of(grid, labels, np.arange(len(values)), title)


def learned_policy_lines(model: Model, policy: Array) -> list[str]:
    """As the assignment wants it: unspaced letters, S at the start and R at the goal. Without a map, a list."""
    if not model.grid:
        return [f"{state} {model.action_name(action)}" for state, action in zip(model.states, policy.tolist())]
    shown = model.grid.letters.copy()
    shown.flat[model.grid.cells] = np.array(list(model.actions), "S1")[policy]
    shown[model.grid.letters == b"S"] = b"S"
    return [row.tobytes().decode() for row in shown]
