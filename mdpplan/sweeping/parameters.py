"""What can be varied, and the model that each value of the parameter gives."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from mdpplan.errors import FileError, MdpError, UsageError, flag
from mdpplan.formats import format_of, read_source
from mdpplan.formats.text.source import Source
from mdpplan.model import Model

SOLVER_OPTIONS = "discount", "horizon"
MAP_REWARDS = "step_reward", "hole_reward", "goal_reward"
MAP_OPTIONS = *MAP_REWARDS, "noise", "ice_success", "holes"

Family = Callable[[Any], Model]


def family_of_model(model: Model, name: str) -> Family:
    if name not in SOLVER_OPTIONS:
        raise UsageError(f"cannot vary {name[:40]!r} in this model: expected discount or horizon")
    return lambda _: model


def family_of_file(source: Source, name: str, reading: dict[str, Any]) -> tuple[Family, bool]:
    """The models, and whether they differ only in rewards that are affine in the parameter."""
    format = format_of(source, reading.get("input_format"))

    def read(**changed: Any) -> Model:
        try:
            return read_source(source, **reading | changed)
        except FileError as error:
            raise FileError([each._replace(cause=_blaming_vary(each.cause, name)) for each in error.faults]) from None
        except MdpError as error:
            raise type(error)(_blaming_vary(str(error), name)) from None

    if format == "prism" and name not in SOLVER_OPTIONS:
        return lambda value: read(parameters={**(reading.get("parameters") or {}), name: value}), False
    if format != "grid" or name in SOLVER_OPTIONS:
        return family_of_model(read(), name), False
    if name not in MAP_OPTIONS:
        expected = ", ".join(SOLVER_OPTIONS + MAP_OPTIONS).replace("_", "-")
        raise UsageError(f"cannot vary {name[:40]!r} in a map: expected {expected}")
    if name in MAP_REWARDS and not reading.get("exact"):
        return _with_one_reward(read(**{name: 0}), read(**{name: 1}), name), True
    return lambda value: read(**{name: value if name == "holes" else _number(name, value)}), False


def _blaming_vary(cause: str, name: str) -> str:
    """A reader names the option that fixes a parameter, but this one was varied."""
    cause = re.sub(rf"^--set(?=:? {re.escape(name)}[ :])", "--vary", cause)
    return re.sub(rf"^{re.escape(flag(name))}(?= )", f"--vary {flag(name)[2:]}", cause)


def _with_one_reward(at_zero: Model, at_one: Model, name: str) -> Family:
    """The outcomes whose rewards differ between these two models pay the parameter."""
    outcomes = at_zero.all_outcomes
    varies = outcomes.rewards != at_one.all_outcomes.rewards

    def family(value: Any) -> Model:
        paying = outcomes._replace(rewards=np.where(varies, float(_number(name, value)), outcomes.rewards))
        rewards, cancellation = paying.expected_rewards()
        return replace(at_zero, rewards=rewards, outcomes=paying, cancellation=cancellation)

    return family


def _number(name: str, value: Any) -> Any:
    if not (isinstance(value, Real) and math.isfinite(value)):
        raise UsageError(f"expected {name.replace('_', '-')} to be a number, got {value!r}")
    return value


def checked_range(name: str, between: Any) -> tuple[float, float]:
    if name in ("horizon", "holes"):
        raise UsageError(f"{name} has no range: give a list of values")
    ends = [float(_number(name, end)) for end in between]
    if len(ends) != 2 or not 0 < ends[1] - ends[0] < math.inf:
        raise UsageError(f"expected a range from a lower number to a higher one, got {':'.join(map(str, between))}")
    return ends[0], ends[1]
