"""The `table` format: CSV or TSV with a row per outcome. This file gives the cells their meaning."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

from mdpplan.errors import MdpError
from mdpplan.formats import Reading
from mdpplan.formats.cells import cell, name_in
from mdpplan.formats.losses import dropped, outcomes_to_write
from mdpplan.formats.numbers import discount, spelled
from mdpplan.formats.source import NOT_TEXT, Source
from mdpplan.formats.table_arrow import read_quickly
from mdpplan.formats.table_cells import COLUMNS, NO_INTEGER, Cells, find_header, read_carefully
from mdpplan.model import END, NO_ACTION, Model
from mdpplan.names import Names, abridged
from mdpplan.outcomes import Listing, from_listing
from mdpplan.storage import Array
from mdpplan.storage.segments import runs_of

CHUNK = 50_000  # rows written at a time
# Both apply to all the names at once, a line each. pandas writes 3.0 in a column of integers that has empty cells.
INTEGERS = r"(?:[^\S\n]*+(?:-?[0-9]{1,18}+(?:\.0*+)?+)?+[^\S\n]*+\n)++"
UNTIDY = r"\n[\0-\t\v- ']|[\0-\t\v- ]\n"


class _NeedsLines(Exception):
    """Something is doubtful, and the quick reader keeps neither line numbers nor digits."""


def read(source: Source, reading: Reading) -> Model:
    header = find_header(source)
    if not reading.exact and (cells := read_quickly(source, header)):
        try:
            return _model(source, reading, cells, header.costs)
        except _NeedsLines:
            del cells
    return _model(source, reading, read_carefully(source, header, reading.exact), header.costs)


def _model(source: Source, reading: Reading, cells: Cells, costs: bool) -> Model:
    def refuse(faults: Iterator[tuple[Any, str]]) -> None:
        for position, cause in faults:
            if cells.lines is None:
                raise _NeedsLines
            source.fault(cells.lines[position], cause + _case_hint(cause, states, actions))
        source.refuse(())

    def half_units() -> Array:
        if cells.half_units is None:
            raise _NeedsLines
        return cells.half_units

    listing = cells.listing
    states = _recode("state", cells.state_words, [listing.states, listing.next_states], reading)
    listed_actions = cells.settings.get("actions", (0, []))[1]
    actions = _recode("action", cells.action_words, [listing.actions], reading, listed_actions)
    has_rows = np.zeros(len(states) + 1, bool)
    has_rows[listing.states] = True
    terminal = np.flatnonzero(~has_rows[:-1])
    refuse(_misnamed(listing, states, actions, terminal))
    notes = (
        (f"no rows, so terminal and worth 0: {abridged([states[state] for state in terminal.tolist()])}",)
        if len(terminal)
        else ()
    )
    extras = {"rule": reading.rows, "minimize": costs, "notes": notes} | _settings(source, cells, states, reading)
    return from_listing(listing, states, actions, half_units, refuse, **extras)


def _recode(kind: str, words: Any, columns: list[Array], reading: Reading, listed: Sequence[str] = ()) -> Names:
    """Order the names, and turn each code in `columns` into a position, in place. An empty cell gets -1.

    `words` holds the text of each code, in order of first appearance; integers may come as an array.
    """
    if not isinstance(words, np.ndarray):
        text = "\n".join(["", *words, ""])
        if re.fullmatch(INTEGERS, text) and text.count("\n") == len(words) + 1:
            words = np.array([int(word.strip().partition(".")[0] or NO_INTEGER) for word in words])
        elif listed or not text.isascii() or re.search(UNTIDY, text):
            words = [unicodedata.normalize("NFC", name_in(word)) for word in words]
            labels = [name for name in dict.fromkeys([*map(name_in, listed), *words]) if name]
            places = {name: place for place, name in enumerate(labels)} | {"": -1}
            _replace(columns, np.array([places[word] for word in words]))
            return Names(kind, labels, reading.one_based)
        else:
            if "" in words:
                present = np.fromiter(map(bool, words), bool, len(words))
                _replace(columns, np.where(present, present.cumsum() - 1, -1))
                words.remove("")
            return Names(kind, words, reading.one_based)
    values = np.sort(words[words != NO_INTEGER])
    values = values[runs_of(values)[:-1]]
    _replace(columns, np.where(words != NO_INTEGER, values.searchsorted(words), -1))
    if len(values) and values[-1] - values[0] == len(values) - 1:
        return Names.numbered(kind, len(values), int(values[0]) or reading.one_based)
    return Names(kind, list(map(str, values.tolist())))


def _replace(columns: list[Array], places: Array) -> None:
    if (places != np.arange(len(places))).any():
        places = np.append(places, -1).astype(np.int32)
        for column in columns:
            column[:] = places[column]


def _misnamed(listing: Listing, states: Names, actions: Names, terminal: Array) -> Iterator[tuple[Any, str]]:
    yield from ((row, "the state is missing") for row in np.flatnonzero(listing.states < 0))
    # A row with no action, no next state and no reward only lists its state as terminal.
    bare = np.flatnonzero(listing.actions == NO_ACTION)
    if len(bare):
        alone = np.bincount(listing.states + 1)[listing.states[bare] + 1] == 1
        listed_only = alone & (listing.next_states[bare] == END) & (listing.rewards[bare] == 0)
        yield from ((row, "the action is missing") for row in bare[~listed_only])
    for names, columns in (states, (listing.states, listing.next_states)), (actions, (listing.actions,)):
        if names.named and NOT_TEXT in "".join(names):
            place = next(place for place, name in enumerate(names) if NOT_TEXT in name)
            yield np.any([each == place for each in columns], axis=0).argmax(), f"unreadable name {names[place]!r}"
    if len(terminal) and states.named:
        for state in (state for state in terminal.tolist() if states[state].startswith("#")):
            cause = (
                f"state {states[state]!r} has no rows: a row that starts with # is a comment, so write '{states[state]}"
            )
            yield (listing.next_states == state).argmax(), cause
        without_rows = {states[state].casefold(): state for state in terminal.tolist()}
        for other, name in enumerate(states):
            if (state := without_rows.get(name.casefold(), other)) != other:
                cause = f"state {states[state]!r} has no rows, and differs from {name!r} only by letter case"
                yield int((listing.next_states == state).argmax()), cause


def _position(names: Names, word: str) -> int:
    """`find`, without building an index of millions of names to look one up."""
    return list(names).index(word) if names.named and word in names.labels else names.find(word)


def _case_hint(cause: str, *kinds: Names) -> str:
    """Outcomes typed in two letter cases fall into two rows, neither of which sums to 1."""
    pair = re.match(r"action (.*), state (.*): probabilities sum", cause)
    for names, name in zip(kinds, pair.groups()[::-1] if pair else ()):
        if names.named and len(alike := names.alike(name)) > 1:
            return f"; {' and '.join(repr(names[each]) for each in alike)} differ only by letter case"
    return ""


def _settings(source: Source, cells: Cells, states: Names, reading: Reading) -> dict[str, Any]:
    found: dict[str, Any] = {}
    shifted = reading.one_based and not states.named and "0" in map(str, cells.state_words)
    as_typed = Names.numbered("state", len(states)) if shifted else states
    for key, (line, words) in cells.settings.items():
        try:
            if key == "discount":
                found[key] = discount(",".join(words).split("#")[0], reading.exact)
            elif key == "start" and words:
                found[key] = _position(as_typed, name_in(words[0]))
        except MdpError as error:
            if key == "discount" or " " not in words[0]:  # "# start: anywhere you like" is only a comment
                source.fail(line, f"{key}: {error}")
    return found


def write(model: Model, stream: BinaryIO, delimiter: str = ",") -> list[str]:
    notes = dropped(model, "table", holds=("names", "costs", "the discount", "the start state", "rewards by outcome"))
    states, actions = (
        np.array([*(cell(name, delimiter) for name in names), ""], object) for names in (model.states, model.actions)
    )
    lines = [] if model.discount is None else [f"# discount: {model.discount}"]
    if model.start is not None:
        lines.append(f"# start:{delimiter}{states[model.start]}")
    used = model.row_actions[model.row_actions != NO_ACTION]
    if not model.actions.numeric and list(dict.fromkeys(used.tolist())) != list(range(len(model.actions))):
        lines.append(delimiter.join(["# actions:", *actions[:-1]]))
    notes += [
        f"a line break in a name leaves no place for `{line.partition(':')[0]}`" for line in lines if "\n" in line
    ]
    lines = [line for line in lines if "\n" not in line]
    lines.append(delimiter.join([*list(COLUMNS)[:4], "cost" if model.minimize else "reward"]))
    stream.write(("\n".join(lines) + "\n").encode())
    listing = outcomes_to_write(model)
    for begin in range(0, len(listing.states), CHUNK):
        part = Listing(*(column[begin : begin + CHUNK] for column in listing))
        names = states[part.states], actions[part.actions], states[part.next_states]
        rows = zip(*(column.tolist() for column in names), spelled(part.probabilities), spelled(part.rewards))
        stream.write(("\n".join(map(delimiter.join, rows)) + "\n").encode())
    return notes
