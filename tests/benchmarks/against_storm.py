"""Time `reach` beside Storm's sound mode on the models in `prism/`. Needs stormpy 2."""

import math
import time
from pathlib import Path

import mdpplan

# The file, its N, the goal, and the reward to minimise; with none, the chance of the goal is maximised.
QUESTIONS = [
    ("deadline", 400, "finished", None),
    ("courier", 60, "delivered", "minutes"),
    ("queues", 150, "empty", "waiting"),
]


def ours(path, size, goal, reward):
    model = mdpplan.read_model(path, parameters={"N": size})
    return lambda: mdpplan.reach(model, goal, reward=reward, minimize=bool(reward)).values[model.start]


def storm(path, size, goal, reward):
    import stormpy

    program = stormpy.parse_prism_program(str(path))
    operator = f'R{{"{reward}"}}min' if reward else "Pmax"
    asked = stormpy.parse_properties(f'{operator}=? [F "{goal}"]', program)
    program, asked = stormpy.instantiate_constants(program, {"N": size}, asked)
    model, sound = stormpy.build_model(program, asked), stormpy.environments.sound()
    return lambda: stormpy.model_checking(model, asked[0], environment=sound).get_value(model.initial_states[0])


def timed(build, *question, runs=3, budget=4.0):
    """The least seconds for solving, the least from the file to the answer, and the answer."""
    solving, in_all = [], []
    while len(in_all) < runs and (build is ours or sum(in_all) < budget):
        began = time.perf_counter()
        solve = build(*question)
        built = time.perf_counter()
        value = solve()
        solving.append(time.perf_counter() - built)
        in_all.append(time.perf_counter() - began)
    return min(solving), min(in_all), value


def table():
    rows = []
    for name, size, goal, reward in QUESTIONS:
        question = Path(__file__).with_name("prism") / f"{name}.prism", size, goal, reward
        (solving, in_all, value), (its_solving, its_all, its_value) = timed(ours, *question), timed(storm, *question)
        assert math.isclose(value, its_value, rel_tol=2e-6), f"Storm disagrees on {name}"
        rows.append([name, size, solving, its_solving / solving, in_all, its_all / in_all])
    return ["Model", "N", "Solving, s", "Ratio", "From the file, s", "Ratio"], rows
