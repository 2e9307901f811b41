"""Cutting an answer's text into labelled matrices of words."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from mdpplan.formats.answers.printed import plain_lines
from mdpplan.formats.answers.vocabulary import KINDS, MEANING_OF, Vocabulary, kind_of, meaning
from mdpplan.formats.source import Source
from mdpplan.model import Model
from mdpplan.storage import Array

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


def sections(source: Source, model: Model) -> Iterator[Section]:
    """Runs of rows, each with what the lines above it say.

    Nothing that may be part of the answer is passed over: a label that promises what never comes is a fault, and so
    is a line of prose that is full of numbers.
    """
    labels: list[Line] = []
    promised: dict[str, int] = {}
    delivered: set[str | None] = set()
    lines = _under_headers(_lines(source, Vocabulary(model)), len(model.states))
    for is_row, run in groupby(lines, lambda line: line.is_row):
        if not is_row:
            labels = list(run)
            for line in labels:
                if line.text.startswith("#"):
                    continue
                if (kind := kind_of(line.text)) and len(line.words) <= 3 and not re.search(r"\d", line.text):
                    promised[kind] = line.number
                numbers = len(re.findall(r"(?<![\w.])\d+(?:\.\d+)?", line.text))
                if numbers >= min(max(len(model.states), 2), 4) and meaning(line.words[0]) != "state":
                    source.fail(line.number, f"cannot tell what the numbers in {line.text[:40]!r} are")
            continue
        section = _section(source, labels, list(run), len(model.states))
        if section.words.size > 1 or len(model.states) == 1 or section.kind:  # a lone number is some count or time
            delivered |= {section.kind, *section.header}
            yield section
    for kind, number in promised.items():
        if kind not in delivered and not delivered.issuperset(KINDS):
            source.fail(number, f"no {kind} that can be read below this label")


def _lines(source: Source, vocabulary: Vocabulary) -> Iterator[Line]:
    """Rows of data and lines of other text. A label in front of data gets a line of its own."""
    header = None
    for number, text in plain_lines(source):
        labelled = None if text.startswith("#") else re.fullmatch(LABELLED, text)
        if labelled and kind_of(labelled[1]):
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


def _under_headers(lines: Iterator[Line], states: int) -> Iterator[Line]:
    """Below `state, value, action`, a line that fills the columns is a row, even with a remark or a misspelled name."""
    width = due = 0
    for line in lines:
        if due and len(line.words) == width and not line.text.startswith("#"):
            due -= 1
            yield line._replace(is_row=True)
            continue
        meanings = set() if line.is_row else set(map(meaning, line.words))
        width, due = len(line.words), states if meanings.issuperset(["state", *KINDS]) else 0
        yield line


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


def _section(source: Source, labels: list[Line], rows: list[Line], states: int) -> Section:
    header: list[str] = []
    meanings = list(map(meaning, labels[-1].words)) if labels else []
    if _numbers_the_columns(rows):
        header, rows = ["state", *[""] * len(rows[0].words)], rows[1:]
    width = len(rows[0].words)
    if len(meanings) == width - 1 > 1 and all(meanings) and len({row.words[0] for row in rows}) == len(rows) == states:
        meanings = ["aside" if "state" in meanings else "state", *meanings]  # pandas gives its index no heading
    if not header and len(meanings) == width > 1 and (meanings[0] == "state" or len(set(meanings) - {""}) > 1):
        if "" in meanings and len(set(meanings).intersection(KINDS)) == 1:
            unknown = labels[-1].words[meanings.index("")]
            source.fail(labels[-1].number, f"cannot tell what the column {unknown!r} holds")
        header, labels = meanings, labels[:-1]
    kind = kind_of(labels[-1].text) if labels else None
    for row in rows:
        if len(row.words) != width:
            source.fail(row.number, f"found {len(row.words)} entries, and {width} in the rows above")
    breaks = [place for place in range(1, len(rows)) if rows[place].number > rows[place - 1].number + 1]
    return Section(kind, header, np.array([row.words for row in rows], object), breaks)


def _numbers_the_columns(rows: list[Line]) -> bool:
    """Whether the first row is how pandas heads a matrix: a number over each column but the index."""
    first = rows[0].words
    counts = any(first == [str(base + place) for place in range(len(first))] for base in (0, 1))
    return counts and {len(row.words) for row in rows[1:]} == {len(first) + 1}
