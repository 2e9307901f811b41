"""The grade command."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from click import Argument, Choice

from mdpplan import api
from mdpplan.cli import options as shared
from mdpplan.cli.batch import Finding, run_batch
from mdpplan.cli.console import Status
from mdpplan.cli.inputs import discount_note, reading_of
from mdpplan.cli.options import Options, Quantity, command, flag, setting
from mdpplan.errors import MdpError
from mdpplan.formats import Reading, read_source
from mdpplan.formats.source import Source
from mdpplan.grading.marks import Grader, Mark, submissions
from mdpplan.model import Model
from mdpplan.output.plans import introduction
from mdpplan.output.report import Report
from mdpplan.output.tables import Table, Words
from mdpplan.rounding import NOISE
from mdpplan.solvers.problem import chosen_discount

PARTS = {"values": ("values",), "policy": ("policy",), "both": ("values", "policy")}
HEADER = ["submission", "verdict", "contents", "policy_loss", "slip", "first_wrong", "conventions"]


@command(
    shared.FILE, Argument(["answers"], nargs=-1, required=True, type=shared.PATH, metavar="ANSWER..."),
    shared.HORIZON, shared.DISCOUNT,
    setting("--tolerance", type=Quantity(0), default=1e-4, help="For values, unless their printed digits are coarser."),
    setting("--require", type=Choice(list(PARTS)), help="What a submission must hold. Default: whatever it does."),
    flag("--no-header", help="With --format csv, leave out the header, to append to a gradebook."),
    shared.READING, shared.WRITING,
)  # fmt: skip
def grade(options: Options) -> int:
    """Mark other programs' values and policies, and name their mistakes.

    An answer holds values, a policy or both, in one file or as NAME.values.txt and NAME.policy.txt. Exits 3 if any is
    wrong or cannot be read.

    \b
    Example:
      mdpplan grade robot.txt submissions/* -H 10
    """
    return run_batch(_grade, [options.file], options, also_read=options.answers)


def _grade(file: str, options: Options) -> Finding:
    readings = _readings(file, reading_of(options))
    model, horizon = readings[""], options.horizon
    discount = chosen_discount(model, options.discount, 1.0 if horizon else api.DEFAULT_DISCOUNT)
    grader = Grader(readings, discount, horizon, options.tolerance, PARTS.get(options.require, ()))
    marks = [grader.mark(name, files) for name, files in submissions(options.answers).items()]
    right = sum(mark.verdict == "right" for mark in marks)

    heading = introduction(file, model) | {"discount": f"{discount:g}"} | ({"horizon": str(horizon)} if horizon else {})
    lines = Table("", ["submission", "verdict", "remarks"], [Words(column) for column in zip(*map(_line, marks))])
    cells = zip(*([file, *(_cell(getattr(mark, key)) for key in HEADER)] for mark in marks))
    sheet = Table("", [] if options.no_header else ["model", *HEADER], [Words(column) for column in cells])
    record = {"file": file, "method": "grade", "discount": discount, "horizon": horizon}
    record["marks"] = [mark._asdict() for mark in marks]
    report = Report(heading | {"right": f"{right} of {len(marks)}"}, [lines], record, lambda: sheet)
    return Finding(
        report, model.notes + discount_note(options, model), Status.FELL_SHORT if right < len(marks) else Status.DONE
    )


def _readings(file: str, reading: Reading) -> dict[str, Model]:
    """The model as we read it, and as a student may fairly have."""
    with Source(file) as source:
        model = read_source(source, reading)
        readings = {"": model}
        if reading.zero_rows == "auto" and len(model.rewards) < len(model.states) * len(model.actions):
            with suppress(MdpError):
                other = read_source(source, reading._replace(zero_rows="stop"))
                readings |= {"zero rows pay and stop": other} if len(other.rewards) > len(model.rewards) else {}
    if reading.rows == "auto" and model.sums.drift > NOISE:
        for name, each in list(readings.items()):
            prefix = f"{name}; " if name else ""
            readings[prefix + "rounded rows as written"] = replace(each, rule="as-written")
            readings[prefix + "rounded rows rescaled"] = replace(each, rule="rescale")
    return readings


def _line(mark: Mark) -> tuple[str, str, str]:
    loss = "" if mark.policy_loss is None else f"the policy loses {_cell(mark.policy_loss)}"
    remarks = mark.contents if mark.verdict == "right" else mark.slip, mark.first_wrong, loss, *mark.conventions
    return mark.submission, mark.verdict, "; ".join(filter(None, remarks))


def _cell(item: str | tuple[str, ...] | float | None) -> str:
    if isinstance(item, float):
        return f"{np.round(item, 9):.3g}"
    return "; ".join(item) if isinstance(item, tuple) else item or ""
