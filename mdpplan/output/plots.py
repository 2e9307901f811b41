"""Pictures of plans and of convergence. Importing this module needs matplotlib."""

import warnings
from typing import Any, BinaryIO

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mdpplan.model import Model
from mdpplan.output.tables import printable
from mdpplan.solvers.comparison import Convergence, Entry
from mdpplan.storage import Array
from mdpplan.worlds.grid import MOVES

NAMED = 30  # up to this many states are named on an axis
ARROWS = 40  # at most this many arrows along a side of a map
DRAWN = 1000  # states or steps along an axis; beyond it they are sampled
GROUND = {b"O": "white", b"S": "#b7e4c7", b"G": "#ffd166", b"I": "#d7ecfa", b"H": "#222222", b"W": "#999999"}


def label(text: str) -> str:
    """Users' text, safe from mathtext."""
    text = printable(text)
    return (text if len(text) <= 60 else text[:57] + "...").replace("$", r"\$")


def save(figure: Figure, stream: BinaryIO, kind: str) -> None:
    with warnings.catch_warnings(action="ignore"):  # a glyph missing from the font is drawn as a box
        figure.savefig(stream, format=kind, dpi=130)


def plan_figure(
    title: str, model: Model, values: Array, policy: Array, course: Convergence | None = None, error_bound: float = 0
) -> Figure:
    """Values and policy, and beside them the way there, if it was watched."""
    values = values.astype(float)
    panels = 1 + bool(course and course.samples) + (values.ndim == 2 and not model.grid)
    figure = Figure((6.2 * panels, 4.8), layout="constrained")
    figure.suptitle(label(title))
    axes = figure.subplots(1, panels, squeeze=False)[0]
    if model.grid:
        last = (Ellipsis, -1) if values.ndim == 2 else Ellipsis
        draw_map(axes[0], model, policy[last], values[last])
        axes[0].set_title("values and policy" + (f", {values.shape[1]} steps to go" if values.ndim == 2 else ""))
    elif values.ndim == 2:
        _values_over_horizon(axes[0], model, values)
        _policy_over_horizon(axes[1], model, policy)
    else:
        _values_by_state(axes[0], model, values, policy)
    if course and course.samples:
        numbers, *curves = np.array(course.samples).T
        for curve, name, style in zip(curves, ("true error", "proven bound", "largest change"), ("-", "--", ":")):
            _error_curve(axes[-1], numbers, curve, label=name, linestyle=style)
        if 0 < error_bound < np.inf:
            axes[-1].plot(numbers[-1], error_bound, "k*", label="bound on the printed values")
        axes[-1].set_title("convergence of the iterates")
        axes[-1].legend()
    return figure


def comparison_figure(title: str, entries: list[Entry]) -> Figure:
    figure = Figure((8, 5), layout="constrained")
    axes = figure.subplots()
    shades = matplotlib.colormaps["viridis"](np.linspace(0.15, 0.9, len(entries) - 2))
    for entry, colour in zip(entries, ["black", "crimson", *shades]):
        numbers, errors, *_ = np.array(entry.course.samples).reshape(-1, 4).T
        _error_curve(axes, numbers, errors, label=entry.label, color=colour)
    axes.set(title=label(title), ylabel="true error")
    if entries[0].true_error:  # policy iteration ends at 0, and should not squash the rest
        axes.set_ylim(bottom=entries[0].true_error / 100)
    axes.legend(ncols=2)
    return figure


def draw_map(axes: Axes, model: Model, policy: Array, values: Array | None = None) -> None:
    """The map with the policy as arrows, coloured by value or else by the kind of ground."""
    assert model.grid
    letters, cells = model.grid
    every = -(-max(letters.shape) // ARROWS)
    ground = sum(place * (letters == letter) for place, letter in enumerate(GROUND))
    colours, alpha = ListedColormap(list(GROUND.values())), 1 if every == 1 else 0.25
    axes.imshow(ground, colours, vmin=0, vmax=len(GROUND) - 1, interpolation="nearest", alpha=alpha)
    rows, columns = np.divmod(cells, letters.shape[1])
    if values is not None:
        heat = np.full(letters.shape, np.nan)
        heat.flat[cells[policy >= 0]] = values[policy >= 0]
        low = np.nanpercentile(heat, 0 if every == 1 else 1)  # a few trapped cells would take up the whole scale
        image = axes.imshow(heat, "summer", vmin=low, interpolation="nearest")
        axes.figure.colorbar(image, ax=axes, label="value", extend="neither" if every == 1 else "min")
    shown = (policy >= 0) & (rows % every == every // 2) & (columns % every == every // 2)
    down, right = 0.6 * every * np.array(list(MOVES.values()))[policy[shown]].T
    style: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "xy", "width": 0.06 * every}
    axes.quiver(columns[shown], rows[shown], right, down, pivot="middle", **style)
    for row, column in np.argwhere((letters == b"S") | (letters == b"G"))[:50]:
        axes.text(column - 0.45, row - 0.42, letters[row, column].decode(), weight="bold", va="top", size=8)
    axes.set(xticks=[], yticks=[])


def _error_curve(axes: Axes, numbers: Array, errors: Array, **style: Any) -> None:
    if not np.isnan(errors).all():
        drawable = np.where(errors < np.inf, errors.clip(1e-16), np.nan)
        axes.plot(numbers, drawable, marker="." if len(numbers) < 60 else "", **style)
    axes.set(xlabel="iteration", yscale="log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _values_over_horizon(axes: Axes, model: Model, values: Array) -> None:
    if len(values) <= 10:
        lines = axes.plot(np.arange(1, values.shape[1] + 1), values.T, marker="." if values.shape[1] < 60 else "")
        axes.legend(lines, [" " + label(name) for name in model.states], title="state")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        axes.figure.colorbar(_image(axes, model, values), ax=axes)
    axes.set(title="values", xlabel="steps to go")


def _policy_over_horizon(axes: Axes, model: Model, policy: Array) -> None:
    colours = _action_colours(model)
    _image(axes, model, np.ma.masked_less(policy, 0), cmap=ListedColormap(colours), vmin=-0.5, vmax=len(colours) - 0.5)
    axes.set(title="policy", xlabel="steps to go")
    _action_legend(axes, model, policy)


def _values_by_state(axes: Axes, model: Model, values: Array, policy: Array) -> None:
    states = np.arange(len(values))[:: len(values) // (5 * DRAWN) + 1]
    colours = np.vstack([_action_colours(model), [0.6, 0.6, 0.6, 1]])[policy[states]]
    if len(values) <= NAMED:
        axes.bar(states, values, color=colours)
        axes.set_xticks(states, list(map(label, model.states)), rotation=60 if len(values) > 8 else 0)
    else:
        axes.scatter(states + model.states.first, values[states], 8, colours)
    axes.set(title="values and policy", xlabel="state", ylabel="value")
    _action_legend(axes, model, policy)


def _image(axes: Axes, model: Model, matrix: Array, **style: Any) -> Any:
    states, horizon = matrix.shape
    sampled, first = matrix[:: states // DRAWN + 1, :: horizon // DRAWN + 1], model.states.first
    extent = 0.5, horizon + 0.5, first + states - 0.5, first - 0.5
    image = axes.imshow(sampled, aspect="auto", interpolation="nearest", extent=extent, **style)
    if states <= NAMED:
        axes.set_yticks(range(first, first + states), list(map(label, model.states)))
    axes.set(ylabel="state")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return image


def _action_colours(model: Model) -> Array:
    count = len(model.actions)
    if count <= 10:
        return matplotlib.colormaps["tab10"](np.arange(count))
    return matplotlib.colormaps["turbo"](np.linspace(0, 1, count))


def _action_legend(axes: Axes, model: Model, policy: Array) -> None:
    used, colours = np.unique(policy[policy >= 0]), _action_colours(model)
    used = used[:: len(used) // 13 + 1]
    patches = [Patch(color=tuple(colours[action]), label=" " + label(model.actions[action])) for action in used]
    if patches:
        axes.legend(handles=patches, title="action", loc="upper left", bbox_to_anchor=(1, 1))
