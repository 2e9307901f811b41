"""Model files. To add a format, write a module with `read` (and perhaps `write`) and list it below."""

import re
from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import Any, BinaryIO, Literal, NamedTuple

from mdpplan.errors import UsageError
from mdpplan.files import Path, replacing
from mdpplan.formats.source import Source
from mdpplan.model import Model
from mdpplan.rounding import RowRule

FORMATS = "matrix", "table", "grid", "keyword", "cassandra", "npz"
_TWO_INTEGERS = r"[^\w\n#]*+\d++[^\w\n#.]++\d++[^\w\n#]*+(#|$)"
# What gives a format away near the top of a file, the surest signs first.
SIGNS = [
    ("matrix", rf"\A\s*+{_TWO_INTEGERS}"),
    ("npz", r"\APK\x03\x04"),
    ("table", r"^(?![ \t]*#)(?=.*next.?state)(?=.*prob).*\n(?!\s*\d+\s+\d+\s*$)"),
    ("keyword", r'^[ \t"]*num(states|actions)\b'),
    ("cassandra", r"\A(?>(?s:.*?)^[^#\n]*?\bstates[ \t]*:)(?s:.*?)\bT[ \t]*:|^[ \t]*values[ \t]*:[ \t]*(reward|cost)"),
    ("matrix", rf"^{_TWO_INTEGERS}"),
    ("cassandra", r"^[ \t]*states[ \t]*:"),
    ("table", r"^(?![ \t]*#)((?=.*(state|from))(?=.*(action|prob|reward))|[^\w\n]*+s\W+a\W)"),
    ("grid", r'^[ \t"]*+#*+[SGOIHW][SGOIHW# ,;"\t]*+$|\A\s*+(?-i:[A-Z]++)$'),
]
WRITTEN = "matrix", "table", "keyword", "npz"
SUFFIXES = {"csv": "table", "tsv": "table", "npz": "npz", "txt": "matrix"}


class Reading(NamedTuple):
    """How to read a model. The fields mean what the command's options of the same name do."""

    input_format: str | None = None
    rows: RowRule = "auto"
    zero_rows: Literal["auto", "unavailable", "stop"] = "auto"
    minimize: bool = False
    exact: bool = False
    one_based: bool = False
    ice_success: float = 0.8
    step_reward: float = -1.0
    hole_reward: float = -50.0
    goal_reward: float = 100.0


def read_model(path: Path, **options: Any) -> Model:
    """Read a model in any format; "-" is standard input. The options are the fields of `Reading`."""
    with Source(path) as source:
        return read_source(source, Reading(**options))


def read_source(source: Source, reading: Reading) -> Model:
    if reading.rows not in ("auto", "as-written", "rescale") or reading.zero_rows not in (
        "auto",
        "unavailable",
        "stop",
    ):
        raise UsageError("rows must be 'as-written' or 'rescale', and zero_rows 'unavailable' or 'stop'")
    model: Model = _module(format_of(source, reading), FORMATS).read(source, reading)
    if reading.minimize and not model.minimize:
        model = replace(model, minimize=True)
    return model.as_fractions() if reading.exact else model


def format_of(source: Source, reading: Reading) -> str:
    found = (name for name, sign in SIGNS if re.search(sign, source.head[:70_000], re.IGNORECASE | re.MULTILINE))
    return reading.input_format or next(found, "matrix")


def write_model(model: Model, path: Path, format: str | None = None) -> list[str]:
    """Write a model, in the format that the file's suffix suggests unless one is given. Returns what was dropped."""
    name = str(path).lower()
    with replacing(path) as stream:
        if not name.endswith(".gz"):
            return write_stream(model, stream, format, name)
        import gzip

        with gzip.GzipFile("", "wb", 3, stream, mtime=0) as packed:
            return write_stream(model, packed, format, name.removesuffix(".gz"))  # type: ignore[arg-type]


def write_stream(model: Model, stream: BinaryIO, format: str | None, name: str = "") -> list[str]:
    suffix = name.rpartition(".")[2]
    module = _module(format or SUFFIXES.get(suffix, f".{suffix}"), WRITTEN)
    return (
        module.write(model, stream, "\t")
        if suffix == "tsv" and format in (None, "table")
        else module.write(model, stream)
    )


def _module(name: str, known: tuple[str, ...]) -> ModuleType:
    if name not in known:
        raise UsageError(f"no format is called {name!r}: name one of {', '.join(known)}")
    return import_module(f"mdpplan.formats.{name}")
