"""An answer's lines, with what Python's printing and our own reports add to them taken away."""

import re
from collections.abc import Iterable
from itertools import chain

from mdpplan.formats.answers.vocabulary import KINDS, meaning
from mdpplan.formats.source import Source

Lines = Iterable[tuple[int, str]]

OUR_KEYS = "file|model|method|discount|layout|horizon|stopping rule|iterations|.* bound|loses in|states|actions"
OUR_HEADING = re.compile(rf"(#|-|\\noindent) ({OUR_KEYS}): \S.*")
OUR_TITLE = r"(?:# |\*\*|\\medskip.*\{)(trace|q-values|losses|iteration \d+|\d+ to go)(:.*|\*\*|\}.*)?$"
OUR_ANSWER = r"(# |\*\*|\\medskip.*\{)(values|policy|gain)\b"

_WORD = r"""(?:'[^']*+'|"[^"]*+"|[^\s'",:{}\[\]]++)"""
_LIST = r"(?:array\()?\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\](?:(?:, dtype=[^)]++)?\))?"
ITEM = re.compile(rf"\s*+({_WORD})\s*+:\s*+({_LIST}|\{{[^{{}}]*+\}}|{_WORD})\s*+(?:,|$)")
OBJECT = r"([^#\\{(\[]{0,80}+)(\{|\((?=array\(\[))"  # any label, and then a dict or a tuple of arrays


def plain_lines(source: Source) -> Lines:
    return _without_our_working(_unwrapped(_without_objects(source)))


def _without_objects(source: Source) -> Lines:
    """A printed dict or tuple becomes the lines that would say the same."""
    lines = source.lines()
    for number, text in lines:
        if not (start := re.match(OBJECT, text)):
            yield number, text
            continue
        opening, closing = "{}" if start[2] == "{" else "()"
        parts, depth = [], 0
        for _, part in chain([(number, text[start.start(2) :])], lines):
            parts.append(part)
            if (depth := depth + part.count(opening) - part.count(closing)) <= 0:
                break
        inside, closed, after = " ".join(parts)[1:].rpartition(closing)
        if not closed or depth > 0:
            source.fail(number, f"this {opening} is never closed")
        said = _dict_lines(inside) if opening == "{" else _tuple_lines(inside)
        yield from ((number, line) for line in ([start[1], *said, "# end", after] if said else parts))


def _dict_lines(inside: str) -> list[str] | None:
    """Labelled parts, or a table with a row per state. None if it is some other dict, or none at all."""
    items, place = [], 0
    while item := ITEM.match(inside, place):
        items.append((item[1].strip("'\""), item[2]))
        place = item.end()
    if not items or inside[place:].strip():
        return None
    if all(meaning(key) in KINDS for key, _ in items):
        nested = [_dict_lines(part[1:-1]) if part.startswith("{") else None for _, part in items]
        return [line for (key, part), rows in zip(items, nested) for line in (f"{key}:", *(rows or [part]))]
    rows = [[key, *re.split(r",\s*|(?<=[\d.])\s+", part.strip("[] "))] for key, part in items]
    return ["\t".join(row) for row in [["state", *["?"] * (len(rows[0]) - 1)], *rows]]


def _tuple_lines(inside: str) -> list[str] | None:
    """Each array apart. A solver returns at most two more numbers: its iterations, and its last change."""
    if not re.fullmatch(rf"({_LIST},?\s*+)++({_WORD},?\s*+){{0,2}}", inside):
        return None
    return [line for array in re.findall(_LIST, inside) for line in (array, "# and")]


def _unwrapped(lines: Lines) -> Lines:
    """Each bracketed row on a line of its own, however NumPy wrapped it."""
    held: list[str] = []
    for number, text in lines:
        held.append(text.strip())
        opened, closed = text.rfind("["), text.rfind("]")
        if closed > opened or (len(held) == 1 and (opened < 0 or held[0].startswith("#"))):
            yield from ((number, part) for part in re.split(r"(?<=\]),?\s*+(?=\[)", " ".join(held)))
            held = []
    yield from ((number, text) for text in held)


def _without_our_working(lines: Lines) -> Lines:
    """Leave out the heading of our own reports, and their tables that are not the answer."""
    skipping = None
    for number, text in lines:
        if title := re.match(OUR_TITLE, text):
            skipping = title[1]
        elif skipping:
            untitled_answer = skipping not in ("q-values", "losses") and re.match(r"[#|│\s]*state\b", text)
            skipping = None if untitled_answer or re.match(OUR_ANSWER, text) else skipping
        if not skipping and not OUR_HEADING.fullmatch(text):
            yield number, text
