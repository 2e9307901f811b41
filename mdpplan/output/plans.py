"""Reports on what the solvers return."""

from itertools import pairwise
from typing import Any

import numpy as np

from mdpplan.model import Model
from mdpplan.names import counted
from mdpplan.output.report import Indexes, Report, bound
from mdpplan.output.tables import Column, Table, Words, named
from mdpplan.results import AverageSolution, Evaluation, Solution
from mdpplan.storage import Array
from mdpplan.storage.segments import owners_of

METHODS = {
    "finite": "finite horizon, by backward induction",
    "vi": "value iteration",
    "pi": "policy iteration",
    "mpi": "modified policy iteration",
    "lp": "linear programming",
    "solve": "chosen for this model",
    "evaluate": "evaluation of a given policy",
}


def introduction(file: str, model: Model) -> dict[str, str]:
    size = f"{counted(len(model.states), 'state')}, {counted(len(model.actions), 'action')}"
    return {"file": file, "model": size + ("; the numbers are costs" if model.minimize else "")}


def solution_report(
    file: str, model: Model, solution: Solution, digits: int, ties: bool = False, q_values: bool = False
) -> Report:
    shown, extras = named(model.actions, solution.policy), []
    record = _record(file, model, solution.method, solution, values=solution.values)
    if ties and solution.choices:
        record["ties"], shown = tied_actions(model, solution.choices.tied)
    if q_values and solution.choices:
        record["q_values"] = _by_state_and_action(model, solution.choices.q_values)
        extras = [_q_table(model, solution)]
    report = _report(model, _heading(file, model, solution), record, {"value": solution.values}, shown, digits)
    return report._replace(tables=report.tables + extras, sheet=(lambda: extras[0]) if extras else report.sheet)


def evaluation_report(file: str, model: Model, evaluation: Evaluation, digits: int, uniform: bool) -> Report:
    own, optimum = evaluation.own, evaluation.optimum
    amounts, heading = {"value": own.values}, _heading(file, model, own)
    record = _record(file, model, "evaluate", own, values=own.values)
    shown = Words(["any"], own.policy * 0) if uniform else named(model.actions, own.policy)
    losses = []
    if optimum and evaluation.loss is not None:
        record |= {"loss": evaluation.loss, "optimal_values": optimum.values, "optimal_policy": Indexes(optimum.policy)}
        amounts |= {"optimum": optimum.values, "loss": evaluation.loss}
        last = (Ellipsis, -1) if own.values.ndim == 2 else Ellipsis
        losing = np.flatnonzero(evaluation.loss[last] > 0)
        heading["loses in"] = f"{len(losing):,} of {counted(len(model.states), 'state')}"
        amounts_lost = [each[last][losing] for each in (own.values, optimum.values, evaluation.loss)]
        columns = [named(model.states, losing), *amounts_lost, named(model.actions, optimum.policy[last][losing])]
        losses = [Table("losses", ["state", "value", "optimum", "loss", "best action"], columns)] * bool(len(losing))
    else:
        record["policy_loss_bound"] = None
        del heading["policy loss bound"]
    report = _report(model, heading, record, {"value": own.values}, shown, digits)
    return report._replace(tables=report.tables + losses, sheet=lambda: _sheet(model, amounts, shown))


def average_report(file: str, model: Model, solution: AverageSolution, digits: int) -> Report:
    heading = introduction(file, model) | {
        "method": "average reward, by multichain policy iteration",
        "layout": "a row per state: reward per step in the long run (gain), and the total beyond that (bias)",
        "stopping rule": "the policy stands" if solution.converged else "NOT CONVERGED",
        "iterations": str(solution.iterations),
        "error bound": f"{bound(solution.error_bound)}, on the gain",
        "policy loss bound": bound(solution.policy_loss_bound),
    }
    amounts = {"gain": solution.gain, "bias": solution.bias}
    record = _record(file, model, "average", solution, **amounts)
    return _report(model, heading, record, amounts, named(model.actions, solution.policy), digits)


def tied_actions(model: Model, tied: Array) -> tuple[list[Any], Words]:
    """Each state's best actions (for each number of steps to go), as lists of positions and as a column."""
    actions, cuts = model.row_actions.tolist(), model.starts.tolist()
    columns = tied.reshape(len(actions), -1).T.tolist()
    groups = [
        tuple(action for action, best in zip(actions[first:last], column[first:last]) if best and action >= 0)
        for first, last in pairwise(cuts)
        for column in columns
    ]
    places = {group: place for place, group in enumerate(dict.fromkeys(groups))}
    picks = np.array([places[group] for group in groups]).reshape(len(cuts) - 1, *tied.shape[1:])
    labels = ["/".join(map(model.action_name, group)) or "-" for group in places]
    nested = (
        groups if tied.ndim == 1 else [groups[at : at + len(columns)] for at in range(0, len(groups), len(columns))]
    )
    return nested, Words(labels, picks, not model.actions.named)


def _heading(file: str, model: Model, solution: Solution) -> dict[str, str]:
    finite = solution.values.ndim == 2
    heading = introduction(file, model) | {
        "method": METHODS[solution.method] + (f" ({solution.route})" if solution.route else ""),
        "discount": str(solution.discount).removesuffix(".0"),
        "layout": ("maps" if model.grid else "a row per state") + ("; column i is for i steps to go" * finite),
    }
    if finite:
        heading["layout"] = "a map for each number of steps to go" if model.grid else heading["layout"]
        heading["horizon"] = str(solution.iterations)
    else:
        heading |= {"stopping rule": stopping_rule(solution), "iterations": str(solution.iterations)}
    return heading | {
        "error bound": bound(solution.error_bound),
        "policy loss bound": bound(solution.policy_loss_bound),
    }


def stopping_rule(solution: Solution) -> str:
    rule = {
        "bound": f"every value proven within {solution.tolerance:g}" if solution.error_bound else "exact",
        "change": "the policy stands" if solution.method in ("pi", "lp", "solve")
        else f"largest change at most {solution.tolerance:g}",
        "iterations": "a fixed number of iterations",
        "precision": f"floating point cannot prove {solution.tolerance:g} here; stopped at its limit",
        "cap": "stopped at the cap",
    }  # fmt: skip
    return "NOT CONVERGED: " * solution.fell_short + rule[solution.stopped_by]


def _record(
    file: str, model: Model, method: str, result: Solution | AverageSolution, **amounts: Array
) -> dict[str, Any]:
    record: dict[str, Any] = {"file": file, "method": method}
    if isinstance(result, Solution):
        record["discount"] = float(result.discount)
        record |= {"horizon": result.iterations} if result.values.ndim == 2 else {}
        record |= {"route": result.route} if result.route else {}
    record |= {"states": model.states, "actions": model.actions, **amounts, "policy": Indexes(result.policy)}
    return record | {
        key: getattr(result, key) for key in ("iterations", "converged", "error_bound", "policy_loss_bound")
    }


def _report(
    model: Model, heading: dict[str, str], record: dict[str, Any], amounts: dict[str, Array], shown: Any, digits: int
) -> Report:
    """`amounts` are the numbers to give for each state, and `shown` its action."""
    first, states = next(iter(amounts.values())), named(model.states)
    if model.grid:
        tables = _maps(model, amounts, shown, digits)
    elif first.ndim == 2:
        header = ["state", *map(str, range(1, first.shape[1] + 1))]
        tables = [Table("values", header, [states, first]), Table("policy", header, [states, shown])]
    else:
        tables = [Table("", ["state", *amounts, "action"], [states, *amounts.values(), shown])]

    def bare(part: str) -> Table:
        return Table("", [], [first if part == "values" else action_numbers(model)[record["policy"].positions]])

    return Report(heading, tables, record, lambda: _sheet(model, amounts, shown), bare)


def action_numbers(model: Model) -> Array:
    """What stands for each action where only numbers will do. The last entry, for no action, is -1."""
    actions = model.actions
    return np.array(
        [*(map(int, actions) if actions.numeric else range(actions.first, actions.first + len(actions))), -1]
    )


def _maps(model: Model, amounts: dict[str, Array], shown: Words, digits: int) -> list[Table]:
    from mdpplan.output.maps import map_of, value_map

    assert model.grid and shown.picks is not None
    tables, picks = [], shown.picks.reshape(len(model.states), -1)
    for index in range(picks.shape[1]):
        when = f" with {counted(index + 1, 'step')} to go" if shown.picks.ndim == 2 else ""
        for name, amount in amounts.items():
            column = amount.reshape(picks.shape)[:, index]
            tables.append(value_map(model.grid, column, digits, name.replace("value", "values") + when))
        tables.append(map_of(model.grid, list(shown.labels), picks[:, index], "policy" + when))
    return tables


def _sheet(model: Model, amounts: dict[str, Array], shown: Any) -> Table:
    header, keys = _long_form([np.arange(len(model.states))], shown.picks)
    columns = [named(model.states, keys[0]), *keys[1:], *(amount.ravel() for amount in amounts.values())]
    return Table("", ["state", *header, *amounts, "action"], [*columns, shown._replace(picks=shown.picks.ravel())])


def _q_table(model: Model, solution: Solution) -> Table:
    assert solution.choices
    q_values, tied = solution.choices
    header, (states, actions, *steps) = _long_form([owners_of(model.starts), model.row_actions], tied)
    best = Words(["no", "yes"], tied.ravel().astype(int))
    columns: list[Column] = [named(model.states, states), named(model.actions, actions), *steps, q_values.ravel(), best]
    return Table("q-values", ["state", "action", *header, "q", "best"], columns)


def _long_form(keys: list[Array], shaped: Array) -> tuple[list[str], list[Array]]:
    """The key columns for listing `shaped` a cell to a row. A finite horizon adds the steps to go."""
    if shaped.ndim == 1:
        return [], keys
    rows, horizon = shaped.shape
    return ["steps_to_go"], [*(key.repeat(horizon) for key in keys), np.tile(np.arange(1, horizon + 1), rows)]


def _by_state_and_action(model: Model, by_row: Array) -> Array:
    """(S, A) or (S, A, H), with nothing where an action is unavailable."""
    shape = len(model.states), len(model.actions) + 1, *by_row.shape[1:]
    table = np.full(shape, None if by_row.dtype == object else np.nan, by_row.dtype)
    table[owners_of(model.starts), model.row_actions] = by_row
    return table[:, :-1]
