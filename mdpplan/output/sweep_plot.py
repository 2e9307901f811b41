"""The picture of a sweep. Importing this module needs matplotlib."""

from numbers import Real

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mdpplan.output.plots import label
from mdpplan.output.report import spelled
from mdpplan.output.sweep import parameter_name, value_name
from mdpplan.sweeping import Sweep


def sweep_figure(title: str, sweep: Sweep) -> Figure:
    """Over a range, the value and where the policy changes. Over a list, also the iterations and the seconds."""
    curve = sweep.curve
    panels = {value_name(sweep).replace("_", " "): [float(value) for _, value in curve]}
    if not sweep.is_range:
        panels["iterations"] = [row.iterations for row in sweep.rows]
        panels["seconds"] = [row.seconds for row in sweep.rows]
    on_a_line = all(isinstance(at, Real) for at, _ in curve)
    places = [float(at) if on_a_line else label(spelled(at)) for at, _ in curve]
    order = sorted(range(len(places)), key=places.__getitem__) if on_a_line else range(len(places))

    figure = Figure((3.5 + 3.5 * len(panels), 4.5), layout="constrained")
    figure.suptitle(label(title))
    for axes, (name, heights) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items()):
        style = "-" if sweep.is_range else "o-" if on_a_line else "o"
        axes.plot([places[at] for at in order], [heights[at] for at in order], style)
        axes.set(xlabel=label(parameter_name(sweep)), ylabel=name)
        axes.grid(alpha=0.3)
        if name in ("iterations", "seconds"):
            axes.set_ylim(0, 1.1 * max(heights) or 1)
        if name == "iterations":
            axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        if sweep.is_range and sweep.breakpoints:
            full_height = axes.get_xaxis_transform()
            lines = axes.vlines(sweep.breakpoints, 0, 1, colors="crimson", linestyles="dotted", transform=full_height)
            axes.legend([lines], ["the policy changes"])
    return figure
