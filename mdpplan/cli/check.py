"""The check command."""

from typing import Any

import numpy as np

from mdpplan.api import DEFAULT_DISCOUNT
from mdpplan.cli import options as shared
from mdpplan.cli.batch import Finding, run_batch
from mdpplan.cli.console import Status
from mdpplan.cli.inputs import reading_of
from mdpplan.cli.options import Options, command
from mdpplan.errors import FileError
from mdpplan.formats import format_of, read_source
from mdpplan.formats.source import Source
from mdpplan.model import Model
from mdpplan.names import counted
from mdpplan.output.plans import introduction
from mdpplan.output.report import Report
from mdpplan.output.tables import Table, Words
from mdpplan.solvers.problem import row_notes
from mdpplan.storage import Sparse


@command(shared.FILES, shared.READING, shared.WRITING, shared.OUTPUT_DIR, shared.JOBS)
def check(options: Options) -> int:
    """Say how a file is read, and list all its faults.

    \b
    Example:
      mdpplan check models/*.txt
    """
    return run_batch(_check, options.files, options)


def _check(file: str, options: Options) -> Finding:
    reading, facts = reading_of(options), {"format": "unknown"}
    record: dict[str, Any] = {"file": file}
    try:
        with Source(file) as source:
            facts["format"] = format_of(source, reading)
            model = read_source(source, reading)
    except FileError as error:
        facts["verdict"] = counted(len(error.faults), "fault")
        listed = [(f"line {line}", cause) for _, line, cause in error.faults]
        faults = [{"line": line, "cause": cause} for _, line, cause in error.faults]
        record |= {"format": facts["format"], "error": str(error.faults[0]), "faults": faults}
        return Finding(_report(file, facts, listed, record), (), Status.FAILED, list(map(str, error.faults)))
    facts |= {"model": introduction(file, model)["model"]} | _facts(model)
    record |= {"format": facts["format"], "states": model.states, "actions": model.actions}
    return Finding(_report(file, facts, [], record | {"facts": facts, "faults": []}))


def _report(file: str, facts: dict[str, str], faults: list[tuple[str, str]], record: dict[str, Any]) -> Report:
    sheet = Table("", ["key", "value"], [Words(column) for column in zip(*facts.items(), *faults)])
    return Report({"file": file} | facts, [], record, lambda: sheet)


def _facts(model: Model) -> dict[str, str]:
    rows, discount = model.transitions, DEFAULT_DISCOUNT if model.discount is None else model.discount
    count = np.count_nonzero(rows.data if isinstance(rows, Sparse) else rows.dense())
    by_state = (model.rewards == model.rewards[model.starts[:-1]].repeat(np.diff(model.starts))).all()
    basis = "outcome" if model.outcomes else "state" if by_state else "state and action"
    facts = {
        "states": model.states.sample(),
        "actions": model.actions.sample(),
        "transitions": f"{count:,} in {counted(rows.count, 'row')}, held {type(rows).__name__.lower()}",
        "rewards": f"by {basis}; expected values from {model.rewards.min():.10g} to {model.rewards.max():.10g}",
        "discount": "none given" if model.discount is None else str(model.discount),
    }
    facts |= {} if model.start is None else {"start": model.states[model.start]}
    notes = [*model.notes, *(f"at discount {discount}, {note}" for note in row_notes(model, discount))]
    return facts | ({"notes": "; ".join(notes)} if notes else {}) | {"verdict": "no faults"}
