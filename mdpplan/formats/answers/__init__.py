"""Values and policies that were written to a file, by us or by someone else's program."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from mdpplan.errors import MdpError
from mdpplan.files import Path
from mdpplan.formats.answers.records import from_record
from mdpplan.formats.answers.sections import Section, sections
from mdpplan.formats.answers.vocabulary import KINDS, meaning
from mdpplan.formats.answers.written import Written, state_order
from mdpplan.formats.numbers import number
from mdpplan.formats.source import Source
from mdpplan.model import Model
from mdpplan.storage import Array


def read_answer(path: Path, model: Model, finite: bool, expected: str | None = None) -> Written:
    """`expected`, "values" or "policy", says what a matrix without a label is, if the file's name does not."""
    with Source(path) as source:
        if source.head.startswith("PK\x03\x04"):
            from mdpplan.formats.npz import opened

            with opened(source, "result") as archive:
                return from_record({key: archive[key] for key in archive}, model)
        if re.match(r'\s*\{\s*"', source.head):
            try:
                record = json.loads("".join(source.blocks()))
            except (json.JSONDecodeError, RecursionError) as error:
                source.fail(getattr(error, "lineno", 0), "expected one JSON object with `values` or `policy`")
            if len(record) != len(model.states) or any(meaning(key) in KINDS for key in record):
                return from_record(record, model)  # else it is a dict by state, like a printed one
        hint = re.search(r"\b(values|policy)\.\w+$", source.name.lower())
        parts: dict[str, list[Array]] = {}
        for section in sections(source, model):
            for kind, words in _parts(section, model, finite, hint[1] if hint else expected):
                parts.setdefault(kind, []).append(words)
        if not parts:
            raise MdpError("found no values and no policy")
        several = [words for found in parts.values() if len(found) > 1 for words in found]
        if any(words.shape != (len(model.states), 1) for words in several):  # columns can be put side by side
            raise MdpError("found several matrices of values, or several policies: expected one")
        base = re.search(r"^# actions: ([01])\b", source.head, re.MULTILINE)
        return Written(**{kind: np.hstack(found) for kind, found in parts.items()}, counts_from=base and int(base[1]))


def _parts(section: Section, model: Model, finite: bool, hint: str | None) -> Iterator[tuple[str, Array]]:
    kind, header, words, _ = section
    states = len(model.states)
    if model.grid and words.shape == model.grid.letters.shape and "state" not in header:
        words = words.ravel()[model.grid.cells, None]
    elif {"values", "policy"} & set(header):
        yield from _columns(section, model)
        return
    elif words.shape[1] > 1 and (header[:1] == ["state"] or _lists_states(words, model, finite)):
        words = words[state_order(words[:, 0].tolist(), model), 1:]
    kind = kind or hint
    halves = _halves(section, words, states, finite) if not section.kind else None
    if halves and (not hint or not finite):
        yield from zip(KINDS, halves if _like_actions(halves[1], model) else halves[::-1])
    else:
        yield kind or KINDS[_like_actions(words, model)], words


def _halves(section: Section, words: Array, states: int, finite: bool) -> list[Array] | None:
    """Values and policy, where they share a matrix without labels."""
    if not finite and words.shape in ((states, 2), (2, states)):
        return np.hsplit(words if words.shape == (states, 2) else words.T, 2)
    twice_the_rows = len(words) == 2 * states and words.shape[1] != states
    if twice_the_rows or [2 * row for row in section.breaks] == [len(words)]:
        return np.vsplit(words, 2)
    return None


def _columns(section: Section, model: Model) -> Iterator[tuple[str, Array]]:
    """A table with a header: a row per state or, with `steps_to_go`, per state and step."""
    column = dict(reversed(list(zip(section.header, section.words.T))))
    order: Any = np.arange(len(section.words))[:, None]
    if "steps" in column and "state" in column:
        steps = np.array([number(word) for word in column["steps"]])
        stages = [np.flatnonzero(steps == step) for step in np.unique(steps)]
        order = np.stack([rows[state_order(column["state"][rows].tolist(), model)] for rows in stages], axis=1)
    elif "state" in column:
        order = state_order(column["state"].tolist(), model)[:, None]
    return ((kind, column[kind][order]) for kind in KINDS if kind in column)


def _lists_states(words: Array, model: Model, finite: bool) -> bool:
    """Whether the first column, which has no header, names the states."""
    first, count = words[:, 0].tolist(), len(model.states)
    if model.states.named and not model.states.numeric:
        return len(first) == count and set(first) == set(model.states)
    return count > 2 and not finite and first in ([str(base + state) for state in range(count)] for base in (0, 1))


def _like_actions(words: Array, model: Model) -> bool:
    distinct, most = set(words.ravel().tolist()), len(model.actions)
    numbers = [word for word in distinct if re.match(r"[-+−]?\.?\d", word)]
    known = all(re.fullmatch(r"-?\d{1,9}([.,]0*(e\+00)?)?", word) and -1 <= number(word) <= most for word in numbers)
    return (known and not all(word.lower() == "nan" for word in distinct)) or distinct <= {*model.actions, "-"}
