"""From the words in a table's name columns to ordered names, and what can be wrong with those."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from mdpplan.formats.table.columns import NO_INTEGER, Faults
from mdpplan.formats.text.cells import name_in
from mdpplan.formats.text.source import NOT_TEXT
from mdpplan.model import END, NO_ACTION, Listing
from mdpplan.model.names import Names
from mdpplan.model.stages import EVERY_STAGE, Stages
from mdpplan.storage import Array
from mdpplan.storage.segments import runs_of

# Each applies to all the words at once, a line each. pandas writes 3.0 in a column of integers that has empty cells.
INTEGERS = r"(?:[^\S\n]*+(?:-?[0-9]{1,18}+(?:\.0*+)?+)?+[^\S\n]*+\n)++"
LEADING_ZERO = r"\s0\d"
UNTIDY = r"\n[\0-\t\v- ']|[\0-\t\v- ]\n"
IDLE_SPACE = r"(?<![^\W\n]) ++| ++(?!\w)|(?<= ) ++"  # one that does not part two words
SCIENTIFIC = r"(?m)^ *+-?\d\.\d++e\+(0\d|1[0-4])$"  # how numpy.savetxt writes integers
MISSING = r"(?m)^ *+(NA|nan)$"  # and how R and NumPy write an empty cell among them
NEAR_MISS = "state {!r} has no rows, and differs from {!r} only by {}: if it is terminal, give it a row with no action"
DECORATION = str.maketrans("", "", " _-,.0()[]'\"")


def names_of(kind: str, words: Any, columns: list[Array], first: int, listed: Sequence[str] = ()) -> Names:
    """Order the names, and turn each code in `columns` into a position, in place. An empty cell gets -1.

    `words` holds the text of each code, in order of first appearance; integers may come as an array. The names that
    are `listed` come first.
    """
    if isinstance(words, np.ndarray):
        return _by_value(kind, words, columns, first)
    text = "\n".join(["", *words, ""])
    numerals = _plain_integers(text) if re.match(r"\s*+(-?\d|NA\n|nan\n)", text) else text
    if re.fullmatch(INTEGERS, numerals) and numerals.strip() and text.count("\n") == len(words) + 1:
        digits = [word.strip().partition(".")[0] for word in numerals.split("\n")[1:-1]]
        if re.search(LEADING_ZERO, numerals) or str(NO_INTEGER) in numerals:  # 00, 01 and 10 are kept as spelled
            return _in_order(kind, digits, sorted(filter(None, digits), key=int), columns, first)
        return _by_value(kind, np.array([int(word or NO_INTEGER) for word in digits]), columns, first)
    if listed or not text.isascii() or re.search(UNTIDY, text):
        tidy = list(map(_tidy, words))
        return _in_order(kind, tidy, [*map(_tidy, listed), *tidy], columns, first)
    present = np.fromiter(map(bool, words), bool, len(words))  # tidy words are all different, and need no index
    _replace(columns, np.where(present, present.cumsum() - 1, -1))
    return Names(kind, words if present.all() else list(filter(None, words)), first)


def position_of(names: Names, word: str) -> int:
    """Of a name as a cell spells it."""
    return names.find(_tidy(_plain_integers(word) if "e+" in word and names.numeric else word))


def _tidy(word: str) -> str:
    return unicodedata.normalize("NFC", name_in(word))


def _plain_integers(text: str) -> str:
    if "e+" in text:
        text = re.sub(SCIENTIFIC, lambda found: str(float(found[0])), text)
    return re.sub(MISSING, "", text) if "NA" in text or "nan" in text else text


def _in_order(kind: str, words: list[str], order: list[str], columns: list[Array], first: int) -> Names:
    labels = [name for name in dict.fromkeys(order) if name]
    places = {name: place for place, name in enumerate(labels)} | {"": -1}
    _replace(columns, np.array([places[word] for word in words]))
    return Names(kind, labels, first)


def _by_value(kind: str, integers: Array, columns: list[Array], first: int) -> Names:
    values = np.sort(integers[integers != NO_INTEGER])  # np.unique hashes, which takes several times as long
    values = values[runs_of(values)[:-1]]
    _replace(columns, np.where(integers != NO_INTEGER, values.searchsorted(integers), -1))
    if len(values) and values[-1] - values[0] == len(values) - 1:
        return Names.numbered(kind, len(values), int(values[0]) or first)
    return Names(kind, list(map(str, values.tolist())))


def _replace(columns: list[Array], places: Array) -> None:
    if (places != np.arange(len(places))).any():
        places = np.append(places, -1).astype(np.int32)
        for column in columns:
            column[:] = places[column]


def misnamed(listing: Listing, states: Names, actions: Names, terminal: Array, stages: Stages | None) -> Faults:
    """Each fault in the name columns. `terminal` lists the states that have no rows."""
    yield from ((row, "the state is missing") for row in np.flatnonzero(listing.states < 0))
    yield from ((row, "the action is missing") for row in _without_action(listing, stages))
    for names, columns in (states, (listing.states, listing.next_states)), (actions, (listing.actions,)):
        if not names.named:
            continue
        suspects = [_unreadable(names), _spaced_twins(names)]
        if names is states:
            suspects += [find(states, terminal.tolist()) for find in (_terminal_by_mistake, _letters_swapped)]
            suspects.append(_split_by_case(states, listing))
        for place, cause in islice(chain(*suspects), 20):  # each takes a pass over the listing to find
            yield np.any([column == place for column in columns], axis=0).argmax(), cause


def _without_action(listing: Listing, stages: Stages | None) -> Array:
    """The rows that lack one. A row with no next state either, and no other row at its stage, declares a terminal."""
    bare = np.flatnonzero(listing.actions == NO_ACTION)
    if not len(bare):
        return bare
    alone = np.bincount(listing.states + 1)[listing.states[bare] + 1] == 1
    if stages:
        keys = listing.states.astype(np.int64) * (stages.count + 1) + stages.of_rows
        _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
        at_every_stage = np.isin(listing.states[bare], listing.states[stages.of_rows == EVERY_STAGE])
        alone |= (counts[which[bare]] == 1) & ~at_every_stage
    return bare[~alone | (listing.next_states[bare] != END)]


def _unreadable(names: Names) -> Iterator[tuple[int, str]]:
    if NOT_TEXT in "".join(names):
        yield next((place, f"unreadable name {name!r}") for place, name in enumerate(names) if NOT_TEXT in name)


def _spaced_twins(names: Names) -> Iterator[tuple[int, str]]:
    """Names such as (0,1) and (0, 1), which nobody means to be different."""
    text = "\n".join(names)
    if " " not in text or len(set(text.replace(" ", "").split("\n"))) == len(names):
        return
    first_spelling: dict[str, str] = {}
    for place, name in enumerate(names):
        other = first_spelling.setdefault(re.sub(IDLE_SPACE, "", name), name)
        if not _same_characters(name, other):
            yield place, f"the {names.kind}s {other!r} and {name!r} differ only by spaces: spell it one way"


def _terminal_by_mistake(states: Names, terminal: list[int]) -> Iterator[tuple[int, str]]:
    """States with no rows that look like another's name misspelled."""
    for state in terminal:
        if (name := states[state]).startswith("#"):
            yield state, f"state {name!r} has no rows: a row that starts with # is a comment, so write '{name}"
    if not terminal:
        return
    # A rough key, made for all the names at once, finds the few that are worth comparing.
    rough = "\n".join(name.replace("\n", " ") for name in states).casefold().translate(DECORATION).split("\n")
    wanted = {rough[state] for state in terminal}
    without_rows = {_loosely(states[state]): state for state in terminal}
    for other in [place for place, key in enumerate(rough) if key in wanted]:
        name = states[other]
        state = without_rows.get(_loosely(name), other)
        if not _same_characters(name, states[state]):
            same_letters = name.casefold() == states[state].casefold()
            how = "letter case" if same_letters else "leading zeros" if name.isdigit() else "how it is written"
            yield state, NEAR_MISS.format(states[state], name, how)


def _letters_swapped(states: Names, terminal: list[int]) -> Iterator[tuple[int, str]]:
    """Words such as `wrok` beside `work`. Boards have few different letters, and permutations come in numbers."""
    words = {word: state for state in terminal[:1000] if (word := states[state]).isalpha() and len(set(word)) > 3}
    places = ((word, at) for word in words for at in range(len(word[:40]) - 1))
    swapped = {word[:at] + word[at + 1] + word[at] + word[at + 2 :]: word for word, at in places}
    for name in islice((name for name in states if name in swapped and name not in words), 20 if words else 0):
        if sum(_same_characters(name, other) for other in states) == 2:
            yield words[swapped[name]], NEAR_MISS.format(swapped[name], name, "the order of two letters")


def _loosely(name: str) -> str:
    """A name without what people vary: letter case, idle zeros, brackets, quotes and separators."""
    name = name.casefold().rstrip(".")
    name = re.sub(r"(?<![\d.])0+(?=\d)|(?<=\d)\.0+(?!\d)", "", name)  # 07 and 7.0
    name = re.sub(r"(?<=\d)[ _,]+(?=\d)", ";", name)  # two numbers stay apart
    name = re.sub(r"(?<!\w)'([^']*)'", r"\1", name)  # quotes, but not primes
    return re.sub(r"""[ _,()\[\]"]|(?<=[^\W\d])-(?=[^\W\d])""", "", name)


def _same_characters(name: str, other: str) -> bool:
    """Boards such as X_O and XO_ differ only in where their blanks are, and are meant to."""
    return sorted(name) == sorted(other)


def _split_by_case(states: Names, listing: Listing) -> Iterator[tuple[int, str]]:
    """A spelling that nothing leads to, and that has only actions which its twin in another letter case lacks."""
    if not case_twins(states):
        return
    actions_of = defaultdict(set)
    for state, action in zip(listing.states.tolist(), listing.actions.tolist()):
        actions_of[state].add(action)
    for state in sorted(actions_of.keys() - {*listing.next_states.tolist(), -1}):
        for other in states.alike(states[state])[:2]:
            both_act = actions_of[other] and NO_ACTION not in actions_of[other] | actions_of[state]
            if both_act and len(states[state]) > 1 and actions_of[other].isdisjoint(actions_of[state]):
                cause = f"is never reached, and differs from {states[other]!r} only by letter case"
                yield state, f"state {states[state]!r} {cause}: spell the two alike, or rename one"


def case_twins(names: Names) -> str:
    """The first names that differ only by letter case, if any do. They may be meant, or a slip."""
    text = "" if isinstance(names.labels, range) else "\n".join(names.labels)
    if text == text.lower() or text == text.upper():
        return ""
    folded = Counter(map(str.casefold, names))
    twin = next((name for name, count in folded.items() if count > 1), None)
    if twin is None:
        return ""
    spellings = " and ".join(repr(name) for name in names if name.casefold() == twin)
    return f"the {names.kind}s {spellings} differ only by letter case"
