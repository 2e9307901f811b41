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
    "steps": ("steps_to_go", "steps"),
    "aside": ("file", "gain", "bias"),
}
MEANING_OF = {word: meaning for meaning, words in MEANINGS.items() for word in words}
PLACEHOLDERS = {"-", "none", "null", "nan", "na", "n/a", "x", "*", "?", "_", "any"}
NUMBER_LIKE = re.compile(r"[-+−]?(\.?\d[\d.,/eE+-]*|inf)")
RULE = re.compile(r"(?=(?>.*?[-=─]{3}))[-=:|+─-╿ ]*+|\\(hline|begin|end|par|small).*")  # the frame of a table
OUR_KEYS = "file|model|method|discount|layout|horizon|stopping rule|iterations|.* bound|loses in|states|actions"
OUR_HEADING = re.compile(rf"(#|-|\\noindent) ({OUR_KEYS}): \S.*")
OUR_TITLE = r"(?:# |\*\*|\\medskip.*\{)(trace|q-values|losses|iteration \d+|\d+ to go)(:.*|\*\*|\}.*)?$"
LABELLED = r"([^\d:=\[(]{1,80}+)(?:[:=]|(?=\[))\s*+(\S.*)"  # `Final policy: 0 1 1`, `V = [1.5 2.5]`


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
        text = re.sub(r"\b(array|tensor|np\.\w+)\(|dtype=[\w.]+", " ", text).translate(self.brackets).strip()
        gap = r"\s\s+" if self.spaced and re.search(r"[^\W\d]", text) else r"\s+"
        # A comma is a delimiter, and not a decimal mark, unless something else already parts the words.
        parted = re.search(rf"[^,\s]{gap}[^,\s]", re.sub('"[^"]*"', "", text))
        if delimiter := next((mark for mark in ";\t" + "," * (not parted) if mark in text), None):
            quoted = '"' in text and len(text) < csv.field_size_limit()
            cells = next(csv.reader([text], delimiter=delimiter)) if quoted else text.split(delimiter)
            return [re.sub(r"^'(.*)'$", r"\1", name_in(cell)) for cell in cells if cell.strip()]
        return [word for piece in re.split(gap, text) if (word := piece.rstrip(","))]


def sections(source: Source, model: Model) -> Iterator[Section]:
    """Runs of rows, each with what the lines above it say.

    Nothing that may be part of the answer is passed over: a label that promises what never comes is a fault, and so
    is a line of prose that is full of numbers.
    """
    labels: list[Line] = []
    promised: dict[str, int] = {}
    delivered: set[str | None] = set()
    for is_row, run in groupby(_lines(source, Vocabulary(model)), lambda line: line.is_row):
        if not is_row:
            labels = list(run)
            for line in (line for line in labels if not line.text.startswith("#")):
                if (kind := _kind(line.text)) and len(line.words) <= 3 and not re.search(r"\d", line.text):
                    promised[kind] = line.number
                numbers = len(re.findall(r"(?<![\w.])\d+(?:\.\d+)?", line.text))
                if numbers >= min(max(len(model.states), 2), 4) and meaning(line.words[0]) != "state":
                    source.fail(line.number, f"cannot tell what the numbers in {line.text[:40]!r} are")
            continue
        section = _section(source, labels, list(run))
        if section.words.size > 1 or len(model.states) == 1 or section.kind:  # a lone number is some count or time
            delivered |= {section.kind, *section.header}
            yield section
    for kind, number in promised.items():
        if kind not in delivered and not delivered.issuperset(KINDS):
            source.fail(number, f"no {kind} that can be read below this label")


def _lines(source: Source, vocabulary: Vocabulary) -> Iterator[Line]:
    """Rows of data and lines of other text. A label in front of data gets a line of its own."""
    header = None
    for number, text in _without_our_working(_unwrapped(source)):
        labelled = None if text.startswith("#") else re.fullmatch(LABELLED, text)
        if labelled and _kind(labelled[1]):
            yield Line(number, labelled[1], labelled[1].split()[-3:], False)
            text = labelled[2]
        if not (words := vocabulary.split(text)):
            continue
        data = [] if text.startswith("#") else list(filter(vocabulary.is_data, words))
        if len(data) == len(words):
            yield Line(number, text, words, True)
        elif meanings := _inline_header(text, words, data):
            if meanings != header:
                yield Line(number, " ".join(meanings), meanings, False)
            header = meanings
            yield Line(number, text, data, True)
        else:
            header = None
            yield Line(number, text, words, False)


def _inline_header(text: str, words: list[str], data: list[str]) -> list[str] | None:
    """The columns of a line that names its own: `V(0) = 1.5`, `state 0: 1.5 2.5` or `state 0: value 1.5, action 2`."""
    given = set(data)
    meanings = [MEANING_OF.get(word.lower(), "") for word in words if word not in given]
    if len(data) < 2 or not all(meanings) or words[-1] not in given:
        return None
    if len(data) == 2 and re.match(r"\w+[(\[]\w+[)\]]", text):
        return ["state", *meanings]
    if meanings == ["state"]:  # without the colon, it is a header: the state, then the steps to go
        return ["state", *[""] * (len(data) - 1)] if ":" in text else None
    return meanings


def _without_our_working(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Leave out the heading of our own reports, and their tables that are not the answer."""
    skipping = None
    for number, text in lines:
        if title := re.match(OUR_TITLE, text):
            skipping = title[1]
        elif (skipping and re.match(r"(# |\*\*|\\medskip.*\{)(values|policy|gain)\b", text)) or (
            skipping not in ("q-values", "losses") and re.match(r"[#|│\s]*state\b", text)
        ):
            skipping = None
        if not skipping and not OUR_HEADING.fullmatch(text):
            yield number, text


def _unwrapped(source: Source) -> Iterator[tuple[int, str]]:
    """Lines, but with each bracketed row on one of its own, however NumPy wrapped it."""
    held: list[str] = []
    for number, text in source.lines():
        held.append(text.strip())
        opened, closed = text.rfind("["), text.rfind("]")
        if closed > opened or (len(held) == 1 and (opened < 0 or held[0].startswith("#"))):
            yield from ((number, part) for part in re.split(r"(?<=\]),?\s*+(?=\[)", " ".join(held)))
            held = []
    yield from ((number, text) for text in held)


def _kind(label: str) -> str | None:
    """What a label announces, if it is clear. "Policy iteration" names a method, and announces nothing."""
    words = re.findall(r"[^\W_]+", re.sub(r"\\[a-z]+|(value|policy) iteration", " ", label.lower()))
    kinds = {MEANING_OF.get(word) for word in words}.intersection(KINDS)
    return kinds.pop() if len(kinds) == 1 and "q" not in words else None


def meaning(name: str) -> str:
    """What a column or a JSON key holds; empty if that is not known."""
    return MEANING_OF.get(name.lower()) or _kind(name) or ""


def _section(source: Source, labels: list[Line], rows: list[Line]) -> Section:
    width, header = len(rows[0].words), []
    meanings = list(map(meaning, labels[-1].words)) if labels else []
    if len(meanings) == width > 1 and (meanings[0] == "state" or len(set(meanings) - {""}) > 1):
        if "" in meanings and len(set(meanings).intersection(KINDS)) == 1:
            unknown = labels[-1].words[meanings.index("")]
            source.fail(labels[-1].number, f"cannot tell what the column {unknown!r} holds")
        header, labels = meanings, labels[:-1]
    kind = _kind(labels[-1].text) if labels else None
    for row in rows:
        if len(row.words) != width:
            source.fail(row.number, f"found {len(row.words)} entries, and {width} in the rows above")
    breaks = [place for place in range(1, len(rows)) if rows[place].number > rows[place - 1].number + 1]
    return Section(kind, header, np.array([row.words for row in rows], object), breaks)
