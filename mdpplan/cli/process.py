"""Setting up a process that ends with its job: the command's own, or a worker."""

import signal
import sys

from mdpplan.storage import compiled


def prepare_process() -> None:
    compiled.threshold = compiled.ONE_JOB
    sys.set_int_max_str_digits(0)  # exact answers can be long


class Terminated(BaseException):
    """SIGTERM, as an exception, so that unfinished files are removed on the way out."""


def leave_on_termination() -> None:
    def leave(number: int, frame: object) -> None:
        raise Terminated

    signal.signal(signal.SIGTERM, leave)
