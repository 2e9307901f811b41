"""Answers that come with keys: a JSON object, or an npz archive."""

from typing import Any

import numpy as np

from mdpplan.errors import MdpError
from mdpplan.formats.answers.vocabulary import KINDS, meaning
from mdpplan.formats.answers.written import Written, state_order
from mdpplan.model import Model
from mdpplan.storage import Array


def from_record(record: dict[str, Any], model: Model) -> Written:
    parts: dict[str, Array] = {}
    for key in sorted(record, key=lambda key: (key not in KINDS, meaning(key) not in KINDS)):
        kind, item = meaning(key), record[key]
        by_state = isinstance(item, dict) and (kind in KINDS or len(item) == len(model.states))
        is_single = np.ndim(np.array(item, object)) == 0 and not by_state
        if is_single or key in ("states", "actions") or kind in parts:
            continue
        if kind in KINDS:
            parts[kind] = _words(kind, item, record.get("states", ()), model)
        elif len(parts) < 2 and "method" not in record:
            raise MdpError(f"cannot tell what `{key[:40]}` holds: expected `values` and `policy`")
    if not parts:
        raise MdpError("found no `values` and no `policy`")
    if "policy" in parts and np.size(record.get("actions", ())) == len(model.actions):
        own = list(map(str, record["actions"])) if model.actions.named else list(model.actions)
        names = {str(position): name for position, name in enumerate(own)} | {"-1": "-"}
        parts["policy"] = np.frompyfunc(lambda word: names.get(word, word), 1, 1)(parts["policy"])
    return Written(**parts, counts_from=model.actions.first if "actions" in record else None)


def _words(kind: str, item: Any, states: Any, model: Model) -> Array:
    """A part as a matrix, in the model's order of states."""
    keyed = isinstance(item, dict)
    cells = np.array(list(item.values()) if keyed else item, object)
    if cells.ndim not in (1, 2) or not cells.size:
        raise MdpError(f"expected `{kind}` to be a list, or a list of lists")
    words = np.frompyfunc(lambda cell: "-" if cell is None else str(cell), 1, 1)(cells.reshape(len(cells), -1))
    if keyed or (model.states.named and np.size(states) == len(words) == len(model.states)):
        return words[state_order(list(map(str, item if keyed else states)), model)]
    return words
