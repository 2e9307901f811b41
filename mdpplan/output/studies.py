"""Reports on comparing methods, learning and simulating."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from mdpplan.model import END, Model
from mdpplan.names import abridged, counted
from mdpplan.output.maps import learned_policy_lines
from mdpplan.output.plans import introduction, stopping_rule
from mdpplan.output.report import Report
from mdpplan.output.tables import Column, Table, Words, aligned, named, printable
from mdpplan.results import Solution

if TYPE_CHECKING:
    from mdpplan.learning.experiment import Experiment, Learner
    from mdpplan.learning.simulation import Returns, Walk
    from mdpplan.solvers.comparison import Entry


def comparison_report(file: str, model: Model, optimum: Solution, entries: "list[Entry]") -> Report:
    assert optimum.choices
    rows = [
        {
            "method": label,
            "iterations": solution.iterations,
            "backups": solution.iterations + course.sweeps,
            "solves": course.solves,
            "true_error": error,
            "optimal": bool(optimum.choices.tied[model.rows_of(solution.policy)].all()),
            "converged": solution.converged,
            "policy": [action if action >= 0 else None for action in solution.policy.tolist()],
        }
        for label, solution, course, error in entries
    ]
    columns: list[Column] = [
        Words([entry.label + " (not converged)" * entry.solution.fell_short for entry in entries]),
        *(np.array([row[key] for row in rows]) for key in ("iterations", "backups", "solves")),
        Words([f"{entry.true_error:.3g}" for entry in entries], right=True),
        Words(["yes" if row["optimal"] else "no" for row in rows]),
        Words([abridged([model.action_name(action) for action in each.solution.policy], 20) for each in entries]),
    ]
    heading = introduction(file, model) | {
        "discount": str(optimum.discount),
        "stopping rule": stopping_rule(entries[0].solution),
        "layout": "a row per method; backups counts every pass over the states, evaluation sweeps included",
    }
    table = Table("", ["method", "iterations", "backups", "solves", "true_error", "optimal", "policy"], columns)
    record = {"file": file, "method": "compare", "discount": float(optimum.discount)}
    return Report.of_table(heading, table, record | {"states": model.states, "actions": model.actions, "runs": rows})


def learning_report(file: str, model: Model, experiment: "Experiment") -> Report:
    course, learners = experiment.course, experiment.learners
    heading = introduction(file, model) | {
        "method": f"SARSA and Q-learning, {counted(course.episodes, 'episode')} from {model.states[experiment.start]}",
        "discount": str(course.discount),
        "runs": f"{course.runs}, from seed {course.seed}",
        "layout": "a row per learner: its mean reward per episode, and its final policy's exact value from the start",
    }
    rows = [
        {"learner": each.name, "mean_reward": each.rewards.mean(), "late_reward": each.late_reward}
        | {"value": each.value, "optimum": experiment.best_value, "loss": abs(experiment.best_value - each.value)}
        for each in learners
    ]
    header = list(rows[0])
    columns: list[Column] = [
        Words([each.name for each in learners]),
        *(np.array([row[key] for row in rows]) for key in header[1:]),
    ]
    record = {"file": file, "method": "learn", "discount": course.discount, "learners": rows}
    return Report.of_table(heading, Table("", header, columns), record)


def reward_lines(experiment: "Experiment", digits: int) -> Iterator[str]:
    curves = [learner.rewards for learner in experiment.learners]
    if all((curve == curve.round()).all() and abs(curve).max() < 1e15 for curve in curves):
        curves = [curve.astype(int) for curve in curves]
    header = ["episode", *(learner.name for learner in experiment.learners)]
    return aligned(Table("", header, [np.arange(1, len(curves[0]) + 1), *curves]), digits)


def policy_lines(model: Model, learner: "Learner") -> Iterator[str]:
    for episode, policy in learner.snapshots.items():
        yield f"Episode: {episode}\n" + "".join(printable(line) + "\n" for line in learned_policy_lines(model, policy))


def returns_report(file: str, model: Model, returns: "Returns", setting: dict[str, str], exact: float) -> Report:
    row = {"mean": returns.mean, "low": returns.mean - returns.margin, "high": returns.mean + returns.margin}
    row |= {"deviation": returns.deviation, "mean_steps": returns.mean_steps, "exact": exact}
    layout = "the mean return, its 95% confidence interval, and the policy's exact value"
    heading = introduction(file, model) | setting | {"episodes": str(returns.episodes), "layout": layout}
    table = Table("", list(row), [np.array([number], float) for number in row.values()])
    return Report.of_table(heading, table, {"file": file, "method": "simulate", "episodes": returns.episodes} | row)


def walk_report(file: str, model: Model, walk: "Walk", setting: dict[str, str]) -> Report:
    arrivals = Words(["end" if state == END else model.states[state] for state in walk.next_states.tolist()])
    steps = np.arange(1, len(walk.states) + 1)
    columns = [steps, named(model.states, walk.states), named(model.actions, walk.actions), arrivals]
    header = ["step", "state", "action", "next_state", "reward", "return"]
    table = Table("", header, [*columns, walk.rewards, walk.returns])
    record = {"file": file, "method": "simulate", "states": model.states, "actions": model.actions}
    return Report.of_table(introduction(file, model) | setting, table, record | {"path": walk._asdict()})
