"""One line of progress on a terminal, once a job has taken a while."""

import sys
import time
from math import log

from mdpplan.cli.request import Options
from mdpplan.output.tables import printable
from mdpplan.solvers.problem import Problem
from mdpplan.solvers.settings import TOLERANCE
from mdpplan.solvers.steps import Step, Watcher

PATIENCE = 1.0  # seconds
WIDTH = 24  # characters


class Bar:
    allowed = True  # but not in a worker, which shares the terminal with others
    showing = False

    def __init__(self, label: str, quiet: bool) -> None:
        self.label = printable(label)[-30:]
        self.wanted = Bar.allowed and not quiet and sys.stderr.isatty()
        self.due = time.monotonic() + PATIENCE

    def is_due(self) -> bool:
        return self.wanted and time.monotonic() >= self.due

    def show(self, share: float, detail: str = "") -> None:
        if self.is_due():
            self.due, Bar.showing = time.monotonic() + 0.1, True
            filled = round(WIDTH * min(max(share, 0), 1))
            line = f"{self.label} [{'#' * filled:.<{WIDTH}}] {detail}"
            print(f"\r{line[:79]}\x1b[K", end="", file=sys.stderr, flush=True)

    @classmethod
    def clear(cls) -> None:
        if cls.showing:
            cls.showing = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def progress_of(file: str, options: Options) -> Watcher | None:
    """A watcher that shows how far along a run is."""
    bar, steps, first_change = Bar(file, options.quiet), options.horizon or options.iterations, 0.0

    def watch(number: int, problem: Problem, step: Step) -> None:
        nonlocal first_change
        if steps:
            bar.show(number / steps, f"step {number:,}")
        elif number == 1:
            first_change = step.change
        elif bar.is_due():
            # Changes shrink geometrically, so their logarithm tells how far they have come.
            goal = max(options.tolerance or TOLERANCE, 1e-16) * max(1 - float(problem.discount), 1e-4)
            share = log(first_change / max(step.change, goal)) / log(first_change / goal) if first_change > goal else 0
            bar.show(share, f"iteration {number:,}, change {step.change:.1e}")

    return watch if bar.wanted else None
