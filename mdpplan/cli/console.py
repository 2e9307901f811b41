"""Standard error and the exit status: notes, errors and progress."""

import signal
import sys
import time
from enum import IntEnum
from math import log
from typing import Any

from mdpplan.errors import FileError, MdpError, UsageError
from mdpplan.output.tables import printable

PATIENCE = 1.0  # seconds before progress is shown
BAR = 24  # characters


class Status(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    FELL_SHORT = 3
    INTERRUPTED = 130

    def worse(self, other: "Status") -> "Status":
        return Status.FAILED if Status.FAILED in (self, other) else max(self, other)


def say(message: str) -> None:
    Progress.clear()
    print(printable(message), file=sys.stderr)


def describe(error: BaseException, file: str = "") -> str:
    """An error as one line that starts with the file it is about."""
    if isinstance(error, FileError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'standard output'}: {error.strerror or error}"
    cause = str(error) if isinstance(error, MdpError) else f"a fault in mdpplan, please report it: {error!r}"
    cause = "not enough memory" if isinstance(error, MemoryError) else cause
    return f"{file}: {cause}" if file and not isinstance(error, UsageError) else f"Error: {cause}"


class Terminated(BaseException):
    """SIGTERM, as an exception, so that unfinished files are removed on the way out."""


def leave_on_termination() -> None:
    def leave(number: int, frame: object) -> None:
        raise Terminated

    signal.signal(signal.SIGTERM, leave)


class Progress:
    """One line on a terminal, once a job has taken a while. It is also a watcher of runs."""

    showing = False

    def __init__(self, label: str, horizon: int | None = None, tolerance: float = 1e-8) -> None:
        self.label, self.horizon, self.tolerance = printable(label)[-30:], horizon, max(tolerance, 1e-16)
        self.due = time.monotonic() + PATIENCE
        self.first_change = 0.0

    @classmethod
    def wanted(cls, quiet: bool, label: str, horizon: int | None = None, tolerance: float = 1e-8) -> "Progress | None":
        return cls(label, horizon, tolerance) if not quiet and sys.stderr.isatty() else None

    def __call__(self, number: int, problem: Any, step: Any) -> None:
        if self.horizon:
            self.show(number / self.horizon, f"step {number:,}")
        elif number == 1:
            self.first_change = step.change
        elif time.monotonic() >= self.due:
            # Changes shrink geometrically, so their logarithm tells how far along the run is.
            goal = self.tolerance * max(1 - float(problem.discount), 1e-4)
            share = (
                log(self.first_change / max(step.change, goal)) / log(self.first_change / goal)
                if self.first_change > goal
                else 0
            )
            self.show(share, f"iteration {number:,}, change {step.change:.1e}")

    def show(self, share: float, detail: str = "") -> None:
        if (now := time.monotonic()) >= self.due:
            self.due, Progress.showing = now + 0.1, True
            filled = round(BAR * min(max(share, 0), 1))
            line = f"{self.label} [{'#' * filled:.<{BAR}}] {detail}"
            print(f"\r{line[:79]}\x1b[K", end="", file=sys.stderr, flush=True)

    @classmethod
    def clear(cls) -> None:
        if cls.showing:
            cls.showing = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
