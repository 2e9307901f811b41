"""Solving at one value of the parameter, and testing whether another policy is optimal there too."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdpplan import api
from mdpplan.errors import MdpError, NoFiniteAnswer, Unproven, UsageError
from mdpplan.model import Model
from mdpplan.solvers.results import Solution
from mdpplan.solvers.settling import chosen_discount
from mdpplan.storage import Array
from mdpplan.storage.segments import lengths_of, reduce_each, spans
from mdpplan.sweeping.parameters import SOLVER_OPTIONS, Family
from mdpplan.sweeping.results import Row, same_layout

FINE_TOLERANCE = 1e-11  # as a share of the values: an error of e in them moves a breakpoint by e / slope


@dataclass(frozen=True, eq=False)
class Point:
    """The optimum at one value of the parameter."""

    row: Row
    starts: Array  # these lay out `regrets`, as a model's `starts` and `row_actions` do its rows
    actions: Array
    regrets: Array  # |V*(s) - Q*(s, a)|, and exactly 0 where a ties for best

    @classmethod
    def of(cls, parameter: Any, layout: Model, solution: Solution, seconds: float) -> "Point":
        assert solution.choices
        choices = solution.choices
        values, policy = solution.values.ravel(), solution.policy.ravel()  # with a horizon, they are one column
        with np.errstate(invalid="ignore", over="ignore"):  # NaN comes of a dead end, or of an unavailable pair
            regrets = abs(values.repeat(lengths_of(choices.starts)) - choices.q_values.ravel()).astype(np.float32)
        regrets = np.fmin(regrets, 1e30).clip(1e-30) * ~choices.tied.ravel()
        facts = solution.discount, solution.iterations, seconds, solution.error_bound
        pairs = (choices.starts, choices.actions) if layout.stages else (layout.starts, layout.row_actions)
        return cls(Row(parameter, None, layout, values, policy, [], *facts), *pairs, regrets)

    @property
    def at(self) -> Any:
        return self.row.parameter

    def regret_of(self, policy: Array) -> Array:
        """Of the policy's action in each state; inf where it is not available."""
        states = np.flatnonzero(policy != self.row.policy)  # few, as a rule
        rows, starts = spans(self.starts[states], self.starts[states + 1] - self.starts[states])
        taken = self.actions[rows] == policy[states].repeat(lengths_of(starts))
        regrets = np.zeros(len(policy), self.regrets.dtype)
        regrets[states] = reduce_each(np.minimum, np.where(taken, self.regrets[rows], np.inf), starts, np.inf)
        return regrets


class Solver:
    """Solves at any value of the parameter, starting from a neighbour's answer."""

    def __init__(self, family: Family, name: str, fixed: dict[str, Any], is_range: bool) -> None:
        self.family, self.name, self.fixed = family, name, fixed
        self.is_range = is_range
        self.horizon: int | None = None
        self.curve: list[tuple[Any, Any]] = []
        self.notes: dict[str, None] = {}

    def solve(self, parameter: Any, near: Point | None) -> Point:
        model = self.family(parameter)
        if not isinstance(model, Model):
            raise UsageError(f"at {self._named(parameter)}: expected a Model, got {type(model).__name__}")
        settings = self.fixed | ({self.name: parameter} if self.name in SOLVER_OPTIONS else {})
        if self.name == "horizon" and model.stages and parameter != model.stages.count:
            raise MdpError(f"cannot vary the horizon: the model's stages fix it at {model.stages.count}")
        self.horizon = settings["horizon"] or (model.stages.count if model.stages else None)
        discount = chosen_discount(model, settings["discount"], self.horizon)
        if near and not same_layout(near.row.layout, model):
            if self.is_range:
                raise MdpError(f"at {self._named(parameter)} the model has other states or actions: give a list")
            near = None
        if self.is_range and model.transitions.exact:
            raise UsageError("a range is searched in floating point: for exact values, give a list")
        began = time.perf_counter()
        try:
            solution = self._optimum(model, discount, near)
        except (NoFiniteAnswer, Unproven) as error:
            advice = "; or narrow the range" if self.is_range and isinstance(error, Unproven) else ""
            raise type(error)(f"at {self._named(parameter)}: {error}{advice}") from None
        layout = near.row.layout if near and near.row.layout.start == model.start else model
        point = Point.of(parameter, layout, solution, time.perf_counter() - began)
        self.curve.append((parameter, point.row.start_value))
        self.notes |= dict.fromkeys(model.notes + solution.notes)
        return point

    def _optimum(self, model: Model, discount: Any, near: Point | None) -> Solution:
        if self.horizon:
            return api.optimum(model, discount, self.horizon, choices=True, keep="last")
        options: dict[str, Any] = {"choices": True}
        if near:
            finite = np.where(abs(near.row.values) < np.inf, near.row.values, 0)
            options |= {"initial_values": finite, "initial_policy": near.row.policy}
        if self.is_range:
            size = max(abs(model.rewards).max(), abs(options.get("initial_values", np.zeros(1))).max())
            with suppress(Unproven):
                return api.optimum(model, discount, tolerance=FINE_TOLERANCE * float(size or 1), **options)
        return api.optimum(model, discount, **options)

    def is_optimal(self, policy: Array, point: Point) -> bool:
        """Best actions make a best policy, except that at discount 1 they may go round a loop and never finish."""
        row = point.row
        if point.regret_of(policy).any():
            return False
        if self.horizon or row.discount < 1 or np.array_equal(policy, row.policy):
            return True
        try:
            own = api.policy_values(self.family(point.at), policy, discount=row.discount)
        except (NoFiniteAnswer, Unproven):
            return False
        values, optimal = own.values.astype(float), row.values.astype(float)
        return bool(np.allclose(values, optimal, rtol=1e-7, atol=own.error_bound + row.error_bound + 1e-9))

    def _named(self, parameter: Any) -> str:
        return f"{self.name.replace('_', '-')}={parameter}"
