"""What a command has to say about one file, before a format is chosen."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from mdpplan.output.tables import Table
from mdpplan.storage import Array


class Indexes(NamedTuple):
    """A policy in a record: positions, with -1 for none."""

    positions: Array


class Report(NamedTuple):
    heading: dict[str, str]
    tables: list[Table]  # for people
    record: dict[str, Any]  # for programs: JSON and npz
    sheet: Callable[[], Table]  # everything as one table, for CSV
    bare: Callable[[str], Table] | None = None  # just the "values" or the "policy", as numbers

    @classmethod
    def of_table(cls, heading: dict[str, str], table: Table, record: dict[str, Any]) -> "Report":
        return cls(heading, [table], record, lambda: table)


def bound(number: float) -> str:
    """Two digits, rounded up, so that the bound is still true as printed."""
    if not 1e-300 < number < math.inf:
        return "none" if number > 1 else "1.0e-300" if number else "0"
    nearest = f"{number:.1e}"
    return nearest if float(nearest) >= number else f"{float(nearest) + 0.1 * 10.0 ** int(nearest[4:]):.1e}"
