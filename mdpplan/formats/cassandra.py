"""Cassandra's format, as pomdp-solve reads it. Of a POMDP, we take the MDP underneath.

After a preamble come T, O and R entries. Each names some of its axes, by name, number or `*`, and gives numbers for
the rest. A later entry overrides an earlier one, and whatever none sets is 0.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mdpplan import limits
from mdpplan.errors import MdpError
from mdpplan.formats import Reading
from mdpplan.formats.numbers import Numbers, discount, number
from mdpplan.formats.overrides import ANY, Overrides
from mdpplan.formats.source import NOT_TEXT, Source
from mdpplan.model import Model
from mdpplan.names import Names, is_integer
from mdpplan.outcomes import Listing, from_listing
from mdpplan.rounding import HARMLESS_DRIFT, LARGEST_DRIFT, half_unit
from mdpplan.storage import Array
from mdpplan.storage.segments import lengths_of, reduce_each, spans, starts_of

PREAMBLE = "discount", "values", "states", "actions", "observations", "start", "start include", "start exclude"


class Statement(NamedTuple):
    key: str
    line: int
    fields: list[list[str]]  # the words between its colons
    lines: list[int]  # of the words in the last field


def read(source: Source, reading: Reading) -> Model:
    preamble: dict[str, Statement] = {}
    entries = None
    for statement in _statements(source):
        if statement.key in PREAMBLE:
            if entries or statement.key in preamble:
                source.fail(statement.line, f"`{statement.key}:` must come once, before any T, O or R entry")
            preamble[statement.key] = statement
            continue
        entries = entries or Entries(source, preamble, reading)
        try:
            entries.add(statement)
        except MdpError as error:
            source.fault(statement.line, f"{statement.key.upper()}: {error}")
    source.refuse(())
    if not entries:
        source.fail(0, "no transitions (`T:` entries)")
    return entries.model()


def _statements(source: Source) -> Iterator[Statement]:
    """Each statement runs from a keyword with a colon to the next. Words before the first are a title."""
    current = None
    for line, text in source.lines():
        *before_colons, last = text.partition("#")[0].split(":")
        for piece in before_colons:
            words = piece.split()
            length = 2 if " ".join(words[-2:]).lower() in PREAMBLE[-2:] else 1
            key = " ".join(words[-length:]).lower()
            # Right after a colon, a word is a name even if it is spelled like a keyword.
            named = current and current.key not in PREAMBLE and not current.fields[-1] and len(words) == 1
            starts = not named and (key in PREAMBLE or key in ("t", "o", "r"))
            if current:
                _extend(current, words[:-length] if starts else words, line)
            if starts:
                yield from [current] if current else []
                current = Statement(key, line, [[]], [])
            elif current:
                if current.key in PREAMBLE or len(current.fields[-1]) != 1:
                    source.fail(line, f"found {key[:40] + ':'!r}, expected one of T, O, R, {', '.join(PREAMBLE[:6])}")
                current.fields.append([])
                current.lines.clear()
        if current:
            _extend(current, last.split(), line)
    yield from [current] if current else []


def _extend(statement: Statement, words: list[str], line: int) -> None:
    # A comma beside a decimal point parts two numbers; without one it may be a decimal mark.
    pieces = (piece for word in words for piece in (word.replace(",", ";") if "." in word else word).split(";"))
    words = [stripped for piece in pieces if (stripped := piece.strip(","))]
    statement.fields[-1].extend(words)
    statement.lines.extend([line] * len(words))


class Entries:
    def __init__(self, source: Source, preamble: dict[str, Statement], reading: Reading) -> None:
        self.source, self.preamble, self.reading = source, preamble, reading
        self.numbers = Numbers(reading.exact)
        self.one = number("1", reading.exact)
        self.states, self.actions = self._names("state"), self._names("action")
        self.observed = "observations" in preamble
        observations = self._names("observation") if self.observed else Names.numbered("observation", 1)
        limits.IMPLIED_ENTRIES.check(len(self.states) * max(len(self.actions), len(observations)))
        self.axes = {
            "t": [self.actions, self.states, self.states],
            "o": [self.actions, self.states, observations],
            "r": [self.actions, self.states, self.states, observations],
        }
        self.tables = {key: Overrides([len(axis) for axis in axes], reading.exact) for key, axes in self.axes.items()}
        self.start = self._start()

    def add(self, statement: Statement) -> None:
        axes, table, line = self.axes[statement.key], self.tables[statement.key], statement.line
        if statement.key == "o" and not self.observed:
            raise MdpError("there is no `observations:` line")
        if len(statement.fields) > len(axes) or not statement.fields[-1]:
            raise MdpError(f"expected up to {' : '.join(axis.kind for axis in axes)}, then numbers")
        named = [ANY if words[0] == "*" else axis.find(words[0]) for axis, words in zip(axes, statement.fields)]
        words, shape = statement.fields[-1][1:], [len(axis) for axis in axes[len(named) :]]
        keyword, everywhere = " ".join(words[:2]).lower(), [*named, *[ANY] * len(shape)]
        if keyword == "uniform" and shape and statement.key != "r":
            table.put(everywhere, self.one / shape[-1], line)
        elif keyword == "identity" and len(shape) == 2 and shape[0] == shape[1] and statement.key != "r":
            table.put(everywhere, 0, line)
            table.put_all([*named, *[np.arange(shape[0])] * 2], np.full(shape[0], self.one), line)
        elif keyword == "reset" and len(shape) == 1 and statement.key == "t":
            table.put(everywhere, 0, line)
            table.put_all([*named, self.start.nonzero()[0]], self.start[self.start != 0], line)
        elif len(words) != np.prod(shape, dtype=object):
            raise MdpError(f"found {len(words)} numbers, expected {' × '.join(map(str, shape)) or 1}")
        elif len(words) == 1:
            if "," in words[0]:  # which may be unclear
                self.numbers.read(words, self.source.complaint([line]))
            table.put(everywhere, number(words[0], self.reading.exact), line, half_unit(words[0]))
        else:
            lines = np.array(statement.lines[1:])
            values = self.numbers.read(words, self.source.complaint(lines))
            given = values.nonzero()[0]
            halves = np.array([half_unit(words[place]) for place in given])
            table.put(everywhere, 0, line)
            table.put_all([*named, *np.unravel_index(given, shape)], values[given], lines[given], halves)

    def model(self) -> Model:
        (actions, states, next_states), probabilities, lines, halves = self.tables["t"].nonzero()
        covered = np.zeros((len(self.actions), len(self.states)), bool)
        covered[actions, states] = True
        self.source.refuse(
            (
                self.preamble["states"].line,
                f"action {self.actions[a]}, state {self.states[s]}: no transitions are given",
            )
            for a, s in np.argwhere(~covered)[:1000]
        )
        listing = Listing(states, actions, next_states, probabilities, self._rewards([actions, states, next_states]))
        first = self.start.nonzero()[0]
        names = (
            Names(each.kind, each.labels, self.reading.one_based) if each.named
            else Names.numbered(each.kind, len(each), self.reading.one_based)
            for each in (self.states, self.actions)
        )  # fmt: skip
        return from_listing(
            listing, next(names), next(names), lambda: halves,
            lambda faults: self.source.refuse((lines[row], cause) for row, cause in faults),
            rule=self.reading.rows, start=int(first[0]) if len(first) == 1 else None,
            notes=("a POMDP: this is the MDP underneath, in which the state is seen",) * self.observed,
            discount=self._setting("discount", lambda words: discount(" ".join(words), self.reading.exact)),
            minimize=bool(self._setting("values", _means_costs)),
        )  # fmt: skip

    def _rewards(self, transitions: list[Array]) -> Array:
        """Each transition's reward, averaged over what may be observed after it."""
        if not self.observed or not self.tables["r"].depends_on(3):
            return self.tables["r"].at([*transitions, np.zeros_like(transitions[0])])[0]
        (actions, states, observations), chances, lines, _ = self.tables["o"].nonzero()
        count = len(self.states)
        starts = starts_of(np.bincount(actions * count + states, minlength=len(self.actions) * count))
        needed, totals = transitions[0] * count + transitions[2], reduce_each(np.add, chances, starts)
        wrong = (abs(totals - 1) > LARGEST_DRIFT + HARMLESS_DRIFT) | (reduce_each(np.minimum, chances, starts) < 0)
        for row in np.intersect1d(needed, np.flatnonzero(wrong))[:1]:
            where = f"O: action {self.actions[row // count]}, state {self.states[row % count]}"
            line = lines[starts[row]] if starts[row] < starts[row + 1] else self.preamble["observations"].line
            self.source.fail(line, f"{where}: expected probabilities that sum to 1, found {float(totals[row]):.10g}")
        lengths = lengths_of(starts)[needed]
        limits.IMPLIED_ENTRIES.check(lengths.sum())
        seen, groups = spans(starts[needed], lengths)
        rewards = self.tables["r"].at([*(axis.repeat(lengths) for axis in transitions), observations[seen]])[0]
        return reduce_each(np.add, rewards * chances[seen], groups) / totals[needed]

    def _setting(self, key: str, meaning: Any) -> Any:
        if key not in self.preamble:
            return None
        try:
            return meaning(self.preamble[key].fields[0])
        except MdpError as error:
            self.source.fail(self.preamble[key].line, f"{key}: {error}")

    def _names(self, kind: str) -> Names:
        def names(words: list[str]) -> Names:
            if len(words) == 1 and is_integer(words[0]) and int(words[0]) > 0:
                return Names.numbered(kind, int(words[0]))
            if not words or len(set(words)) < len(words) or NOT_TEXT in "".join(words) or words in (["0"], ["*"]):
                raise MdpError(f"expected a count or a list of different names, found {' '.join(words)[:40]!r}")
            return Names(kind, words)

        return self._setting(f"{kind}s", names) or self.source.fail(0, f"no `{kind}s:` line before the first entry")

    def _start(self) -> Array:
        """The distribution of the first state: uniform, unless the preamble says otherwise."""

        def listed(words: list[str]) -> Array:
            return np.isin(np.arange(len(self.states)), [self.states.find(word) for word in words]).astype(int)

        def given(words: list[str]) -> Array | None:
            if len(words) == len(self.states) > 1:
                return np.array([number(word, self.reading.exact) for word in words])
            if len(words) != 1:
                raise MdpError(f"found {len(words)} words, expected a state or {len(self.states)} probabilities")
            return None if words[0].lower() == "uniform" or len(self.states) == 1 else listed(words)

        found = (
            self._setting("start", given),
            self._setting("start include", listed),
            self._setting("start exclude", lambda words: 1 - listed(words)),
            np.ones(len(self.states), int),
        )
        weights = next(each for each in found if each is not None) * self.one
        return weights / (weights.sum() or 1)


def _means_costs(words: list[str]) -> bool:
    if (word := " ".join(words).lower().removesuffix("s")) not in ("reward", "cost"):
        raise MdpError(f"expected reward or cost, found {' '.join(words)[:40]!r}")
    return word == "cost"
