"""Watchers that show a run's working: the lecture-slide table, and each backup's arithmetic."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mdpplan import limits
from mdpplan.model import END, NO_ACTION, Model
from mdpplan.names import counted
from mdpplan.outcomes import outcomes_of
from mdpplan.output.report import Report
from mdpplan.output.tables import Column, Table, Words, decimal
from mdpplan.rounding import NOISE
from mdpplan.solvers.bellman import action_values, tied_rows
from mdpplan.solvers.bounds import backup_noise
from mdpplan.solvers.problem import Problem, magnitude, signed
from mdpplan.solvers.steps import Step
from mdpplan.storage import Array

Line = tuple[str, str, str]  # a quantity, its arithmetic, and the result


def _best_actions(model: Model, tied: Array, state: int) -> list[str]:
    span = slice(*model.starts[state : state + 2])
    return [model.action_name(action) for action in model.row_actions[span][tied[span]].tolist()]


class Trace:
    """A row per iteration: each state's value, and the actions that are best in that iteration's backup."""

    def __init__(self, model: Model, states: list[int], initial_values: Array) -> None:
        self.model, self.states = model, states
        self.values = [initial_values[states]]
        self.best: list[list[list[str]]] = [[[] for _ in states]]
        self.evaluated: list[list[str] | None] = [None]
        self.changes: list[float] = [np.nan]

    def __call__(self, number: int, problem: Problem, step: Step) -> None:
        limits.SHOWN_STEPS.check(number * len(self.states))
        tied = tied_rows(problem, step.basis, action_values(problem, step.basis))
        self.values.append(signed(self.model, step.values[self.states]))
        self.best.append([_best_actions(self.model, tied, state) for state in self.states])
        solved_for = step.evaluated[self.states] if step.evaluated is not None and step.sweeps is None else None
        self.evaluated.append(
            None if solved_for is None else list(map(self.model.action_name, self.model.row_actions[solved_for]))
        )
        size = magnitude(step.basis)
        self.changes.append(step.change if step.change > backup_noise(problem, size, size) else 0.0)

    def added_to(self, report: Report) -> Report:
        header: list[str] = ["iteration"]
        columns: list[Column] = [np.arange(len(self.values))]
        for place, (state, values) in enumerate(zip(self.states, np.array(self.values).T)):
            header += [f"V({self.model.states[state]})", f"a({self.model.states[state]})"]
            actions = [
                _shown(best[place], taken[place] if taken else None) for best, taken in zip(self.best, self.evaluated)
            ]
            columns += [values, Words(actions)]
        changes = Words(["-", *(f"{change:.3g}" for change in self.changes[1:])], right=True)
        table = Table("trace", [*header, "change"], [*columns, changes])
        rows = [
            {"iteration": number, "values": values, "best_actions": best, "change": change}
            | ({"evaluated": taken} if taken else {})
            for number, (values, best, taken, change) in enumerate(
                zip(self.values, self.best, self.evaluated, self.changes)
            )
        ]
        return report._replace(
            tables=[table, *report.tables], record=report.record | {"trace": rows}, sheet=lambda: table
        )


def _shown(best: list[str], evaluated: str | None) -> str:
    """Policy iteration's row also names the action that it evaluated, where that is about to change."""
    return (f"{evaluated}→" if evaluated and evaluated not in best else "") + ("/".join(best) or "-")


class Explanation:
    """Each iteration written out as a student would."""

    def __init__(self, model: Model, states: list[int], digits: int, finite: bool = False) -> None:
        self.model, self.states, self.digits, self.finite = model, states, digits, finite
        self.outcomes = outcomes_of(model)
        self.sections: list[tuple[str, list[Line]]] = []
        self.terms = 0

    def __call__(self, number: int, problem: Problem, step: Step) -> None:
        title = f"{number} to go" if self.finite else f"iteration {number}"
        basis = signed(self.model, step.basis)
        if step.evaluated is not None and step.sweeps != 0:
            how = (
                "solving these equations"
                if step.sweeps is None
                else f"{counted(step.sweeps, 'sweep')} of these updates"
            )
            lines = [self._equation(problem, state, step.evaluated[state], basis) for state in self.states]
            self.sections.append((f"{title}: evaluate the policy by {how}", lines))
            title += ": improve it"
        q_values = action_values(problem, step.basis)
        tied, q_values = tied_rows(problem, step.basis, q_values), signed(self.model, q_values)
        lines = [line for state in self.states for line in self._backup(problem, state, basis, q_values, tied)]
        self.sections.append((title, lines))

    def added_to(self, report: Report) -> Report:
        tables = [Table(title, [], [Words(column) for column in zip(*lines)]) for title, lines in self.sections]
        flat = [
            (title, *(part.removeprefix("= ") for part in line)) for title, lines in self.sections for line in lines
        ]
        header = ["step", "quantity", "arithmetic", "result"]
        sheet = Table("", header, [Words(column) for column in zip(*flat)] or [Words([])] * 4)
        record = report.record | {"explanation": [dict(zip(header, line)) for line in flat]}
        return report._replace(tables=tables + report.tables, record=record, sheet=lambda: sheet)

    def _backup(self, problem: Problem, state: int, basis: Array, q_values: Array, tied: Array) -> Iterator[Line]:
        name, rows = self.model.states[state], range(*self.model.starts[state : state + 2])
        if self.model.row_actions[rows[0]] == NO_ACTION:
            yield f"V({name})", "= 0, as it is terminal", "= 0"
            return
        for row in rows:
            arithmetic = self._sum(problem, row, lambda after: self._factor(basis[after]))
            yield (
                f"Q({name}, {self.model.actions[self.model.row_actions[row]]})",
                arithmetic,
                self._equals(q_values[row]),
            )
        choose, own = (min if self.model.minimize else max), q_values[rows.start : rows.stop]
        listed = ", ".join(decimal(q_value, self.digits) for q_value in own)
        best = "/".join(_best_actions(self.model, tied, state))
        yield f"V({name})", f"= {choose.__name__}({listed})", f"{self._equals(choose(own))}, by {best}"

    def _equation(self, problem: Problem, state: int, row: int, values: Array) -> Line:
        action = self.model.action_name(self.model.row_actions[row])
        quantity = f"V({self.model.states[state]})" + (f", by {action}" if action != "-" else "")
        return (
            quantity,
            self._sum(problem, row, lambda after: f"V({self.model.states[after]})"),
            self._equals(values[state]),
        )

    def _sum(self, problem: Problem, row: int, value_of: Callable[[int], str]) -> str:
        span = slice(*self.outcomes.starts[row : row + 2])
        next_states, chances, rewards = (column[span] for column in self.outcomes[1:])
        self.terms += len(chances)
        limits.SHOWN_STEPS.check(self.terms)
        if problem.transitions is not self.model.transitions:
            chances = chances / chances.sum()
        # A reward that belongs to the action is paid in full, even if its rounded row sums to 0.9999.
        apart = self.model.outcomes is None and abs(chances.sum() - 1) > NOISE
        terms = [decimal(rewards[0], self.digits)] if apart else []
        for after, chance, reward in zip(next_states, chances, rewards):
            future = f"{decimal(problem.discount, 15)} × {value_of(after) if after != END else 0}"
            worth = future if apart else f"({decimal(reward, self.digits)} + {future})"
            terms += [f"{decimal(chance, max(self.digits, 6))} × {worth}"] if chance else []
        return "= " + " + ".join(terms)

    def _factor(self, number: Any) -> str:
        text = decimal(number, self.digits)
        return f"({text})" if text.startswith("-") else text

    def _equals(self, number: Any) -> str:
        return f"= {decimal(number, self.digits)}"
