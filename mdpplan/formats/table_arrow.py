"""From a large, tidy table to columns, with PyArrow. Anything unusual is left to the careful reader."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mdpplan import limits
from mdpplan.formats.source import Source
from mdpplan.formats.table_cells import Cells, Header
from mdpplan.outcomes import Listing
from mdpplan.storage import Array, compiled

ARROW_REPAID = 2_000_000  # bytes


def read_quickly(source: Source, header: Header) -> Cells | None:
    """None unless the file is large, and every row after the header is plain data."""
    if source.size < ARROW_REPAID or not compiled.installed("pyarrow"):
        return None
    import pyarrow

    for names in pyarrow.int32(), pyarrow.string():
        try:
            return _by_arrow(source, header, names)
        except pyarrow.ArrowInvalid:
            continue
    return None


def _by_arrow(source: Source, header: Header, names: Any) -> Cells | None:
    import pyarrow
    from pyarrow import csv as arrow_csv

    labels = [str(place) for place in range(header.width)]
    wanted = [labels[place] for place in header.places]
    kinds = dict(zip(wanted, [names] * 3 + [pyarrow.float64()] * 2))
    options = (
        arrow_csv.ReadOptions(column_names=labels, use_threads=False, block_size=1 << 26),
        arrow_csv.ParseOptions(delimiter=header.delimiter),
        arrow_csv.ConvertOptions(
            column_types=kinds, include_columns=wanted, null_values=[""], strings_can_be_null=True
        ),
    )

    def parse(block: str) -> Any:
        if "#" in block or ' "' in block or (names == pyarrow.int32() and ("x" in block or "X" in block)):
            raise pyarrow.ArrowInvalid("a comment, a padded quote, or what Arrow would take for hexadecimal")
        return arrow_csv.read_csv(pyarrow.py_buffer(block.encode()), *options)

    table = pyarrow.concat_tables(table for _, table in compiled.ahead(parse, source.blocks(header.line)))
    limits.TRANSITIONS.check(len(table))
    states, actions, next_states, *amounts = table.columns
    del table
    probabilities, rewards = (_as_numpy(amounts.pop(0).chunks, float, np.nan) for _ in range(2))
    pyarrow.default_memory_pool().release_unused()
    if not (np.isfinite(probabilities).all() and np.isfinite(rewards).all()):
        return None
    codes, state_words = _encoded(pyarrow.chunked_array(states.chunks + next_states.chunks))
    action_codes, action_words = _encoded(actions)
    del states, actions, next_states
    pyarrow.default_memory_pool().release_unused()
    listing = Listing(codes[: len(rewards)], action_codes, codes[len(rewards) :].copy(), probabilities, rewards)
    return Cells(listing, state_words, action_words, header.settings)


def _encoded(column: Any) -> tuple[Array, Sequence[str] | Array]:
    chunks = column.dictionary_encode().chunks
    words = chunks[-1].dictionary
    codes = _as_numpy([chunk.indices for chunk in chunks], np.int32, -1)
    return codes, words.to_pylist() if words.type == "string" else _as_numpy([words], np.int32, 0).astype(int)


def _as_numpy(chunks: list[Any], kind: Any, missing: float) -> Array:
    """Arrow's own conversion would import pandas, if that is installed."""
    parts = []
    for chunk in chunks:
        present, data = chunk.buffers()
        span = slice(chunk.offset, chunk.offset + len(chunk))
        part = np.frombuffer(data, kind, span.stop)[span]
        if chunk.null_count:
            part = np.where(np.unpackbits(np.frombuffer(present, np.uint8), bitorder="little")[span], part, missing)
        parts.append(part)
    return np.concatenate(parts)
