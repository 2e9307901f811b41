"""Every option, defined once so that it means the same in every command."""

import math
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import click
from click import Argument, Choice, IntRange, Option

from mdpplan import formats
from mdpplan.errors import MdpError
from mdpplan.formats.numbers import number
from mdpplan.output import render

DEFAULTS = formats.Reading()


class Options(SimpleNamespace):
    """A command's parsed options, by name. One that the command does not have reads as not given."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return None


class Quantity(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A finite number in a range. A fraction stays one, for --exact."""

    name = "number"

    def __init__(self, least: float = -math.inf, most: float = math.inf, fractions: bool = False) -> None:
        self.least, self.most, self.fractions = least, most, fractions

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        with suppress(MdpError):
            found = number(value, self.fractions and "/" in value) if isinstance(value, str) else value
            if self.least <= found <= self.most:
                return found
        limits = f" from {self.least:g}" * (self.least > -math.inf) + f" to {self.most:g}" * (self.most < math.inf)
        self.fail(f"expected a number{limits}, got {value!r}", param, ctx)


def flag(*names: str, help: str) -> Option:
    return Option(names, is_flag=True, help=help)


def setting(*names: str, type: Any, default: Any = None, help: str, metavar: str | None = None) -> Option:
    return Option(names, type=type, default=default, show_default=default is not None, help=help, metavar=metavar)


def listing(name: str, help: str) -> Option:
    return Option([name], metavar="LIST|FILE", type=click.Path(readable=False), help=help)


def command(*groups: click.Parameter | list[Option]) -> Callable[[Callable[[Options], int]], click.Command]:
    """Make a command from a function of its options. The function's docstring is the help."""

    def make(function: Callable[[Options], int]) -> click.Command:
        def callback(**given: Any) -> int:
            return function(Options(**given, command=function.__name__))

        parameters = [each for group in groups for each in (group if isinstance(group, list) else [group])]
        return click.Command(function.__name__, callback=callback, params=[*parameters], help=function.__doc__)

    return make


LISTS = "policy", "initial_policy", "initial_values", "terminal_values"  # the options that may name a file to read
PATH = click.Path(readable=False)  # for completion; a batch reports a bad file and goes on
FILES = Argument(["files"], nargs=-1, required=True, type=PATH, metavar="FILE...")
FILE = Argument(["file"], type=PATH)

DISCOUNT = setting(
    "-g", "--discount", type=Quantity(0, 1, fractions=True),
    help="From 0 to 1. Default: the file's; else 1 with a horizon, 0.9 without.",
)  # fmt: skip
HORIZON = setting("-H", "--horizon", type=IntRange(1), metavar="N", help="The number of steps to go.")
TERMINAL_VALUES = listing("--terminal-values", "What each state is worth when the steps run out. Default: 0.")
POLICY = listing("--policy", "Actions (1,0,1 or G=wait,D=clean), a file of them, or `uniform`.")
START = setting("--start", type=str, metavar="STATE", help="Where episodes begin. Default: the file's start.")
SEED = setting("--seed", type=IntRange(0), default=0, metavar="N", help="The same seed gives the same numbers.")
EXACT = flag("--exact", help="Rational arithmetic on the numbers as typed; prints fractions.")
SWEEPS = setting(
    "-k", "--eval-sweeps", type=IntRange(0), metavar="N",
    help="Sweeps per evaluation. Default: 5 with --stop change or --iterations, else adaptive.",
)  # fmt: skip
TOLERANCE = setting("--tolerance", type=Quantity(0), help="Default: 1e-8; 0.01 with --stop change.")
CAP = setting("--max-iterations", type=IntRange(1), metavar="N", help="A cap. Reaching it exits 3.")
INITIAL_VALUES = listing("--initial-values", "Values to start from (1,2,3,0 or G=1,D=2). Default: 0.")
STOPPING = [
    TOLERANCE,
    setting(
        "--stop", type=Choice(["bound", "change"]),
        help="bound (default): every value is proven within the tolerance. change: the textbook rule, when no value "
        "changes by more than the tolerance; the default under --trace, --explain and compare.",
    ),
    setting("--iterations", type=IntRange(0), metavar="N", help="Exactly N plain iterations."),
    CAP,
    INITIAL_VALUES,
]  # fmt: skip
INITIAL_POLICY = listing("--initial-policy", "The policy to start from. Default: each state's first action.")
TRACE = flag("--trace", help="A table of every iteration.")
CHOICES = [flag("--ties", help="List all optimal actions."), flag("--q-values", help="Print Q(s, a).")]
DETAIL = [
    flag("--explain", help="Write out each backup's arithmetic."),
    setting("--states", type=str, metavar="LIST", help="Trace or explain only these states."),
    *CHOICES,
]
ONE_BASED = flag("--one-based", help="Count states and actions from 1.")
READING = [
    flag("--minimize", help="The numbers are costs."),
    ONE_BASED,
    setting("--input-format", type=Choice(list(formats.FORMATS)), help="Default: told from the content."),
    setting("--rows", type=Choice(["as-written", "rescale"]), help="Force either reading of rounded rows."),
    setting("--zero-rows", type=Choice(["unavailable", "stop"]), help="What a row of zeros means."),
    setting("--ice-success", type=Quantity(0, 1), default=DEFAULTS.ice_success, help="Grids: a move's chance on ice."),
    setting("--step-reward", type=Quantity(), default=DEFAULTS.step_reward, help="Grids: an ordinary move."),
    setting("--hole-reward", type=Quantity(), default=DEFAULTS.hole_reward, help="Grids: a move into a hole."),
    setting("--goal-reward", type=Quantity(), default=DEFAULTS.goal_reward, help="Grids: entering the goal."),
]
QUIET = flag("-q", "--quiet", help="No notes or progress.")
OUTPUT_FILE = setting("-o", "--output", type=PATH, metavar="FILE", help="Write here instead of standard output.")
OUTPUT_DIR = setting("--output-dir", type=PATH, metavar="DIR", help="Write files for each input into this folder.")
STYLE = [
    setting("--format", type=Choice(list(render.FORMATS)), help="Default: text, or what the suffix of -o suggests."),
    setting("--digits", type=IntRange(0, 30), default=6, metavar="N", help="Decimals to print."),
]
WRITING = [*STYLE, OUTPUT_FILE, QUIET]
ONLY = setting("--only", type=Choice(["values", "policy"]), help="Just that matrix or vector, as bare numbers.")
PLOT = setting("--plot", type=PATH, metavar="FILE", help="Also draw a picture: PNG, SVG or PDF.")
JOBS = setting("--jobs", type=IntRange(1), default=1, metavar="N", help="Work on N files at once.")
