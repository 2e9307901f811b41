"""A watcher that makes the lecture-slide table of a run."""

from typing import NamedTuple

import numpy as np

from mdpplan import limits
from mdpplan.model import Model
from mdpplan.output.choices import best_actions
from mdpplan.output.report import Report
from mdpplan.output.tables import Column, Table, Words
from mdpplan.solvers.bellman import action_values, tied_rows
from mdpplan.solvers.bounds import backup_noise
from mdpplan.solvers.problem import Problem, magnitude
from mdpplan.solvers.settling import signed
from mdpplan.solvers.steps import Step
from mdpplan.storage import Array


class Row(NamedTuple):
    values: Array
    best_actions: list[list[str]]  # in this iteration's backup
    change: float
    evaluated: list[str] | None = None  # the policy that a linear solve has just evaluated

    def actions_at(self, place: int) -> str:
        """Policy iteration's row also names the action that it evaluated, where that is about to change."""
        best = "/".join(self.best_actions[place]) or "-"
        if self.evaluated and self.evaluated[place] not in self.best_actions[place]:
            return f"{self.evaluated[place]}→{best}"
        return best


class Trace:
    def __init__(self, model: Model, states: list[int], least_steps: int, initial_values: Array) -> None:
        limits.SHOWN_STEPS.check(least_steps * len(states))
        self.model, self.states = model, states
        self.rows = [Row(initial_values[states], [[] for _ in states], np.nan)]

    def __call__(self, number: int, problem: Problem, step: Step) -> None:
        limits.SHOWN_STEPS.check(number * len(self.states))
        model, size, evaluated = self.model, magnitude(step.basis), None
        tied = tied_rows(problem, step.basis, action_values(problem, step.basis))
        best = [best_actions(model, tied, state) for state in self.states]
        change = step.change if step.change > backup_noise(problem, size, size) else 0.0
        if step.evaluated is not None and step.sweeps is None:
            evaluated = list(map(model.action_name, model.row_actions[step.evaluated[self.states]]))
        self.rows.append(Row(signed(model, step.values[self.states]), best, change, evaluated))

    def added_to(self, report: Report) -> Report:
        header, values = ["iteration"], np.array([row.values for row in self.rows])
        columns: list[Column] = [np.arange(len(self.rows))]
        for place, state in enumerate(self.states):
            header += [f"V({self.model.states[state]})", f"a({self.model.states[state]})"]
            columns += [values[:, place], Words([row.actions_at(place) for row in self.rows])]
        changes = Words(["-", *(f"{row.change:.3g}" for row in self.rows[1:])], right=True)
        table = Table("trace", [*header, "change"], [*columns, changes])
        rows = [
            {"iteration": number} | {key: item for key, item in row._asdict().items() if item is not None}
            for number, row in enumerate(self.rows)
        ]
        record = report.record | {"trace": rows}
        return report._replace(tables=[table, *report.tables], record=record, sheet=lambda: table)
