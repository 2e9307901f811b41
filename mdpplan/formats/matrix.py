"""The `matrix` format: `n m`, then m transition matrices of n × n, then the rewards."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from mdpplan import limits
from mdpplan.formats import Reading
from mdpplan.formats.numbers import Numbers
from mdpplan.formats.scan import Scan, scans, words_of
from mdpplan.formats.source import Source
from mdpplan.model import Model
from mdpplan.names import Names, counted
from mdpplan.rounding import half_unit
from mdpplan.storage import SMALL, Array, Dense, Rows, Sparse, best_storage
from mdpplan.storage.segments import by_state, starts_of


class Header(NamedTuple):
    line: int
    states: int
    actions: int
    commas_separate: bool


class Body(NamedTuple):
    """What follows the header, in the file's order."""

    lines: Array  # of every row, transitions first
    transitions: Rows
    zero: Array  # which rows of transitions are all zeros
    rewards: Array


def read(source: Source, reading: Reading) -> Model:
    header = _header(source)
    body = _body(source, header, reading.exact)
    states = Names.numbered("state", header.states, reading.one_based)
    actions = Names.numbered("action", header.actions, reading.one_based)
    order = by_state(header.states, header.actions)
    rewards, starts = body.rewards.ravel(), np.arange(0, len(order) + 1, header.actions, dtype=np.int32)
    row_actions, endings = np.arange(len(order), dtype=np.int32) % header.actions, None
    notes: tuple[str, ...] = ()
    if body.zero.any():
        zero = body.zero[order]
        kept, notes = _zero_rows(source, reading, zero.reshape(body.rewards.shape), body, states, actions)
        endings = zero[kept].astype(int).astype(rewards.dtype) if zero[kept].any() else None
        order, rewards, starts, row_actions = order[kept], rewards[kept], starts_of(kept)[starts], row_actions[kept]

    def explained(rows: Array) -> Array:
        wanted = dict.fromkeys(body.lines[order[rows]].tolist(), 0.0)
        for number, line in source.lines():
            if number in wanted:
                typed = Counter(words_of(line, header.commas_separate))
                wanted[number] = sum(half_unit(word) * count for word, count in typed.items())
        return np.array(list(wanted.values()))

    def refuse(faults: Iterator[tuple[int, str]]) -> None:
        source.refuse((body.lines[order[row]], cause) for row, cause in faults)

    model = Model.checked(
        body.transitions.take(order), rewards, starts, row_actions, states, actions,
        explained=explained, refuse=refuse, endings=endings, rule=reading.rows,
        notes=notes + source.unused_discount(header.line),
    )  # fmt: skip
    source.refuse(())
    return model


def _header(source: Source) -> Header:
    """The first line that starts with a number. Any lines above it are a title."""
    lines = ((number, line.partition("#")[0]) for number, line in enumerate(source.head.split("\n"), 1))
    for number, line in lines:
        words = words_of(line, True)
        if words and all(word.lstrip("+-.")[:1].isdigit() for word in words):
            sizes = [word.removesuffix(".0") for word in words]
            if len(sizes) != 2 or not all(size.isdecimal() and len(size) < 19 and int(size) for size in sizes):
                found = f"found {' '.join(words)[:40]!r}"
                source.fail(
                    number, f"expected the header `n m`, the numbers of states and actions on one line; {found}"
                )
            states, actions = map(int, sizes)
            limits.STATES.check(states)
            limits.ACTIONS.check(actions)
            first_row = next((row for _, row in lines if any(map(str.isdigit, row))), "")
            commas = "," in line or ("," in first_row and len(words_of(first_row, False)) < states)
            return Header(number, states, actions, commas)
    if not source.head.strip():
        source.fail(0, "the file is empty")
    source.fail(
        1, f"not a model in a known format (a matrix file starts with `n m`); found {source.head[:40].strip()!r}"
    )


def _body(source: Source, header: Header, exact: bool) -> Body:
    _, states, actions, _ = header
    if exact:
        limits.EXACT_STATES.check(states)
    wanted, lines, parts, rest, left_over = states * actions, [], [], [], 0
    for first_line, scan in scans(source, header.line, header.commas_separate, _numbers(source, header, exact)):
        filled = scan.counts.nonzero()[0]
        lines.append(filled + first_line)
        cut = filled[wanted] if wanted < len(filled) else len(scan.counts)
        if wanted and len(filled):
            parts.append(_rows(source, scan.between(0, cut), first_line, states))
        if wanted < len(filled):
            rest.append(scan.between(cut, len(scan.counts)))
            left_over += len(filled) - wanted
        wanted = max(wanted - len(filled), 0)
        if left_over > 2 * states + 1000:
            break
    all_lines = np.concatenate(lines)
    if wanted:
        expected = f"{counted(actions, 'block')} of {states} rows, then the rewards"
        source.fail(
            all_lines[-1] if len(all_lines) else header.line,
            f"the file ends after {counted(len(all_lines), 'row')}, expected {expected}",
        )
    _check_blocks(source, header, all_lines)
    rewards = _rewards(source, header, rest, all_lines[states * actions - 1 :], exact)
    if source.faults and sum(part.count for part in parts) < states * actions:
        source.refuse(())
    return Body(all_lines, *_joined(source, parts, all_lines), rewards)


def _numbers(source: Source, header: Header, exact: bool) -> Numbers:
    """`1,5` is not taken for a decimal beside decimal points, nor where it could be a state's two rewards."""
    if "," not in source.head and source.size < 60_000:
        return Numbers(exact)
    rows = re.sub("#.*", "", source.head.split("\n", header.line)[-1])
    shown = re.search(r"\d,\d++[ \t;]++-?\d", rows)
    return Numbers(exact, not (header.commas_separate or shown) and ("." in rows or header.actions == 2))


def _rows(source: Source, scan: Scan, first_line: int, states: int) -> Rows:
    """A block of transition rows, sparse if it is large and mostly zeros. A row of the wrong length is left empty."""
    counts, values, places = scan
    filled = counts[counts > 0]
    if (
        (filled == states).all()
        and places is None
        and (len(values) <= SMALL or 2 * np.count_nonzero(values) > len(values))
    ):
        return Dense(values.reshape(-1, states))
    for line in np.flatnonzero((counts != states) & (counts > 0)):
        source.fault(first_line + line, f"found {counted(counts[line], 'number')}, expected {states}: one per state")
    present = values.nonzero()[0]
    places, starts = present if places is None else places[present], starts_of(filled)
    rows = starts.searchsorted(places, "right") - 1
    good = (filled == states)[rows]
    indptr = starts_of(np.bincount(rows[good], minlength=len(filled)))
    return Sparse(values[present[good]], (places - starts[rows])[good], indptr, states)


def _joined(source: Source, parts: list[Rows], lines: Array) -> tuple[Rows, Array]:
    """The blocks as one, and which rows are all zeros. Rows that already have a fault are made harmless."""
    rows: Rows
    if all(isinstance(part, Dense) for part in parts) and not parts[0].exact and not source.faults:
        rows = parts[0] if len(parts) == 1 else Dense(np.concatenate([part.dense() for part in parts]))
        return rows, np.logical_not(rows.dense().any(axis=1))
    rows = Sparse.stacked([part.sparse() for part in parts])
    limits.TRANSITIONS.check(rows.entries)
    if source.faults:
        spoiled = np.isin(lines[: rows.count], [fault.line for fault in source.faults])
        harmless = Sparse(np.ones(1, rows.dtype), np.zeros(1, int), np.arange(2), rows.columns)
        rows = Sparse.stacked([rows, harmless]).take(np.where(spoiled, rows.count, np.arange(rows.count)))
    return best_storage(rows), rows.indptr[1:] == rows.indptr[:-1]


def _check_blocks(source: Source, header: Header, lines: Array) -> None:
    """Refuse blank lines that show another layout, whose rows could pass for the expected one."""
    _, states, actions, _ = header
    gaps = (lines[1 : states * actions + 1] - lines[:-1][: states * actions]).tolist()
    usual = min(gaps, default=0)
    breaks = {row for row, gap in enumerate(gaps, 1) if gap > usual}
    per_action = set(range(states, states * actions + 1, states))
    if states == 1 or (breaks == per_action and actions > 1):
        return
    expected = f"expected {counted(actions, 'block')} of {states} rows (one per action), then the rewards"
    per_state = 1 < actions != states and breaks.issuperset(range(actions, states * actions, actions))
    if per_state and not (actions % states == 0 and breaks >= per_action):
        source.fail(lines[0], f"found {states} blocks of {actions} rows (one per state?), {expected}")
    if breaks == {row - states + 1 for row in per_action}:
        source.fail(lines[0], f"found a single row first (the rewards?), {expected}")
    if len(breaks - per_action) > 1 and not breaks & per_action and len(set(np.diff([0, *sorted(breaks)]))) == 1:
        source.fail(lines[0], f"found blocks of {min(breaks)} rows, {expected}")


def _rewards(source: Source, header: Header, rest: list[Scan], lines: Array, exact: bool) -> Array:
    """`lines` starts with the last row of transitions."""
    _, states, actions, _ = header
    widths = [width for scan in rest for width in scan.counts.tolist() if width]
    distinct = set(widths)
    if len(distinct) == 1 and (len(widths), widths[0]) in ((states, actions), (1, states), (states, 1)):
        values = np.concatenate([scan.all_values() for scan in rest]).reshape(states, -1)
        return values if values.shape[1] == actions else values.repeat(actions, axis=1)
    expected = f"expected rewards as {counted(states, 'row')} of {actions}, or one row (or column) of {states}"
    if len(widths) == states and len(distinct) > 1:
        for line, width in zip(lines[1:], widths):
            if width != actions:
                source.fault(line, f"found {counted(width, 'reward')}, expected {actions}: one per action")
    elif widths:
        shape = " to ".join(map(str, sorted({min(distinct), max(distinct)})))
        source.fault(lines[1], f"found {counted(len(widths), 'row')} of {shape} after the matrices, {expected}")
    else:
        source.fault(lines[0], f"the file ends after the matrices, {expected}")
    return np.zeros((states, actions), object if exact else float)


def _zero_rows(
    source: Source, reading: Reading, zero: Array, body: Body, states: Names, actions: Names
) -> tuple[Array, tuple[str, ...]]:
    """Which rows to keep, by state and action, and a note that says so."""
    terminal = zero.all(axis=1, keepdims=True)
    elsewhere = zero & ~terminal
    if reading.zero_rows == "auto":
        rewards = -body.rewards if reading.minimize else body.rewards
        for state, action in np.argwhere(elsewhere & (rewards != 0)):
            others, own = rewards[state][~zero[state]], rewards[state, action]
            if own > others.min() and own not in others:
                source.fault(
                    body.lines[action * len(states) + state],
                    f"action {actions[action]}, state {states[state]}: a zero row with a reward of its own, "
                    f"{float(body.rewards[state, action]):.10g}; say what it means with --zero-rows unavailable|stop",
                )
    stop = reading.zero_rows == "stop"
    found = [
        (terminal.sum(), "terminal state", ", paying the best reward once"),
        (elsewhere.sum(), "action", " to pay and stop" if stop else " unavailable"),
    ]
    note = "zero rows make " + " and ".join(counted(count, what) + how for count, what, how in found[::-1] if count)
    return (~elsewhere | stop).ravel(), (note,)


def write(model: Model, stream: BinaryIO) -> list[str]:
    from mdpplan.formats.matrix_writer import write_matrix

    return write_matrix(model, stream)
