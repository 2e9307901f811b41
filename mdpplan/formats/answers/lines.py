"""An answer's lines, with NumPy's wrapping undone and our own reports' other matter left out."""

import re
from collections.abc import Iterable

Lines = Iterable[tuple[int, str]]

OUR_KEYS = "file|model|method|discount|layout|horizon|stopping rule|iterations|.* bound|loses in|states|actions"
OUR_HEADING = re.compile(rf"(#|-|\\noindent) ({OUR_KEYS}): \S.*")
OUR_TITLE = r"(?:# |\*\*|\\medskip.*\{)(trace|q-values|losses|iteration \d+|\d+ to go)(:.*|\*\*|\}.*)?$"
OUR_ANSWER = r"(# |\*\*|\\medskip.*\{)(values|policy|gain)\b"


def plain_lines(text: str, first_line: int) -> Lines:
    return _without_our_working(_unwrapped(enumerate(text.split("\n"), first_line)))


def _unwrapped(lines: Lines) -> Lines:
    """Each bracketed row on a line of its own."""
    held: list[str] = []
    for number, text in lines:
        held.append(text.strip())
        opened, closed = text.rfind("["), text.rfind("]")
        if closed > opened or (len(held) == 1 and (opened < 0 or held[0].startswith("#"))):
            yield from ((number, part) for part in re.split(r"(?<=\]),?\s*+(?=\[)", " ".join(held)))
            held = []
    yield from ((number, text) for text in held)


def _without_our_working(lines: Lines) -> Lines:
    skipping = None
    for number, text in lines:
        if title := re.match(OUR_TITLE, text):
            skipping = title[1]
        elif skipping:
            untitled_answer = skipping not in ("q-values", "losses") and re.match(r"[#|│\s]*state\b", text)
            skipping = None if untitled_answer or re.match(OUR_ANSWER, text) else skipping
        if not skipping and not OUR_HEADING.fullmatch(text):
            yield number, text
