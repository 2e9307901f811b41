"""The layout of IIT Bombay's CS747 from 2017 to 2019, before it had keywords.

A line each for the numbers of states and of actions; the rewards R(s, a, s'), a line per pair in order of state; the
transitions likewise; the discount; and, from 2018, the word `continuing` or `episodic`.
"""

from collections.abc import Iterator

import numpy as np

from mdpplan import limits
from mdpplan.errors import MdpError
from mdpplan.formats.reading import Reading
from mdpplan.formats.text.numbers import Numbers, discount, looks_numeric, words_of
from mdpplan.formats.text.source import Source
from mdpplan.model import Draft, Listing, Model
from mdpplan.model.names import Names, counted, is_integer
from mdpplan.model.rounding import half_unit
from mdpplan.storage import Array

LAYOUT = "CS747's layout has the numbers of states and of actions, the rewards, the transitions and the discount"


def read(source: Source, reading: Reading) -> Model:
    rows = list(_rows(source))
    episodic = False
    if rows and (kind := rows[-1][1].strip(' \t\xa0,;"').lower()) in ("continuing", "episodic"):
        episodic = kind == "episodic"
        rows.pop()
    states, actions = _sizes(source, rows)
    pairs = states * actions
    if len(rows) != 2 * pairs + 3:
        found = f"found {counted(len(rows) - 2, 'line')} after the two counts, expected {2 * pairs + 1:,}"
        source.fail(rows[0][0], f"{found}: {LAYOUT}. A matrix file has `n m` on one line")
    try:
        given = discount(" ".join(words_of(rows[-1][1], False)), reading.exact)
    except MdpError as error:
        source.fail(rows[-1][0], f"discount: {error}")

    numbers = Numbers(reading.exact)
    table = [_numbers(source, numbers, *row, states) for row in rows[2:-1]]
    source.stop_if_faulty()
    own_rows, entries = rows[2 + pairs : -1], np.array(table)
    del rows, table
    rewards, transitions = entries[:pairs], entries[pairs:]
    pair, next_state = (axis.astype(np.int32) for axis in transitions.nonzero())
    listing = Listing(*np.divmod(pair, actions), next_state, transitions[pair, next_state], rewards[pair, next_state])
    empty = pairs - int(transitions.any(axis=1).sum())
    del entries, rewards, transitions
    goes_on = (listing.next_states != listing.states) | (listing.rewards != 0)
    if episodic and np.bincount(listing.states[goes_on], minlength=states).all():
        source.fail(0, "episodic, but no state is terminal: every action of one must stay there and pay 0")
    lines = np.array([line for line, _ in own_rows], np.int32)[pair]

    def half_units() -> Array:
        return np.array([list(map(half_unit, _words(text, states))) for _, text in own_rows])[pair, next_state]

    names = Names.numbered("state", states, reading.one_based), Names.numbered("action", actions, reading.one_based)
    notes = (f"zero rows make {counted(empty, 'action')} unavailable; a state with none is terminal",) if empty else ()
    draft = Draft.of_listing(listing, *names, half_units, source.refusal(lines))
    return Model.build(draft, reading.rows, discount=given, minimize=reading.minimize, notes=notes)


def _rows(source: Source) -> Iterator[tuple[int, str]]:
    """The lines that hold something, from the first that starts with a number. Any above it are a title."""
    begun = False
    for line, text in source.lines():
        if words := words_of(text[:200].lstrip() or text, True):
            begun = begun or all(map(looks_numeric, words))
            if begun:
                yield line, text.partition("#")[0]


def _sizes(source: Source, rows: list[tuple[int, str]]) -> tuple[int, int]:
    if len(rows) < 2:
        source.fail(0, f"the file ends too soon: {LAYOUT}")
    sizes = []
    for (line, text), limit in zip(rows, (limits.STATES, limits.ACTIONS)):
        if not is_integer(word := " ".join(words_of(text, True))) or int(word) < 1:
            source.fail(line, f"expected the number of {limit.what}, found {word[:40]!r}: {LAYOUT}")
        limit.check(int(word))
        sizes.append(int(word))
    return sizes[0], sizes[1]


def _words(text: str, states: int) -> list[str]:
    """Commas part the numbers only where nothing else does."""
    words = words_of(text, False)
    return words if len(words) == states else words_of(text, True)


def _numbers(source: Source, numbers: Numbers, line: int, text: str, states: int) -> Array:
    if len(words := _words(text, states)) != states:
        source.fault(line, f"found {counted(len(words_of(text, False)), 'number')}, expected {states}: one per state")
    return numbers.read(words, lambda _, cause: source.fault(line, cause), infinite=True)
