"""The options of an infinite-horizon run, and the defaults that depend on each other."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from mdpplan.errors import UsageError
from mdpplan.model import Model
from mdpplan.solvers.settling import given_values, signed
from mdpplan.solvers.steps import Start, Watcher
from mdpplan.storage import Array

TOLERANCE = 1e-8
TEXTBOOK_TOLERANCE = 0.01
TEXTBOOK_SWEEPS = 5
USEFUL_ACCURACY = 1e-5  # a bound above this share of the values is no answer, unless a discount explains it


class Settings(NamedTuple):
    tolerance: float | None = None
    stop: Literal["bound", "change"] = "bound"
    iterations: int | None = None
    max_iterations: int | None = None
    initial_values: Sequence[Any] | Array | None = None
    initial_policy: Sequence[int] | Array | None = None
    eval_sweeps: int | None = None
    choices: bool = False
    watch: Watcher | None = None

    @property
    def textbook(self) -> bool:
        """Whether to run plain iterations, and return the last one as it stands."""
        return self.stop == "change" or self.iterations is not None

    def start(self, model: Model) -> Start:
        self._check()
        default = TEXTBOOK_TOLERANCE if self.stop == "change" else TOLERANCE
        return Start(
            signed(model, given_values(model, self.initial_values)),
            None if self.initial_policy is None else model.rows_of(self.initial_policy),
            default if self.tolerance is None else self.tolerance,
            TEXTBOOK_SWEEPS if self.eval_sweeps is None and self.textbook else self.eval_sweeps,
            self.textbook,
        )

    def accepts_limit(self, error: float, size: float, discount: float = 1) -> bool:
        """Whether `error`, the best that doubles can prove of values of this size, counts as converged."""
        share = USEFUL_ACCURACY if discount == 1 else min(USEFUL_ACCURACY + 1e-12 / (1 - discount), 0.01)
        return (self.tolerance is None or self.tolerance >= TOLERANCE) and error < share * size

    def _check(self) -> None:
        if self.stop not in ("bound", "change"):
            raise UsageError(f"the stopping rule must be 'bound' or 'change', got {self.stop!r}")
        if self.tolerance is not None and not 0 <= self.tolerance < math.inf:
            raise UsageError(f"the tolerance must be a number from 0, got {self.tolerance}")
        for name, least in ("iterations", 0), ("max_iterations", 1), ("eval_sweeps", 0):
            count = getattr(self, name)
            if count is not None and not (isinstance(count, int | np.integer) and count >= least):
                raise UsageError(f"{name} must be a whole number from {least}, got {count}")
