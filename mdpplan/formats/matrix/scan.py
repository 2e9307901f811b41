"""Lines of numbers, a block at a time. Large plain blocks are scanned in bulk, and runs of zeros skipped unread."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import numpy as np

from mdpplan.formats.matrix.layout import Label, without_labels
from mdpplan.formats.text.numbers import Numbers, words_of
from mdpplan.formats.text.source import BLOCK, Source
from mdpplan.storage import Array, compiled
from mdpplan.storage.segments import lengths_of, spans, starts_of

BULK = 50_000  # characters from which a block repays the bulk scan
ARROW_REPAID = 4 * BLOCK  # bytes of file from which PyArrow's number parser repays importing it


class Scan(NamedTuple):
    """The numbers in a block. Zeros may be left out; `places` then tells where the others stand among all."""

    counts: Array  # of numbers, on every line
    values: Array
    places: Array | None = None

    def between(self, first: int, last: int) -> "Scan":
        """Only the lines `first:last`."""
        if first == 0 and last >= len(self.counts):
            return self
        begin, end = (sum(self.counts[:line].tolist()) for line in (first, last))
        if self.places is None:
            return Scan(self.counts[first:last], self.values[begin:end])
        low, high = self.places.searchsorted([begin, end])
        return Scan(self.counts[first:last], self.values[low:high], self.places[low:high] - begin)

    def all_values(self) -> Array:
        if self.places is None:
            return self.values
        values = np.zeros(self.counts.sum())
        values[self.places] = self.values
        return values


def scans(
    source: Source, skip: int, commas_separate: bool, numbers: Numbers, labels: list[Label]
) -> Iterator[tuple[int, Scan]]:
    """Each block after `skip` lines, with the number of its first line. Its labels are added to `labels`."""
    line = skip + 1
    blocks: Iterator[tuple[str, Scan | None]] = ((text, None) for text in source.blocks(skip))
    if not numbers.exact and source.size > BULK:
        arrow = source.size > ARROW_REPAID and compiled.installed("pyarrow")
        blocks = compiled.ahead(lambda text: _bulk(text, commas_separate, arrow), source.blocks(skip))
    for text, bulk in blocks:
        scan = None if numbers.decimal_commas else bulk
        scan = scan or _by_lines(source, without_labels(text, line, labels), line, commas_separate, numbers)
        yield line, scan
        line += len(scan.counts)


def _by_lines(source: Source, text: str, first_line: int, commas_separate: bool, numbers: Numbers) -> Scan:
    lines = text.split("\n")[:-1]
    if text.isascii() and not any(mark in text for mark in '#,;|[]"\x1a'):
        rows = list(map(str.split, lines))
    else:
        rows = [words_of(line, commas_separate) for line in lines]
    counts = np.fromiter(map(len, rows), np.int64, len(rows))
    spoiled: set[int] = set()

    def complain(position: int, cause: str) -> None:
        line = first_line + int(counts.cumsum().searchsorted(position, "right"))
        if line not in spoiled:
            spoiled.add(line)
            source.fault(line, cause)

    return Scan(counts, numbers.read(list(chain.from_iterable(rows)), complain, infinite=True))


def _bulk(text: str, commas_separate: bool, arrow: bool) -> Scan | None:
    """None if the block holds anything but plain finite numbers."""
    if not text or not text.isascii():
        return None
    data = (text.replace(",", " ") if commas_separate else text).encode()
    chars, seams, skipped = _without_runs_of_zeros(data)
    controls = np.flatnonzero(chars < ord(" "))
    newlines = controls[chars[controls] == ord("\n")]
    if len(newlines) + np.count_nonzero(chars[controls] == ord("\t")) < len(controls):
        return None
    filled = np.zeros(len(chars) + 1, bool)
    np.greater(chars, ord(" "), out=filled[1:])
    edges = np.flatnonzero(filled[1:] != filled[:-1])  # each word's first character, and the one after its last
    begins = edges[::2]
    with suppress(ValueError):
        values = _by_arrow(chars, edges) if arrow and len(begins) > 5000 else _by_float(chars.tobytes())
        if np.isfinite(values).all():
            before = starts_of(skipped)
            counts = lengths_of(np.r_[0, begins.searchsorted(newlines) + before[seams.searchsorted(newlines)]])
            places = np.arange(len(begins)) + before[seams.searchsorted(begins, "right")] if len(seams) else None
            return Scan(counts, values, places)
    return None


def _without_runs_of_zeros(data: bytes) -> tuple[Array, Array, Array]:
    """The characters with each long run of zeros cut short, where the cuts are, and how many zeros each took out.

    Text that repeats one word equals itself shifted by that word's length, which one comparison finds.
    """
    chars, none = np.frombuffer(data, np.uint8), np.zeros(0, np.int64)
    zeros = re.search(rb"\s(0(?:\.0{0,30})?(?:[eE][-+]00)?[ \t]{1,8})\1{15}", data[:4096])
    if not zeros:
        return chars, none, none
    word, period = zeros[1], len(zeros[1])
    breaks = np.r_[-1, np.flatnonzero(chars[period:] != chars[:-period]), len(chars) - period]
    skipped = (lengths_of(breaks) - 1) // period - 2
    begins, skipped = breaks[:-1][skipped > 3] + 1, skipped[skipped > 3]
    repeated = chars[begins[:, None] + np.arange(period)].view(f"S{period}").ravel()
    of_zeros = np.isin(repeated, [word[shift:] + word[:shift] for shift in range(period)])
    cuts, skipped = begins[of_zeros] + period, skipped[of_zeros]
    resumes = np.r_[0, cuts + skipped * period]
    kept, starts = spans(resumes, np.r_[cuts, len(chars)] - resumes)
    return chars[kept], starts[1:-1], skipped


def _by_float(data: bytes) -> Array:
    if b"_" in data:
        raise ValueError("float() would take this for a digit separator")
    return np.fromiter(map(float, data.split()), float)


def _by_arrow(chars: Array, edges: Array) -> Array:
    """See the text as an array of strings in which every other one, the space between two words, is missing."""
    import pyarrow

    present = np.full(len(edges) // 8 + 1, 0b01010101, np.uint8)
    buffers = [pyarrow.py_buffer(part) for part in (present, edges, chars)]
    words = pyarrow.Array.from_buffers(pyarrow.large_string(), len(edges) - 1, buffers)
    return np.frombuffer(words.cast(pyarrow.float64()).buffers()[1], float, len(edges) - 1)[::2].copy()
