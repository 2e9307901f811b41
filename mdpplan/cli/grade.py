"""The grade command."""

from collections.abc import Sequence
from functools import partial

from click import Argument, Choice

from mdpplan.cli import options as shared
from mdpplan.cli.batch import run_batch
from mdpplan.cli.command import command
from mdpplan.cli.console import Status
from mdpplan.cli.inputs import notes_on
from mdpplan.cli.jobs import Finding
from mdpplan.cli.parameters import Quantity, flag, setting
from mdpplan.cli.request import Options
from mdpplan.grading.gradebook import gradebook
from mdpplan.grading.marks import Grader, submissions
from mdpplan.grading.readings import fair_readings
from mdpplan.solvers.settling import chosen_discount

PARTS = {"values": ("values",), "policy": ("policy",), "both": ("values", "policy")}


@command(
    shared.FILE, Argument(["answers"], nargs=-1, required=True, type=shared.PATH, metavar="ANSWER..."),
    shared.HORIZON, shared.DISCOUNT,
    setting("--tolerance", type=Quantity(0), default=1e-4, help="For values, unless their printed digits are coarser."),
    setting("--require", type=Choice(list(PARTS)), help="What a submission must hold. Default: whatever it does."),
    flag("--no-header", help="With --format csv, leave out the header, to append to a gradebook."),
    shared.READING, shared.WRITING,
)  # fmt: skip
def grade(options: Options, file: str, answers: list[str], require: str | None, no_header: bool) -> int:
    """Mark other programs' values and policies, and name their mistakes.

    An answer holds values, a policy or both, in one file or as NAME.values.txt and NAME.policy.txt. Exits 3 if any is
    wrong or cannot be read.

    \b
    For example:
      mdpplan grade robot.txt submissions/* -H 10
    """
    task = partial(_grade, answers, PARTS.get(require or "", ()), not no_header)
    return run_batch(task, [file], options, also_read=answers)


def _grade(answers: list[str], required: Sequence[str], header: bool, file: str, options: Options) -> Finding:
    assert options.tolerance is not None
    readings = fair_readings(file, options.reading)
    model = readings[""]
    discount = chosen_discount(model, options.discount, options.horizon)
    grader = Grader(readings, discount, options.horizon, options.tolerance, required)
    marks = [grader.mark(name, files) for name, files in submissions(answers).items()]
    status = Status.DONE if all(mark.verdict == "right" for mark in marks) else Status.FELL_SHORT
    return Finding(gradebook(file, grader.key, marks, header), notes_on(model, options), status)
