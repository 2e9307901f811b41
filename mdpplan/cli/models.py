"""Commands that write models: convert and generate."""

import inspect
import sys
from dataclasses import replace
from importlib.resources import files
from typing import Any

from click import Argument, Choice, IntRange

from mdpplan.cli import options as shared
from mdpplan.cli.command import command
from mdpplan.cli.console import Status, note_lines, say
from mdpplan.cli.destinations import output_stream, protect
from mdpplan.cli.inputs import model_of
from mdpplan.cli.parameters import Quantity, setting
from mdpplan.cli.request import Options
from mdpplan.errors import UsageError
from mdpplan.formats import SUFFIXES, WRITTEN, read_model, suffix_of, write_model, write_stream
from mdpplan.model import Model
from mdpplan.worlds.families import FAMILIES

EXAMPLES = {
    file.name.partition(".")[0]: file
    for file in sorted(files("mdpplan.data").iterdir(), key=str)
    if file.name.endswith((".txt", ".csv"))
}
TARGET = setting(
    "--to", "--format", "to", type=Choice(WRITTEN), help="The format. Default: by suffix (.txt is matrix)."
)
DISCOUNT = setting("-g", "--discount", type=Quantity(0, 1), help="The discount to record in the file.")
SIZES = {
    "states": "random, forest: the number of states.",
    "actions": "random: the number of actions.",
    "successors": "random: next states per action.",
    "height": "grid: rows.",
    "width": "grid: columns.",
    "capacity": "inventory: the most stock.",
    "orders": "inventory: the largest order.",
    "demand": "inventory: the largest demand.",
    "spaces": "parking: spaces per row.",
}


@command(
    shared.FILE, Argument(["output"], type=shared.PATH, metavar="OUT"), TARGET, DISCOUNT, shared.READING, shared.QUIET
)
def convert(options: Options, file: str, to: str | None) -> int:
    """Write a model in another format.

    Says what the new format cannot hold, and refuses what would change the problem.

    \b
    For example:
      mdpplan convert robot.txt robot.csv
      mdpplan convert robot.txt - --to keyword -g 0.95
    """
    protect([file], [options.output])
    model = model_of(file, options)
    return _write(model, options, to, file, model.notes)


@command(
    Argument(["family"], type=Choice([*FAMILIES, *EXAMPLES]), metavar="FAMILY"),
    [setting(f"--{name}", f"size_{name}", type=IntRange(1), metavar="N", help=help) for name, help in SIZES.items()],
    setting("--fire", type=Quantity(0, 1), help="forest: the chance of a fire."),
    setting("--seed", type=IntRange(0), metavar="N", help="random, grid, parking. Default: 0."),
    TARGET, DISCOUNT, shared.OUTPUT_FILE, shared.QUIET,
)  # fmt: skip
def generate(options: Options, family: str, to: str | None, **sizes: Any) -> int:
    """Make a model of any size, or write out one of the worked examples.

    \b
    Families: {families}
    Examples: {examples}

    \b
    For example:
      mdpplan generate company -o company.csv
      mdpplan generate random --states 100000 --actions 8 -o big.npz
    """
    given = {name.removeprefix("size_"): size for name, size in sizes.items() if size is not None}
    make = FAMILIES.get(family)
    taken = list(inspect.signature(make).parameters) if make else []
    if foreign := sorted(given.keys() - {*taken, "seed"}):
        raise UsageError(f"{family} has no --{foreign[0]}" + (f": it takes --{', --'.join(taken)}" if taken else ""))
    if make:
        model = make(**{name: size for name, size in given.items() if name in taken})
        verbatim = model.grid and b"".join(row.tobytes() + b"\n" for row in model.grid.letters)
        own_suffix = "txt"
    else:
        example = EXAMPLES[family]
        model, verbatim, own_suffix = read_model(str(example)), example.read_bytes(), example.name[-3:]
    suffix = (options.output or "").lower().rpartition(".")[2]
    converted = to or options.discount is not None or (suffix != own_suffix and suffix in (*SUFFIXES, "gz"))
    if verbatim and not converted:
        with output_stream(options.output) as stream:
            stream.write(verbatim)
        return Status.DONE
    return _write(model, options, to, family)


generate.help = (generate.help or "").format(families=", ".join(FAMILIES), examples=", ".join(EXAMPLES))


def _write(model: Model, options: Options, to: str | None, name: str, notes: tuple[str, ...] = ()) -> int:
    model = model if options.discount is None else replace(model, discount=options.discount)
    if options.output and options.output != "-":
        if not to and suffix_of(options.output) not in SUFFIXES:
            raise UsageError(f"the name {options.output} suggests no format: add --to {'|'.join(WRITTEN)}")
        dropped = write_model(model, options.output, to)
    elif to == "npz" and sys.stdout.isatty():
        raise UsageError("npz is binary: name a file to write")
    else:
        with output_stream(None) as stream:
            dropped = write_stream(model, stream, to or "table")
    for line in note_lines(name, [*notes, *dropped], options.quiet):
        say(line)
    return Status.DONE
