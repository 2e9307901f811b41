"""What stands above the header, in a format that gives it no meaning."""

import re

from mdpplan.formats.source import Source


def unused_discount(source: Source, header_line: int) -> tuple[str, ...]:
    """A note, if a title or comment gives a discount."""
    for number, line in enumerate(source.head.split("\n", header_line - 1)[:-1], 1):
        if re.search(r"(?i)(disco|gamma|\u03b3)\D{0,20}\d", line):
            return (f"line {number} is only a comment or title: give its discount with -g",)
    return ()
