"""From options to what the library takes."""

from collections.abc import Callable
from typing import Any, TypeVar

from mdpplan.cli.options import LISTS, Options
from mdpplan.errors import FileError, MdpError, UsageError
from mdpplan.formats import Reading, read_source
from mdpplan.formats.source import Source
from mdpplan.model import Model
from mdpplan.output.render import FORMATS
from mdpplan.solvers.settings import Settings

Parsed = TypeVar("Parsed")


def reading_of(options: Options) -> Reading:
    given = vars(options)
    return Reading(**{field: given[field] for field in Reading._fields if given.get(field) is not None})


def model_of(file: str, options: Options) -> Model:
    with Source(file) as source:
        return read_source(source, reading_of(options))


def parsed(options: Options, name: str, parse: Callable[[str], Parsed]) -> Parsed | None:
    """An option that depends on the model, if it was given. Its errors name it."""
    if (text := getattr(options, name)) is None:
        return None
    try:
        return parse(text)
    except MdpError as error:
        raise (error if isinstance(error, FileError) else MdpError(f"--{name.replace('_', '-')}: {error}")) from None


def values_of(options: Options, name: str, model: Model) -> Any:
    return parsed(options, name, lambda text: _given().values_from(text, model))


def policy_of(options: Options, model: Model) -> Any:
    return parsed(options, "policy", lambda text: _given().policy_from(text, model, options.horizon is not None))


def states_of(options: Options, model: Model) -> list[int]:
    return parsed(options, "states", lambda text: _given().states_from(text, model)) or list(range(len(model.states)))


def settings_of(options: Options, model: Model, textbook: bool = False) -> Settings:
    """`textbook` makes the change rule the default."""
    stop: Any = options.stop or ("change" if textbook and options.iterations is None else "bound")
    policy = parsed(options, "initial_policy", lambda text: _given().policy_from(text, model, partial=True))
    return Settings(
        options.tolerance, stop, options.iterations, options.max_iterations,
        values_of(options, "initial_values", model), policy, options.eval_sweeps,
    )  # fmt: skip


def check_combination(options: Options) -> None:
    """Refuse options that contradict each other, before any file is read."""
    given = {name for name, value in vars(options).items() if value is not None and value is not False}
    clashes = {
        (
            "iterations",
            "max_iterations",
        ): "--iterations N runs exactly N: drop --max-iterations, or use it alone as a cap",
        ("output", "output_dir"): "use either -o for one file, or --output-dir for files per input",
    }
    clashes |= {
        ("only", name): f"--only prints a bare matrix: drop it to see --{name.replace('_', '-')}"
        for name in ("trace", "explain", "ties", "q_values")
    }
    clashes |= {
        ("horizon", name): f"-H fixes the number of steps: drop --{name.replace('_', '-')}"
        for name in ("stop", "iterations", "max_iterations", "initial_values", "max_steps")
    }
    for pair, advice in clashes.items():
        if given.issuperset(pair):
            raise UsageError(advice)
    if [*(options.files or [options.file]), *map(vars(options).get, LISTS)].count("-") > 1:
        raise UsageError("standard input (-) can be read only once")
    if "states" in given and not given & {"trace", "explain"}:
        raise UsageError("--states chooses what to show: add --trace or --explain")
    if "terminal_values" in given and "horizon" not in given:
        raise UsageError("--terminal-values needs a horizon: add -H N")


def discount_note(options: Options, model: Model) -> tuple[str, ...]:
    """Say that 0.9 was assumed, where the output will not."""
    assumed = options.discount is None and model.discount is None and not options.horizon
    shown = FORMATS[options.format].shows_discount and not (options.only and options.format == "text")
    return ("discount 0.9 assumed; set it with -g",) if assumed and not shown else ()


def _given() -> Any:
    from mdpplan.formats import given

    return given
