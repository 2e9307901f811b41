"""Lines that speak of their own state: `V*(0) = 1.5`, `PU -> Save`, `in state 0 the best action is 2`."""

import re
from collections.abc import Iterator
from itertools import starmap
from typing import NamedTuple

from mdpplan.formats.answers.section import Section, keyed_by_state
from mdpplan.formats.answers.vocabulary import KINDS, MEANING_OF, Vocabulary

FILLER = "the|of|is|in|for|at|to|take|do|choose|best|optimal|final|with|and|has"
SUBSCRIPT = r"(?<!\w)([^\W\d]++)\*?[(\[]([^\]),]{1,80}+)[)\]](?=\s*+[=:])"  # V(0) = ...
POINTER = ":|->|=>|→"
LEADING_STATE = rf"([^\s:\[(][^:\[]{{0,80}}?)\s*(?:{POINTER})(.+)"  # 0: ...


class Fact(NamedTuple):
    kind: str | None
    state: str
    steps: float
    word: str


def facts_in(text: str, vocabulary: Vocabulary) -> list[Fact]:
    """Empty unless every word of the line is understood."""
    text = re.sub(SUBSCRIPT, r" state  \2  \1 ", text)
    if (leading := re.fullmatch(LEADING_STATE, text)) and vocabulary.is_state(leading[1]):
        text = f"state  {leading[1]}  ->  {leading[2]}"
    elif not re.search(r"(?i)\bstate\b|\bs\b", text):
        return []
    facts: list[Fact] = []
    kind, state, steps, awaited = None, "", 0.0, ""
    for word in vocabulary.split(re.sub("->|=>|→", "  ", text), sentence=True):
        key = MEANING_OF.get(word.lower().rstrip("*"))
        if vocabulary.is_data(word) and (awaited or word != "state"):
            if awaited == "state":
                state = word
            elif awaited == "steps" and word.isdecimal():
                steps = float(word)
            elif state:
                facts.append(Fact(kind, state, steps, word))
            awaited = ""
        elif key in KINDS:
            kind = key
        elif key in ("state", "steps"):
            awaited = key
        elif not re.fullmatch(FILLER, word.lower()):
            return []
    if not kind and not re.search(POINTER, text):  # `state 1 2 3` is a header
        return []
    return facts if facts and not awaited and facts[-1].kind == kind else []


def sections_of_facts(facts: list[Fact], label: str | None) -> Iterator[Section]:
    """What is said of one state, in order, makes its row."""
    cells: dict[str | None, dict[str, list[str]]] = {}
    for kind, state, _, word in sorted(facts, key=lambda fact: fact.steps):
        cells.setdefault(kind or label, {}).setdefault(state, []).append(word)
    return starmap(keyed_by_state, cells.items())
