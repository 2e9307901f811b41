"""Values and policies that were written to a file, by us or by someone else's program.

Cells are kept as words: whether an action counts from 1, or a matrix lies on its side, is for the caller to say.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mdpplan.errors import MdpError
from mdpplan.files import Path
from mdpplan.formats.answer_text import KINDS, Section, meaning, sections
from mdpplan.formats.numbers import number
from mdpplan.formats.source import Source
from mdpplan.model import Model
from mdpplan.storage import Array


class Written(NamedTuple):
    """Each part is a matrix of words with a row per state, unless the file has them the other way round."""

    values: Array | None = None
    policy: Array | None = None
    counts_from: int | None = None  # the number of the first action, if the file says


def read_answer(path: Path, model: Model, finite: bool, expected: str | None = None) -> Written:
    """`expected`, "values" or "policy", says what a matrix without a label is, if the file's name does not."""
    with Source(path) as source:
        if source.head.startswith("PK\x03\x04"):
            from mdpplan.formats.npz import opened

            with opened(source, "result") as archive:
                return _from_record({key: archive[key] for key in archive}, model)
        if source.head.lstrip().startswith("{"):
            try:
                return _from_record(json.loads("".join(source.blocks())), model)
            except (json.JSONDecodeError, RecursionError) as error:
                source.fail(getattr(error, "lineno", 0), "expected one JSON object with `values` or `policy`")
        hint = re.search(r"\b(values|policy)\.\w+$", source.name.lower())
        parts: dict[str, list[Array]] = {}
        for section in sections(source, model):
            for kind, words in _parts(section, model, finite, hint[1] if hint else expected):
                parts.setdefault(kind, []).append(words)
        if not parts:
            raise MdpError("found no values and no policy")
        if any(
            len(found) > 1 and {each.shape for each in found} != {(len(model.states), 1)} for found in parts.values()
        ):
            raise MdpError("found several matrices of values, or several policies: expected one")
        base = re.search(r"^# actions: ([01])\b", source.head, re.MULTILINE)
        return Written(**{kind: np.hstack(found) for kind, found in parts.items()}, counts_from=base and int(base[1]))


def _from_record(record: dict[str, Any], model: Model) -> Written:
    parts: dict[str, Array] = {}
    for key in sorted(record, key=lambda key: (key not in KINDS, meaning(key) not in KINDS)):
        if (
            (kind := meaning(key)) in parts
            or key in ("states", "actions")
            or np.ndim(np.array(record[key], object)) == 0
        ):
            continue
        if kind not in KINDS:
            if len(parts) < 2 and "method" not in record:
                raise MdpError(f"cannot tell what `{key[:40]}` holds: expected `values` and `policy`")
            continue
        cells = np.array(record[key], object)
        if cells.ndim not in (1, 2) or not cells.size:
            raise MdpError(f"expected `{kind}` to be a list, or a list of lists")
        parts[kind] = np.frompyfunc(lambda cell: "-" if cell is None else str(cell), 1, 1)(
            cells.reshape(len(cells), -1)
        )
    if not parts:
        raise MdpError("found no `values` and no `policy`")
    if "policy" in parts and "actions" in record and np.size(record["actions"]) == len(model.actions):
        own = list(map(str, record["actions"])) if model.actions.named else list(model.actions)
        names = {str(position): name for position, name in enumerate(own)} | {"-1": "-"}
        parts["policy"] = np.frompyfunc(lambda word: names.get(word, word), 1, 1)(parts["policy"])
    if model.states.named and {np.size(record.get("states", ())), *map(len, parts.values())} == {len(model.states)}:
        order = _order([str(state) for state in record["states"]], model)
        parts = {kind: words[order] for kind, words in parts.items()}
    return Written(**parts, counts_from=model.actions.first if "actions" in record else None)


def _parts(section: Section, model: Model, finite: bool, hint: str | None) -> Iterator[tuple[str, Array]]:
    kind, header, words, _ = section
    states = len(model.states)
    if model.grid and words.shape == model.grid.letters.shape and "state" not in header:
        words = words.ravel()[model.grid.cells, None]
    elif {"values", "policy"} & set(header):
        yield from _columns(section, model)
        return
    elif words.shape[1] > 1 and (header[:1] == ["state"] or _lists_states(words, model, finite)):
        words = words[_order(words[:, 0].tolist(), model), 1:]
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
    if len(words) % 2 == 0 and (
        section.breaks == [len(words) // 2] or (len(words) == 2 * states != words.shape[1] * 2)
    ):
        return np.vsplit(words, 2)
    return None


def _columns(section: Section, model: Model) -> Iterator[tuple[str, Array]]:
    """A table with a header: a row per state or, with `steps_to_go`, per state and step."""
    column = dict(reversed(list(zip(section.header, section.words.T))))
    order: Any = np.arange(len(section.words))[:, None]
    if "steps" in column and "state" in column:
        steps = np.array([number(word) for word in column["steps"]])
        stages = [np.flatnonzero(steps == step) for step in np.unique(steps)]
        order = np.stack([rows[_order(column["state"][rows].tolist(), model)] for rows in stages], axis=1)
    elif "state" in column:
        order = _order(column["state"].tolist(), model)[:, None]
    return ((kind, column[kind][order]) for kind in KINDS if kind in column)


def _lists_states(words: Array, model: Model, finite: bool) -> bool:
    """Whether the first column, which has no header, names the states."""
    first, count = words[:, 0].tolist(), len(model.states)
    if model.states.named and not model.states.numeric:
        return len(first) == count and set(first) == set(model.states)
    return count > 2 and not finite and first in ([str(base + state) for state in range(count)] for base in (0, 1))


def _order(listed: list[str], model: Model) -> Array:
    """Which row belongs to each state. Numbers may count from anywhere."""
    if len(listed) != len(model.states) or len(set(listed)) < len(listed):
        raise MdpError(f"found {len(set(listed))} states in {len(listed)} rows, expected {len(model.states)}")
    if model.states.named and not all(word.isdigit() for word in listed):
        return np.argsort([model.states.find(word) for word in listed])
    return np.argsort([float(number(word)) for word in listed])


def _like_actions(words: Array, model: Model) -> bool:
    distinct, most = set(words.ravel().tolist()), len(model.actions)
    numbers = [word for word in distinct if re.match(r"[-+−]?\.?\d", word)]
    known = all(re.fullmatch(r"-?\d{1,9}([.,]0*(e\+00)?)?", word) and -1 <= number(word) <= most for word in numbers)
    return (known and not all(word.lower() == "nan" for word in distinct)) or distinct <= {*model.actions, "-"}
