"""Model files. To add a format, write a module with `read(source, reading)` and give it a line in FORMATS."""

import io
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import Any, BinaryIO, Literal, NamedTuple

from mdpplan.errors import UsageError
from mdpplan.files import Path, replacing
from mdpplan.formats.source import Source
from mdpplan.model import Model
from mdpplan.rounding import RowRule


class Format(NamedTuple):
    """`sure` and `likely` are patterns that give a file away near its top. Any sure sign beats all likely ones."""

    sure: str | None = None
    likely: str | None = None
    written: bool = False  # whether the module also has `write(model, stream)`
    suffixes: Mapping[str, dict[str, str]] = {}  # those that ask for it, with any options that they mean for `write`


_TWO_INTEGERS = r"[^\w\n#]*+\d++[^\w\n#.]++\d++[^\w\n#]*+(#|$)(?!\s*+[SGOIHW]{2,}$)"  # and no map below
FORMATS = {
    "matrix": Format(rf"\A\s*+{_TWO_INTEGERS}", f"^{_TWO_INTEGERS}", written=True, suffixes={"txt": {}}),
    "npz": Format(r"\APK\x03\x04", written=True, suffixes={"npz": {}}),
    "table": Format(
        sure=r"^(?![ \t]*#)(?=.*next.?state)(?=.*prob).*\n(?!\s*\d+\s+\d+\s*$)",
        likely=r"^(?![ \t]*(#|(states|actions)[ \t]*:))((?=.*(state|from))(?=.*(action|prob|reward))|[^\w\n]*+s\W+a\W)",
        written=True,
        suffixes={"csv": {}, "tsv": {"delimiter": "\t"}},
    ),
    "keyword": Format(r'^[ \t"]*num(states|actions)\b', written=True),
    "cassandra": Format(
        sure=r"\A(?>(?s:.*?)^[^#\n]*?\bstates[ \t]*:)(?s:.*?)\bT[ \t]*:|^[ \t]*values[ \t]*:[ \t]*(reward|cost)",
        likely=r"^[ \t]*states[ \t]*:",
    ),
    "grid": Format(likely=r'^[ \t"]*+#*+[SGOIHW][SGOIHW# ,;"\t]*+$|\A\s*+(?-i:[A-Z]++)$'),
}
WRITTEN = [name for name, format in FORMATS.items() if format.written]
SUFFIXES = {suffix: name for name, format in FORMATS.items() for suffix in format.suffixes}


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
    if reading.rows not in ("auto", "as-written", "rescale"):
        raise UsageError(f"rows must be 'as-written' or 'rescale', got {reading.rows!r}")
    if reading.zero_rows not in ("auto", "unavailable", "stop"):
        raise UsageError(f"zero_rows must be 'unavailable' or 'stop', got {reading.zero_rows!r}")
    model: Model = _module(format_of(source, reading), FORMATS).read(source, reading)
    if reading.minimize and not model.minimize:
        model = replace(model, minimize=True)
    return model.as_fractions() if reading.exact else model


def format_of(source: Source, reading: Reading) -> str:
    signs = [(name, format.sure) for name, format in FORMATS.items()]
    signs += [(name, format.likely) for name, format in FORMATS.items()]
    found = (name for name, sign in signs if sign and re.search(f"(?im){sign}", source.head[:70_000]))
    return reading.input_format or next(found, "matrix")


def write_model(model: Model, path: Path, format: str | None = None) -> list[str]:
    """Write a model, in the format that the file's suffix suggests unless one is given. Returns what was dropped."""
    suffix = suffix_of(path)
    with replacing(path) as stream:
        if not str(path).lower().endswith(".gz"):
            return write_stream(model, stream, format, suffix)
        import gzip

        with gzip.GzipFile("", "wb", 3, stream, mtime=0) as packed:
            return write_stream(model, packed, format, suffix)


def write_stream(model: Model, stream: BinaryIO | io.BufferedIOBase, format: str | None, suffix: str = "") -> list[str]:
    format = format or SUFFIXES.get(suffix, f".{suffix}")
    return _module(format, WRITTEN).write(model, stream, **FORMATS[format].suffixes.get(suffix, {}))


def suffix_of(path: Path) -> str:
    return str(path).lower().removesuffix(".gz").rpartition(".")[2]


def _module(name: str, known: Collection[str]) -> ModuleType:
    if name not in known:
        raise UsageError(f"no format is called {name!r}: name one of {', '.join(known)}")
    return import_module(f"mdpplan.formats.{name}")
