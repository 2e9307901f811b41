"""Everything that mdpplan raises on purpose. Each message is one line that a user can act on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple


class MdpError(ValueError):
    """Bad input, or a question with no answer."""


class UsageError(MdpError):
    """Options that make no sense, whatever the model."""


class NoFiniteAnswer(MdpError):
    """Some state's value is unbounded or undefined."""


class Unproven(MdpError):
    """The optimum is needed, and could not be proven."""


class Fault(NamedTuple):
    """One thing wrong with a file. Line 0 stands for the file as a whole."""

    file: str
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}" if self.line else f"{self.file}: {self.cause}"


class FileError(MdpError):
    """A file that cannot be used, with all the faults found in it."""

    def __init__(self, faults: Sequence[Fault]) -> None:
        super().__init__(faults)
        self.faults = faults

    def __str__(self) -> str:
        more = len(self.faults) - 1
        return f"{self.faults[0]}" + (f" (and {more} more: `mdpplan check` lists them)" if more else "")


def flag(option: str) -> str:
    """A keyword option as it is typed on the command line."""
    return "--set" if option == "parameters" else "--" + option.replace("_", "-")


@contextmanager
def blaming(option: str) -> Iterator[None]:
    """Errors in the block name the option that they are about, unless they name a file."""
    try:
        yield
    except FileError:
        raise
    except MdpError as error:
        raise MdpError(f"{flag(option)}: {error}") from None
