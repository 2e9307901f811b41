"""How a function becomes a command, and the options that it is handed."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import click

from mdpplan.errors import UsageError
from mdpplan.formats import Reading
from mdpplan.output.render import format_for
from mdpplan.output.report import Style

DEFINED: dict[str, click.Command] = {}


class Options(NamedTuple):
    """The shared options, as typed. One that a command does not have reads as not given."""

    command: str
    reading: Reading
    discount: Any = None
    horizon: int | None = None
    # What to start from or follow: each is a list or a file, and has a meaning only once there is a model.
    policy: str | None = None
    initial_policy: str | None = None
    initial_values: str | None = None
    terminal_values: str | None = None
    start: str | None = None
    # When to stop
    stop: Literal["bound", "change"] | None = None
    tolerance: float | None = None
    iterations: int | None = None
    max_iterations: int | None = None
    eval_sweeps: int | None = None
    # What to show
    trace: bool = False
    explain: bool = False
    states: str | None = None
    ties: bool = False
    q_values: bool = False
    only: str | None = None
    # How, and where
    format: str | None = None
    digits: int = 6
    output: str | None = None
    output_dir: str | None = None
    plot: str | None = None
    jobs: int = 1
    quiet: bool = False

    @property
    def lists(self) -> list[str]:
        """Those given that may name a file to read."""
        return list(filter(None, (self.policy, self.initial_policy, self.initial_values, self.terminal_values)))

    @property
    def style(self) -> Style:
        return Style(self.format or format_for(self.output or ""), self.digits, self.only)

    def check(self) -> None:
        """Refuse options that contradict each other."""
        given = {name for name, value in self._asdict().items() if value is not None and value is not False}
        for option, others, advice in CLASHES:
            for other in others:
                if option in given and other in given:
                    raise UsageError(advice.format("--" + other.replace("_", "-")))
        if "states" in given and not given & {"trace", "explain"}:
            raise UsageError("--states chooses what to show: add --trace or --explain")
        if "terminal_values" in given and "horizon" not in given:
            raise UsageError("--terminal-values needs a horizon: add -H N")
        if len(given & {"trace", "explain", "q_values"}) > 1 and self.style.format == "csv":
            raise UsageError("CSV holds one table: choose one of --trace, --explain and --q-values")


CLASHES = [
    ("iterations", ["max_iterations"], "--iterations N runs exactly N: drop {}, or use it alone as a cap"),
    ("output", ["output_dir"], "use either -o for one file, or {} for files per input"),
    ("only", ["trace", "explain", "ties", "q_values"], "--only prints a bare matrix: drop it to see {}"),
    ("horizon", ["stop", "iterations", "max_iterations", "initial_values"], "-H fixes the number of steps: drop {}"),
]


def command(
    *groups: click.Parameter | list[click.Option], name: str = "", help: str = ""
) -> Callable[[Callable[..., int]], click.Command]:
    """Define a command, by default with its function's name and docstring.

    The function gets the shared options as one `Options`, and its arguments and own options as keywords.
    """

    def define(function: Callable[..., int]) -> click.Command:
        called = name or function.__name__

        def callback(**given: Any) -> int:
            def taken(fields: tuple[str, ...]) -> dict[str, Any]:
                return {field: value for field in fields if (value := given.pop(field, None)) is not None}

            options = Options(called, Reading(**taken(Reading._fields)), **taken(Options._fields))
            options.check()
            return function(options, **given)

        parameters: list[click.Parameter] = []
        for group in groups:
            parameters += group if isinstance(group, list) else [group]
        DEFINED[called] = click.Command(called, callback=callback, params=parameters, help=help or function.__doc__)
        return DEFINED[called]

    return define
