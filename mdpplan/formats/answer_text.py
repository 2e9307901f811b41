"""Cutting an answer's text into labelled matrices of words."""

import csv
import re
from collections.abc import Iterator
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
    "other": ("q", "losses", "trace", "iteration", "go", "bias"),  # our own tables that are not the answer
}
MEANING_OF = {word: meaning for meaning, words in MEANINGS.items() for word in words}
PLACEHOLDERS = {"-", "none", "null", "nan", "na", "n/a", "x", "*", "?", "_"}
NUMBER_LIKE = re.compile(r"[-+−]?(\.?\d[\d.,/eE+-]*|inf)")


class Section(NamedTuple):
    kind: str | None  # "values" or "policy", if a label says
    header: list[str]  # each column's meaning, if a header says
    words: Array
    breaks: list[int]  # the rows that follow a blank line


def sections(source: Source, model: Model) -> Iterator[Section]:
    """Runs of rows, each with what the lines above it say."""
    known = {word.casefold() for word in (*model.actions, *(model.states if model.states.named else ()))}
    known |= PLACEHOLDERS | (set("sghw") if model.grid else set())
    spaced = any(" " in word for word in known)
    labels: list[tuple[str, list[str]]] = []
    rows: list[tuple[int, list[str]]] = []
    for line, text in _unwrapped(source):
        words = _split(text, spaced, known)
        if model.grid and len(words) == 1 and re.fullmatch("[UDLRSGHW]+", words[0]):
            words = list(words[0])
        if not words:
            continue
        is_data = [
            NUMBER_LIKE.fullmatch(word)
            or known.issuperset(word.casefold().split("/"))
            or word.casefold() in known
            or word == "any"
            for word in words
        ]
        if all(is_data) and not text.lstrip().startswith("#"):
            rows.append((line, words))
            continue
        if rows:
            yield from _section(source, labels, rows)
            labels, rows = [], []
        inline = (
            re.fullmatch(r"\W*(\w+)\W*?[:=]\s*(.*\w.*)", text)
            if not text.lstrip().startswith(("#", "-", "\\"))
            else None
        )
        if inline and MEANING_OF.get(inline[1].lower()) in KINDS and all(is_data[1:]):
            labels, rows = [(inline[1], [inline[1]])], [(line, _split(inline[2], spaced, known))]
        else:
            labels.append((text, words))
    if rows:
        yield from _section(source, labels, rows)


def _unwrapped(source: Source) -> Iterator[tuple[int, str]]:
    """Lines, with those that NumPy wrapped inside brackets joined again."""
    held, first = "", 0
    for line, text in source.lines():
        first = first if held else line
        held += " " + text if held else text
        if held.lstrip().startswith("#") or held.rfind("[") <= held.rfind("]") or len(held) > 10**6:
            yield from ((first, part) for part in re.split(r"(?<=\]),?\s*(?=\[)", held))
            held = ""
    if held:
        yield first, held


def _split(text: str, spaced: bool, known: set[str]) -> list[str]:
    text = text.strip().lstrip("#").strip() if text.lstrip().startswith("#") else re.sub(r"\s#\s.*", "", text).strip()
    if re.fullmatch(r"[-=:|+─-╿ ]{4,}|\\(hline|begin|end|par|small).*", text) and not re.fullmatch(r"-(\s+-)*", text):
        return []
    if text.startswith(("|", "│")) or text.endswith("\\\\"):
        cells = re.split(r"(?<!\\)[|│&]", text.removesuffix("\\\\"))
        return [re.sub(r"\\(\W|_)", r"\1", cell.strip()) for cell in cells if cell.strip()]
    if not any(mark in word for word in ([] if len(known) > 1000 else known) for mark in "[]():"):
        text = re.sub(r"array\(|[\[\]():]", " ", text).strip()
    delimiter = next((mark for mark in ";\t" if mark in text), None)
    if (
        not delimiter
        and "," in text
        and not re.search(r"[^,\s]\s+[^,\s]" if not spaced else r"\S\s\s+\S", re.sub('"[^"]*"', "", text))
    ):
        delimiter = ","
    if delimiter:
        cells = (
            next(csv.reader([text[: 10**8]], delimiter=delimiter, skipinitialspace=True))
            if '"' in text
            else text.split(delimiter)
        )
        return [name_in(cell) for cell in cells if cell.strip()]
    words = re.split(r"\s\s+", text) if spaced and re.search("[^\\W\\d]", text) else text.split()
    return [word for word in words if word]


def _section(
    source: Source, labels: list[tuple[str, list[str]]], rows: list[tuple[int, list[str]]]
) -> Iterator[Section]:
    width, header = len(rows[0][1]), []
    if labels:
        meanings = [MEANING_OF.get(word.lower().strip("*'\""), "") for word in labels[-1][1]]
        if (
            len(meanings) == width
            and (width > 1 or "state" in meanings)
            and sum(map(bool, meanings)) >= 2 - (meanings[0] == "state")
        ):
            header, labels = meanings, labels[:-1]
    title = labels[-1][0] if labels and not re.match(r"\s*(#|-|\\noindent) [\w ]+: \S", labels[-1][0]) else ""
    said = [
        MEANING_OF.get(word, "")
        for word in re.findall(r"\w+", title.lower().replace("steps to go", "").replace("step to go", ""))
    ]
    kinds = [kind for kind in KINDS if kind in said]
    if "other" in said[:4] and (not kinds or said.index("other") < said.index(kinds[0])):
        return
    for line, words in rows:
        if len(words) != width:
            source.fail(line, f"found {len(words)} entries, and {width} in the rows above")
    breaks = [place for place in range(1, len(rows)) if rows[place][0] > rows[place - 1][0] + 1]
    yield Section(kinds[0] if len(kinds) == 1 else None, header, np.array([words for _, words in rows], object), breaks)
