"""The ways in which a right answer may be written down."""

import re
from collections.abc import Iterator
from itertools import product

import numpy as np

from mdpplan.errors import MdpError
from mdpplan.formats.answers import Written
from mdpplan.formats.given import action_from, counting_from
from mdpplan.formats.numbers import number
from mdpplan.grading.key import UNKNOWN, Attempt
from mdpplan.model import NO_ACTION, Model
from mdpplan.names import Names
from mdpplan.storage import Array

MISSING = "inf"  # stands in for a column that is not there, and is wrong as a value and as an action


def attempts(written: Written, model: Model, horizon: int | None, tolerance: float) -> Iterator[Attempt]:
    """Every reading of a submission that has the right shape, the plainest first."""
    values = _layouts(written.values, "values", len(model.states), horizon)
    policies = _layouts(written.policy, "policy", len(model.states), horizon)
    bases = (
        [written.counts_from]
        if written.counts_from is not None
        else [model.actions.first, int(not model.actions.first)]
    )
    for base, (value_words, laid), (policy_words, also) in product(bases, values, policies):
        numbers = allowance = policy = None
        if value_words is not None:
            numbers, allowance = _each(_value, value_words, float), np.maximum(tolerance, _rounding(value_words))
        if policy_words is not None:
            actions = counting_from(model.actions, base)
            policy = _each(lambda word: _action(word, actions), policy_words, int)  # noqa: B023
        counting = (f"actions count from {base}",) if base != model.actions.first and policy is not None else ()
        yield Attempt(numbers, allowance, policy, tuple(dict.fromkeys(counting + laid + also)))


def _layouts(
    words: Array | None, what: str, states: int, horizon: int | None
) -> list[tuple[Array | None, tuple[str, ...]]]:
    if words is None:
        return [(None, ())]
    found: list[tuple[Array | None, tuple[str, ...]]] = []
    for turned, matrix in (((), words), (("a column per state",), words.T)):
        if len(matrix) == states:
            if matrix.shape[1] == (horizon or 1):
                found.append((matrix, turned))
            elif horizon and matrix.shape[1] == horizon + 1:
                found.append((matrix[:, 1:], (*turned, "a first column for 0 steps to go")))
            elif horizon and matrix.shape[1] == 1:
                found.append((matrix, (*turned, f"only the column for {horizon} steps to go")))
            elif horizon and matrix.shape[1] == horizon - 1:
                found.append((np.c_[matrix, np.full(states, MISSING)], turned))
    if not found:
        raise MdpError(f"{what}: found {len(words)} × {words.shape[1]} entries, expected {states} × {horizon or 1}")
    return found


def _each(convert: object, words: Array, kind: type) -> Array:
    meanings = {word: convert(word) for word in set(words.flat)}  # type: ignore[operator]
    return np.frompyfunc(meanings.get, 1, 1)(words).astype(kind)


def _value(word: str) -> float:
    return np.nan if word.lower().lstrip("+-") in ("nan", "inf") else float(number(word))


def _action(word: str, actions: Names) -> int:
    try:
        return action_from(word.removesuffix("e+00").replace(",0", ".0"), actions)
    except MdpError:  # counting from 1, programs write 0 for no action
        return NO_ACTION if actions.first == 1 and not word.strip("0.,e+") else UNKNOWN


def _rounding(words: Array) -> Array:
    """Half a unit in each value's last place. A `3` among `2.9236`s has only dropped its zeros."""
    places, before = _each(_places, words, float), _each(_digits_before_point, words, float)
    figures = np.where(np.isfinite(places + before), places + before, -np.inf).max()
    finest = places[np.isfinite(places)].max(initial=0)
    return (
        0.5
        * 10.0 ** -np.maximum(places, np.minimum(finest, figures - before) if figures > -np.inf else finest)
        * (1 + 1e-9)
    )


def _places(word: str) -> float:
    match = re.fullmatch(r"[^.,/eE]*(?:[.,](\d*))?(?:[eE]([-+]?\d+))?", word)
    return len(match[1] or "") - int(match[2] or 0) if match else np.inf


def _digits_before_point(word: str) -> float:
    size = abs(_value(word))
    return float(np.floor(np.log10(size))) + 1 if size > 0 else -np.inf
