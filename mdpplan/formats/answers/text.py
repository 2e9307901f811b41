"""Cutting an answer's text into sections: runs of rows or statements, each with what the lines above it say."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, pairwise, zip_longest
from typing import Any, Literal, NamedTuple

from mdpplan.formats.answers.lines import plain_lines
from mdpplan.formats.answers.objects import sections_of_object, text_and_objects
from mdpplan.formats.answers.section import Section, matrix_of
from mdpplan.formats.answers.statements import Fact, facts_in, sections_of_facts
from mdpplan.formats.answers.vocabulary import KINDS, Vocabulary, counts_up, kind_of, meaning
from mdpplan.formats.source import Source
from mdpplan.model import Model

# `Final policy: 0 1 1`, `V (discount 0.9) = [1.5 2.5]`
LABELLED = r"([^\d:=\[(]{1,80}+)(?:\([^()]{0,40}\)\s*+(?=[:=]))?(?:[:=]|(?=\[))\s*+(\S.*)"
Q_LABEL = r"(?i)\W*(optimal |final )?q\W*(values?|table|function)?\W*"
NUMBER = r"(?<![\w.])\d+(?:\.\d+)?"


class Line(NamedTuple):
    number: int
    role: Literal["row", "statement", "object", "prose"]  # prose includes labels and headers
    text: str
    items: list[Any]  # its words, its facts, or the object


class Reader:
    def __init__(self, source: Source, model: Model) -> None:
        self.source, self.model, self.states = source, model, len(model.states)
        self.prose: list[Line] = []

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.model)

    def sections(self) -> Iterator[Section]:
        above: list[Line] = []
        promised: dict[str, int] = {}
        delivered: set[str | None] = set()
        for role, run in groupby(self._with_headers(list(self._lines())), lambda line: line.role):
            lines = list(run)
            if role == "prose":
                above = lines
                promised |= self._promises([line for line in lines if not line.text.startswith("#")])
                continue
            for section in self._sections_of(lines, above):
                delivered |= {section.kind, *section.header}
                yield section
            above = []
        for kind, number in promised.items():
            if kind not in delivered and not delivered.issuperset(KINDS):
                self.source.fail(number, f"no {kind} that can be read below this label")

    def refuse_what_was_passed_over(self) -> None:
        """For when a part is missing: fail if the prose holds enough to have been that part."""
        held = [(line, count) for line in self.prose if (count := self.vocabulary.entries_in(line.text))]
        if sum(count for _, count in held) >= self.states:
            self.source.fail(held[0][0].number, f"cannot tell what {held[0][0].text[:40]!r} says")

    def _promises(self, prose: list[Line]) -> dict[str, int]:
        """What these lines announce. One that is full of numbers is a fault."""
        promised = {}
        for line in prose:
            is_header = meaning(line.items[0]) == "state"
            if not is_header and len(re.findall(NUMBER, line.text)) >= min(max(self.states, 2), 4):
                self.source.fail(line.number, f"cannot tell what the numbers in {line.text[:40]!r} are")
            if (kind := kind_of(line.text)) and len(line.items) <= 3 and not re.search(r"\d", line.text):
                promised[kind] = line.number
            if not is_header:
                self.prose.append(line)
        return promised

    def _lines(self) -> Iterator[Line]:
        for first_line, piece in text_and_objects(self.source, self.model):
            if not isinstance(piece, str):
                yield Line(first_line, "object", "", [piece])
            elif piece.strip():
                for number, text in plain_lines(piece, first_line):
                    yield from self._classified(number, text)

    def _classified(self, number: int, text: str) -> Iterator[Line]:
        """A label in front of data gets a line of its own."""
        comment = text.startswith("#")
        if not comment and (facts := facts_in(text, self.vocabulary)):
            yield Line(number, "statement", text, facts)
            return
        if not comment and (labelled := re.fullmatch(LABELLED, text)) and kind_of(labelled[1]):
            yield Line(number, "prose", labelled[1], labelled[1].split()[-3:])
            text = labelled[2]
        if words := self.vocabulary.split(text):
            if not comment and len(words) == self.states + 1 > 2 and self._is_labelled_row(number, words):
                yield Line(number, "prose", words[0], words[:1])
                words = words[1:]
            is_row = not comment and all(map(self.vocabulary.is_data, words))
            yield Line(number, "row" if is_row else "prose", text, words)

    def _is_labelled_row(self, number: int, words: list[str]) -> bool:
        """As in a table on its side: `value 1.5 2.5 3.5`."""
        names = self.model.states
        if meaning(words[0]) == "state" and set(words[1:]) == set(names) and words[1:] != list(names):
            self.source.fail(number, f"expected the states in the order {names.sample()}")
        is_data = self.vocabulary.is_data
        return meaning(words[0]) in KINDS and not is_data(words[0]) and all(map(is_data, words[1:]))

    def _with_headers(self, lines: list[Line]) -> Iterator[Line]:
        """Two kinds of line get their role from their neighbours."""
        width = due = 0
        for line, below in zip_longest(lines, lines[1:]):
            words = line.items
            if due and len(words) == width and line.role in ("row", "prose") and not line.text.startswith("#"):
                due -= 1  # below `state, value, action`, it is a row even with a remark or a misspelled name
                yield line._replace(role="row")
                continue
            over_wider_row = below and below.role == "row" and len(below.items) == len(words) + 1
            if line.role == "row" and over_wider_row and counts_up(words):  # pandas numbers all columns but its index
                line = line._replace(role="prose", items=["state", *words])
            is_header = line.role == "prose" and set(map(meaning, words)).issuperset(["state", *KINDS])
            width, due = len(words), self.states if is_header else 0
            yield line

    def _sections_of(self, lines: list[Line], above: list[Line]) -> Iterator[Section]:
        header = self._header(above[-1], lines) if above and lines[0].role == "row" else []
        labels = above[:-1] if header else above
        kind = kind_of(labels[-1].text) if labels else None
        if labels and re.fullmatch(Q_LABEL, labels[-1].text):
            lines = _after_first_block(lines)
            if not lines:
                return
        if lines[0].role == "object":
            for place, line in enumerate(lines):
                yield from sections_of_object(line.items[0], None if place else kind, self.model)
        elif lines[0].role == "statement":
            for facts in _rounds(lines):
                yield from sections_of_facts(facts, kind)
        elif len(lines) > 1 or len(lines[0].items) > 1 or self.states == 1 or kind:  # a lone number is some count
            yield self._rows(lines, kind, header)

    def _header(self, line: Line, rows: list[Line]) -> list[str]:
        """What each column holds, if `line` says."""
        meanings, width = list(map(meaning, line.items)), len(rows[0].items)
        indexed = len({row.items[0] for row in rows}) == len(rows) == self.states
        if len(meanings) == width - 1 > 1 and all(meanings) and indexed:  # pandas gives its index no heading
            return ["aside" if "state" in meanings else "state", *meanings]
        if len(meanings) != width or width == 1 or (meanings[0] != "state" and len(set(meanings) - {""}) < 2):
            return []
        if "" in meanings and len(set(meanings).intersection(KINDS)) == 1:
            self.source.fail(line.number, f"cannot tell what the column {line.items[meanings.index('')]!r} holds")
        return meanings

    def _rows(self, rows: list[Line], kind: str | None, header: list[str]) -> Section:
        width = len(rows[0].items)
        for row in rows:
            if len(row.items) != width:
                self.source.fail(row.number, f"found {len(row.items)} entries, and {width} in the rows above")
        breaks = [place for place in range(1, len(rows)) if rows[place].number > rows[place - 1].number + 1]
        return Section(kind, matrix_of([row.items for row in rows]), header, breaks)


def _after_first_block(lines: list[Line]) -> list[Line]:
    for place, (above, line) in enumerate(pairwise(lines), 1):
        if line.role == "object" or line.number > above.number + 1 or len(line.items) != len(above.items):
            return lines[place:]
    return []


def _rounds(statements: list[Line]) -> Iterator[list[Fact]]:
    """The facts, cut where an empty line is followed by the first state again."""
    facts = list(statements[0].items)
    for above, line in pairwise(statements):
        first = line.items[0]
        if line.number > above.number + 1 and first.state == facts[0].state != facts[-1].state and not first.steps:
            yield facts
            facts = []
        facts += line.items
    yield facts
