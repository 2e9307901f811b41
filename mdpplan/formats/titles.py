"""A discount in the comments or the title above a file's data."""

import re

from mdpplan.errors import MdpError
from mdpplan.formats.numbers import discount
from mdpplan.formats.source import Source
from mdpplan.model import Number

STATED = r"(?i)\W*#\s*(?:discount(?: factor)?|gamma)\s*[:=]\s*(\d*[.,/]?\d+%?)[\s,;\"]*"
MENTIONED = r"(?i)(disco|gamma|\u03b3)\D{0,20}\d"


def discount_above(source: Source, header_line: int, exact: bool) -> tuple["Number | None", tuple[str, ...]]:
    """The discount of a line such as `# discount: 0.5`. Failing that, a note if some line seems to mention one."""
    above = list(enumerate(source.head.split("\n", header_line - 1)[:-1], 1))
    found = None
    for number, line in above:
        if stated := re.fullmatch(STATED, line):
            try:
                earlier, found = found, discount(stated[1], exact)
            except MdpError as error:
                source.fail(number, f"discount: {error}")
            if earlier not in (None, found):
                source.fail(number, "the discount differs from the one above")
    mentions = [number for number, line in above if found is None and re.search(MENTIONED, line)]
    advice = "give its discount with -g, or as a line `# discount: 0.5`"
    return found, tuple(f"line {number} is only a comment or title: {advice}" for number in mentions[:1])
