"""A report in each output format. To add one, give it a line in FORMATS."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from mdpplan.errors import UsageError
from mdpplan.formats.cells import cell
from mdpplan.names import Names
from mdpplan.output.report import Indexes, Report
from mdpplan.output.tables import CHUNK, Table, Words, aligned, delimited, printable


class Style(NamedTuple):
    format: str = "text"
    digits: int = 6
    only: str | None = None
    shared: bool = False  # whether several reports go to one stream


class Format(NamedTuple):
    write: Callable[[Report, Style], Iterable[str | bytes]]
    suffix: str
    shows_discount: bool = True
    opening: str = ""  # these three frame and part the reports in one stream
    between: str = "\n"
    closing: str = ""


def text(report: Report, style: Style) -> Iterator[str]:
    if style.only and report.bare:
        yield comments({"file": report.heading["file"]}) if style.shared else ""
        yield from aligned(report.bare(style.only), style.digits)
        return
    yield comments(report.heading)
    for table in report.tables:
        yield f"\n# {printable(table.title)}\n" if table.title else "\n"
        yield from aligned(table, style.digits)


def comments(heading: dict[str, str]) -> str:
    return "".join(f"# {key}: {printable(value)}\n" for key, value in heading.items())


def csv(report: Report, style: Style) -> Iterator[str]:
    """The header is a piece of its own, so that a shared stream can leave out repeats of it."""
    table = report.bare(style.only) if style.only and report.bare else report.sheet()
    if style.shared:
        first = table.columns[0]
        count = len(first.labels if first.picks is None else first.picks) if isinstance(first, Words) else len(first)
        file = Words([report.heading["file"]], np.zeros(count, int))
        table = Table("", table.header and ["file", *table.header], [file, *table.columns])
    yield ",".join(map(_csv_cell, table.header)) + "\n" if table.header else ""
    yield from delimited(table, style.digits, _csv_cell, ",")


def _csv_cell(word: str) -> str:
    """Negative numbers, which some columns hold as text, are no formulas."""
    return word if word[:1] == "-" and word[1:].replace("/", "").replace(".", "").isdigit() else cell(printable(word))


def cs747(report: Report, style: Style) -> Iterator[str]:
    """A line of `value action` per state, with action 0 where there is none."""
    values, policy = np.asarray(report.record.get("values")), report.record.get("policy")
    if not isinstance(policy, Indexes) or values.ndim != 1:
        raise UsageError("--format cs747 holds one value and action per state: use it with vi, pi, mpi, lp or solve")
    return delimited(Table("", [], [values, policy.positions.clip(0)]), style.digits, str, " ")


def json_line(report: Report, style: Style) -> Iterator[str]:
    for place, (key, item) in enumerate(_record(report, style).items()):
        yield f'{", " if place else "{"}"{key}": '
        array = item.positions if isinstance(item, Indexes) else item
        if not isinstance(array, np.ndarray):
            yield json.dumps(_plain(item), default=str)
            continue
        down = CHUNK * len(array) // max(array.size, 1) + 1
        for begin in range(0, len(array), down):
            piece = json.dumps(array[begin : begin + down].tolist(), default=str)[1:-1]
            piece = piece.replace("-1", "null") if isinstance(item, Indexes) else piece.replace("NaN", "null")
            yield (", " if begin else "[") + piece
        yield "]" if len(array) else "[]"
    yield "}\n"


def _plain(item: Any) -> Any:
    if isinstance(item, dict):
        return {key: _plain(each) for key, each in item.items()}
    if isinstance(item, list) and item and isinstance(item[0], dict):
        return list(map(_plain, item))
    if isinstance(item, Names):
        return list(item)
    item = item.tolist() if isinstance(item, np.ndarray | np.generic) else item
    return None if isinstance(item, float) and not math.isfinite(item) else item


def npz(report: Report, style: Style) -> Iterator[bytes]:
    from io import BytesIO

    from mdpplan.formats.npz import VERSION

    arrays: dict[str, Any] = {"version": VERSION, "kind": "result"}
    for key, item in _record(report, style).items():
        if isinstance(item, Names):
            arrays[key] = np.array(list(item)) if item.named else np.arange(item.first, item.first + len(item))
        elif isinstance(item, list | dict):
            arrays[key] = np.array(json.dumps(_plain(item), default=str))
        elif item is not None:
            array = np.asarray(item.positions if isinstance(item, Indexes) else item)
            arrays[key] = array.astype(str) if array.dtype == object else array
    arrays["source"] = arrays.pop("file")  # savez has its own use for that name
    np.savez(buffer := BytesIO(), **arrays)
    yield buffer.getvalue()


def _record(report: Report, style: Style) -> dict[str, Any]:
    unwanted = {"values": ("policy",), "policy": ("values", "gain", "bias")}.get(style.only or "", ())
    return {key: item for key, item in report.record.items() if key not in unwanted}


def _typeset(report: Report, style: Style) -> Iterator[str]:
    tables = [report.bare(style.only)] if style.only and report.bare else report.tables
    return getattr(import_module("mdpplan.output.typeset"), style.format)(report.heading, tables, style.digits)


# Inside a document \documentclass and \usepackage are the same error, so the file both compiles and can be \input.
LATEX_OPENING = r"""\ifx\documentclass\usepackage\def\mdpplanend{}\else
\documentclass{article}\usepackage[landscape,margin=15mm]{geometry}\begin{document}\def\mdpplanend{\end{document}}
\fi
"""

FORMATS = {
    "text": Format(text, "txt"),
    "json": Format(json_line, "json", between=""),
    "csv": Format(csv, "csv", shows_discount=False, between=""),
    "npz": Format(npz, "npz"),
    "box": Format(_typeset, "box.txt"),
    "markdown": Format(_typeset, "md"),
    "latex": Format(_typeset, "tex", opening=LATEX_OPENING, closing="\\mdpplanend\n"),
    "cs747": Format(cs747, "sol.txt", shows_discount=False),
}


def whole(report: Report, style: Style, part: str | None = None) -> Iterator[str | bytes]:
    """A report as a file of its own. A bare `part` keeps the heading, with a key to the names that it leaves out."""
    if part and report.bare:
        states, actions = report.record["states"], report.record["actions"]
        layout = "a row per state" + "; column i is for i steps to go" * ("horizon" in report.record)
        key = {"states": ", ".join(states)} if states.named else {}
        if part == "policy":
            numbered = (f"{number} = {name}" for number, name in enumerate(actions, actions.first))
            key["actions"] = actions.sample() if actions.numeric else ", ".join(numbered)
        yield comments(report.heading | {"layout": layout} | key)
        yield from aligned(report.bare(part), style.digits)
    else:
        format = FORMATS[style.format]
        yield from chain([format.opening], format.write(report, style), [format.closing])
