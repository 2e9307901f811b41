"""Cutting an answer's text into labelled matrices of words."""

import csv
import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from mdpplan.formats.cells import name_in
from mdpplan.formats.source import Source
from mdpplan.model import Model
from mdpplan.storage import Array

KINDS = "values", "policy"
MEANINGS = {
    "values": ("value", "values", "v", "utility", "utilities"),
    "policy": ("policy", "policies", "action", "actions", "pi", "π"),
    "state": ("state", "states", "s"),
    "steps": ("steps_to_go",),
    "working": ("q", "losses", "trace", "iteration", "bias"),  # our own tables that are not the answer
}
MEANING_OF = {word: meaning for meaning, words in MEANINGS.items() for word in words}
PLACEHOLDERS = {"-", "none", "null", "nan", "na", "n/a", "x", "*", "?", "_", "any"}
NUMBER_LIKE = re.compile(r"[-+−]?(\.?\d[\d.,/eE+-]*|inf)")
RULE = re.compile(r"[-=:|+─-╿ ]*[-=─]{3}[-=:|+─-╿ ]*|\\(hline|begin|end|par|small).*")  # the frame of a table
OUR_HEADING = re.compile(r"(#|-|\\noindent) [a-z ]+: \S.*")


class Section(NamedTuple):
    kind: str | None  # "values" or "policy", if a label says
    header: list[str]  # each column's meaning, if a header says
    words: Array
    breaks: list[int]  # the rows that follow a blank line


class Line(NamedTuple):
    number: int
    text: str
    words: list[str]
    is_row: bool  # of data; otherwise it is a label, a header or prose


class Vocabulary:
    """The words that can be data in an answer for one model, and so how its lines can be split."""

    def __init__(self, model: Model) -> None:
        names = [*model.actions, *(model.states if model.states.named else ())]
        self.grid = model.grid is not None
        self.known = {name.casefold() for name in names} | PLACEHOLDERS | set("sghw" if self.grid else "")
        letters = set("".join(names))
        self.spaced = " " in letters
        self.brackets = str.maketrans(dict.fromkeys(set("[]():=") - letters, " "))

    def is_data(self, word: str) -> bool:
        word = word.casefold()
        return word in self.known or bool(NUMBER_LIKE.fullmatch(word)) or self.known.issuperset(word.split("/"))

    def split(self, text: str) -> list[str]:
        text = text.lstrip("# ") if text.startswith("#") else re.sub(r"\s#\s.*", "", text)
        if RULE.fullmatch(text):
            return []
        if text.startswith(("|", "│")) or text.endswith("\\\\"):
            cells = re.split(r"(?<!\\)[|│&]", text.removesuffix("\\\\"))
            return [re.sub(r"\\([\W_])", r"\1", cell.strip()) for cell in cells if cell.strip()]
        if self.grid and re.fullmatch("[UDLRSGHW]+", text):
            return list(text)
        text = text.replace("array(", " ").translate(self.brackets).strip()
        gap = r"\s\s+" if self.spaced and re.search(r"[^\W\d]", text) else r"\s+"
        # A comma is a delimiter, and not a decimal mark, unless something else already parts the words.
        parted = re.search(rf"[^,\s]{gap}[^,\s]", re.sub('"[^"]*"', "", text))
        if delimiter := next((mark for mark in ";\t" + "," * (not parted) if mark in text), None):
            quoted = '"' in text and len(text) < csv.field_size_limit()
            cells = next(csv.reader([text], delimiter=delimiter)) if quoted else text.split(delimiter)
            return [re.sub(r"^'(.*)'$", r"\1", name_in(cell)) for cell in cells if cell.strip()]
        return [word.rstrip(",") for word in re.split(gap, text) if word.rstrip(",")]


def sections(source: Source, model: Model) -> Iterator[Section]:
    """Runs of rows, each with what the lines above it say. A label that promises what never comes is a fault."""
    labels: list[Line] = []
    promised: dict[str, int] = {}
    delivered: set[str | None] = set()
    for is_row, run in groupby(_lines(source, Vocabulary(model)), lambda line: line.is_row):
        if not is_row:
            labels = [line for line in run if not OUR_HEADING.fullmatch(line.text)]
            short = (line for line in labels if len(line.words) <= 3 and not re.search(r"\d", line.text))
            promised |= {kind: line.number for line in short if (kind := _kind(line.text)) in KINDS}
        elif (section := _section(source, labels, list(run))) and (
            section.words.size > 1 or len(model.states) == 1 or section.kind  # a lone number is some count or time
        ):
            delivered |= {section.kind, *section.header}
            yield section
    for kind, line in promised.items():
        if kind not in delivered and not delivered.issuperset(KINDS):
            source.fail(line, f"no {kind} that can be read below this label")


def _lines(source: Source, vocabulary: Vocabulary) -> Iterator[Line]:
    header = None
    for number, text in _unwrapped(source):
        if not (words := vocabulary.split(text)):
            continue
        data = [] if text.startswith("#") else [word for word in words if vocabulary.is_data(word)]
        if len(data) == len(words):
            yield Line(number, text, words, True)
            continue
        meanings = [MEANING_OF.get(word.lower(), "") for word in words if word not in data]
        if not data or not all(meanings) or not set(meanings) & set(KINDS) or not vocabulary.is_data(words[-1]):
            yield Line(number, text, words, False)
            header = None
            continue
        # The labels are in the line itself: `V = 1 2 3`, `V(0) = 1.5` or `state 0: value 1.5, action 2`.
        meanings = ["state", *meanings] if len(data) == 2 and re.match(r"\w+[(\[]\w+[)\]]", text) else meanings
        if meanings != header:
            yield Line(number, " ".join(meanings), header := meanings, False)
        yield Line(number, text, data, True)


def _unwrapped(source: Source) -> Iterator[tuple[int, str]]:
    """Lines, but with each bracketed row on one of its own, however NumPy wrapped it."""
    held: list[str] = []
    for number, text in source.lines():
        held.append(text.strip())
        opened, closed = text.rfind("["), text.rfind("]")
        if closed > opened or (len(held) == 1 and (opened < 0 or held[0].startswith("#"))):
            yield from ((number, part) for part in re.split(r"(?<=\]),?\s*(?=\[)", " ".join(held)))
            held = []
    yield from ((number, text) for text in held)


def _kind(label: str) -> str | None:
    """What a label announces, if it is clear. "Policy iteration" names a method, and announces nothing."""
    words = re.findall(r"\w+", re.sub(r"\\[a-z]+|(value|policy) iteration", " ", label.lower()))
    said = [MEANING_OF.get(word) for word in words]
    kinds = [kind for kind in KINDS if kind in said]
    return "working" if said[:1] == ["working"] else kinds[0] if len(kinds) == 1 else None


def _section(source: Source, labels: list[Line], rows: list[Line]) -> Section | None:
    width, header = len(rows[0].words), []
    meanings = [MEANING_OF.get(word.lower().strip("*'\""), "") for word in labels[-1].words] if labels else []
    if len(meanings) == width > 1 and (meanings[0] == "state" or len(set(meanings) - {""}) > 1):
        header, labels = meanings, labels[:-1]
    kind = _kind(labels[-1].text) if labels else None
    if kind == "working" or "working" in header:
        return None
    for row in rows:
        if len(row.words) != width:
            source.fail(row.number, f"found {len(row.words)} entries, and {width} in the rows above")
    breaks = [place for place in range(1, len(rows)) if rows[place].number > rows[place - 1].number + 1]
    return Section(kind, header, np.array([row.words for row in rows], object), breaks)
