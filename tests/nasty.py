"""Small models drawn to be awkward, and the check that every promise holds on one.

`python tests/nasty.py FIRST LAST` runs the check on a range of seeds, outside the test suite.
"""

import math
import random
import sys
import tempfile
import warnings
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import oracle

import mdpplan
from mdpplan.storage import compiled

DISCOUNTS = ["0", "0.5", "0.9", "0.99", "0.9999", "1", "1", "1"]
SPLITS = [["1"], ["1"], ["0.5", "0.5"], ["0.1", "0.9"], ["0.1", "0.2", "0.7"], ["1/3", "2/3"], ["0.001", "0.999"]]
ROUNDED = [["0.3333"] * 3, ["0.5001", "0.5"], ["0.9999"], ["0.33"] * 3, ["0.667", "0.167", "0.167"]]
METHODS = {
    "vi": mdpplan.value_iteration,
    "pi": mdpplan.policy_iteration,
    "mpi": mdpplan.modified_policy_iteration,
    "lp": mdpplan.linear_program,
    "solve": mdpplan.solve,
}


def draw(rng):
    """A file's text, and its rows as {state: {action: [(next state or None, probability, reward)]}}."""
    states, actions, as_matrix = rng.randint(1, 4), rng.randint(1, 3), rng.random() < 0.5
    splits = SPLITS + ROUNDED * (rng.random() < 0.25)
    scales = rng.choice([[0], [0], [0], [-9], [12], [6], [-9, 0, 12]])
    amounts = rng.choice([[0, 0, 1, -1], [0, 0, -1, -2, -3], [1, 2, 3], [0, 1], [-7, -3, 0, 0, 1, 2], [-1, -1, -2, 1]])
    apart = rng.random() < 0.2

    def reward():
        return f"{rng.choice(amounts)}e{rng.choice(scales) - rng.choice([0, 0, 1])}"

    rows = {}
    for state in range(states):
        near = [other for other in range(states) if not apart or other % 2 == state % 2] + [None] * (not as_matrix)
        rows[state], terminal = {}, rng.random() < 0.2
        for action in range(actions):
            if terminal or (rows[state] and rng.random() < 0.15):
                continue
            split, own = rng.choice([each for each in splits if len(each) <= len(near)]), reward()
            varied = not as_matrix and rng.random() < 0.4
            rows[state][action] = [
                (to, chance, reward() if varied else own) for to, chance in zip(rng.sample(near, len(split)), split)
            ]
            if action - 1 in rows[state] and rng.random() < 0.2:
                rows[state][action] = rows[state][action - 1][::-1]
    return (_matrix if as_matrix else _table)(rows, states, actions), rows, as_matrix


def _matrix(rows, states, actions):
    lines = [f"{states} {actions}"]
    for action in range(actions):
        chances = [{to: chance for to, chance, _ in rows[state].get(action, [])} for state in range(states)]
        lines += ["", *(" ".join(row.get(to, "0") for to in range(states)) for row in chances)]
    rewards = (" ".join(row.get(action, ["0"])[0][-1] for action in range(actions)) for row in rows.values())
    return "\n".join([*lines, "", *rewards])


def _table(rows, states, actions):
    lines = ["state,action,next_state,probability,reward"]
    for state, by_action in rows.items():
        lines += [
            f"{state},{action},{'' if to is None else to},{chance},{reward}"
            for action, outcomes in by_action.items()
            for to, chance, reward in outcomes
        ] or [f"{state},,,1,0"]
    return "\n".join(lines)


def world_of(rows, as_matrix, look_ahead):
    """The rule for rounded rows, as the manual states it."""
    totals = [sum(Fraction(chance) for _, chance, _ in each) for row in rows.values() for each in row.values()]
    drift = max((abs(total - 1) for total in totals), default=0)
    rescale = drift > Fraction(2, 10_000) or (drift and drift * look_ahead > Fraction(25, 10_000))

    def row(outcomes):
        total = sum(Fraction(chance) for _, chance, _ in outcomes) if rescale else 1
        expected = sum(Fraction(chance) * Fraction(reward) for _, chance, reward in outcomes) / total
        after = {to: Fraction(chance) / total for to, chance, _ in outcomes if to is not None}
        return Fraction(outcomes[0][2]) if as_matrix else expected, after

    return [{action: row(outcomes) for action, outcomes in by_action.items()} for by_action in rows.values()]


def actions_of(model, policy):
    return [int(model.actions[action]) if action >= 0 else -1 for action in policy]


def assert_bounds_hold(model, world, discount, best, solution):
    policy = actions_of(model, solution.policy)
    own = oracle.policy_totals(world, policy) if discount == 1 else oracle.policy_values(world, policy, discount)
    error = max(abs(Fraction(value) - right) for value, right in zip(solution.values, best))
    loss = max(math.inf if isinstance(value, str) else right - value for value, right in zip(own, best))
    assert error - oracle.NEGLIGIBLE <= solution.error_bound, f"error {float(error)} in {solution}"
    assert loss - oracle.NEGLIGIBLE <= solution.policy_loss_bound, f"loss {float(loss)} in {solution}"


def check_optimum(path, model, world, discount, rng):
    best, even = oracle.optimal_totals(world) if discount == 1 else (oracle.optimal_values(world, discount), False)
    for name, method in METHODS.items():
        # Sweeps at the slowest discounts are cut short, so that the bounds are also tested far from the answer.
        cap = rng.choice([3, 50, 400]) if name in ("vi", "mpi") and discount > 0.99 else None
        textbook = rng.choice([{"iterations": rng.randint(0, 4)}, {"stop": "change", "max_iterations": 200}])
        try:
            solution = method(model, float(discount), max_iterations=cap)
        except mdpplan.NoFiniteAnswer:
            assert best is None or even
            continue
        assert best is not None
        assert_bounds_hold(model, world, discount, best, solution)
        assert solution.converged or solution.stopped_by == "cap", solution
        if solution.converged:
            size = max(map(abs, best)) + abs(model.rewards).max() + model.cancellation
            assert solution.error_bound <= max(1e-8, 1e-5 * size), solution
            assert solution.policy_loss_bound <= max(1e-3, 1e-5 * size), solution
        if name in ("vi", "pi", "mpi"):
            assert_bounds_hold(model, world, discount, best, method(model, float(discount), **textbook))
    try:
        exact = mdpplan.solve(mdpplan.read_model(path, exact=True), discount)
    except mdpplan.NoFiniteAnswer:
        assert best is None or even
    else:
        assert best is not None and exact.error_bound == 0
        assert_bounds_hold(model, world, discount, best, replace(exact, policy_loss_bound=0))


def check_average(model, world):
    gains, biases = oracle.optimal_long_run(world)
    solution = mdpplan.average_reward(model)
    own, _ = oracle.policy_long_run(world, actions_of(model, solution.policy))
    error = max(abs(Fraction(gain) - right) for gain, right in zip(solution.gain, gains))
    assert error - oracle.NEGLIGIBLE <= solution.error_bound, solution
    assert max(right - gain for gain, right in zip(own, gains)) - oracle.NEGLIGIBLE <= solution.policy_loss_bound
    assert solution.converged, solution
    sizes = abs(model.rewards[model.rewards != 0])
    if not len(sizes) or sizes.max() < 1e4 * sizes.min():
        allowed = 1e-6 * (abs(model.rewards).max() + max(map(abs, biases))) + oracle.NEGLIGIBLE
        assert max(abs(Fraction(bias) - right) for bias, right in zip(solution.bias, biases)) <= allowed, solution


def check_finite(model, world, discount):
    solution = mdpplan.finite_horizon(model, 5, float(discount))
    for values, best in zip(solution.values.T, oracle.finite_values(world, 5, discount)):
        assert max(abs(Fraction(value) - right) for value, right in zip(values, best)) <= solution.error_bound


def check(seed, folder):
    rng = random.Random(seed)
    text, rows, as_matrix = draw(rng)
    if not any(rows.values()):
        return
    path, discount = Path(folder, "model.txt"), Fraction(rng.choice(DISCOUNTS))
    path.write_text(text)
    model = mdpplan.read_model(path)
    if rng.random() < 0.5:
        model = replace(model, transitions=model.transitions.sparse())
    look_ahead = math.inf if discount == 1 else 1 / (1 - discount)
    check_optimum(path, model, world_of(rows, as_matrix, look_ahead), discount, rng)
    check_finite(model, world_of(rows, as_matrix, min(look_ahead, 5)), discount)
    if discount == 1:
        check_average(model, world_of(rows, as_matrix, look_ahead))


def main(first, last):
    warnings.simplefilter("error")
    failures = compiled.smallest = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, last):
            compiled.threshold = 0 if seed % 2 else math.inf
            try:
                check(seed, folder)
            except Exception as error:
                failures += 1
                print(f"seed {seed}: {error!r}", flush=True)
    print(f"{last - first - failures} passed, {failures} failed")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
