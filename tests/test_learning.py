import json
import math
from pathlib import Path

import numpy as np
import pytest

import mdpplan
from mdpplan.learning.experiment import Course, learn
from mdpplan.learning.sampling import Sampler
from mdpplan.learning.temporal_difference import run_episodes
from mdpplan.storage import compiled

HEAD = "state,action,next_state,probability,reward\n"


class Scripted:
    def __init__(self, *draws):
        self.random = iter(draws).__next__


@pytest.mark.parametrize(("on_policy", "expected"), [(True, [3.5, 6.5, 10]), (False, [5.5, 6.5, 10])])
def test_the_updates_by_hand(read, on_policy, expected):
    """From a, exploring takes b's worse action. SARSA backs up that one's 2, and Q-learning the best one's 10."""
    sampler = Sampler.of(read(HEAD + "a,x,b,1,2\nb,x,,1,11\nb,y,,1,0\n"))
    q_values, totals = np.array([4.0, 2, 10]), np.zeros(1)
    draws = Scripted(0.9, 0.1, 0.0)  # greedy in a; explore in b, and pick x
    run_episodes(*sampler, q_values, np.zeros(3), np.array([0.5]), totals, draws, 0, 9, 0.5, 0.5, 0, on_policy)
    assert (q_values.tolist(), totals[0]) == (expected, 13)


def test_the_exploration_schedule():
    assert Course().explorations()[[0, 9, 19, 20, 999, 1000]] == pytest.approx([0.9, 0.9, 0.9, 0.45, 0.9 / 99, 0])


def test_both_samplers_follow_the_models_probabilities(read):
    sampler = Sampler.of(read(HEAD + "b,x,,1,0\na,x,,0.1,1\na,x,,0,2\na,x,,0.6,3\na,x,,0.3,4\na,y,,1,9"))
    generator, totals = np.random.default_rng(0), np.zeros(20_000)
    q_values = np.array([0, 1.0, 0])
    run_episodes(*sampler, q_values, np.zeros(3), 0 * totals, totals, generator, 1, 1, 1, 0, 0, False)
    for rewards in totals, sampler.rewards[sampler.draw(np.ones(20_000, int), generator)]:
        assert np.bincount(rewards.astype(int)) / 20_000 == pytest.approx([0, 0.1, 0, 0.6, 0.3], abs=0.012)


def test_greedy_ties_are_broken_evenly(read):
    sampler, totals = Sampler.of(read(HEAD + "a,x,,1,0\na,y,,1,1\na,z,,1,2")), np.zeros(9000)
    run_episodes(*sampler, np.zeros(3), np.zeros(3), 0 * totals, totals, np.random.default_rng(0), 0, 1, 1, 0, 0, True)
    assert np.bincount(totals.astype(int)) / 9000 == pytest.approx([1 / 3] * 3, abs=0.02)


def test_a_decaying_step_size_reaches_the_optimal_policy(read):
    model = read("OOHHOO\nSIIIIG\nOOOOOO\n")
    course = Course(episodes=6000, step_decay=0.7, exploration=0.5, exploration_period=6000, explore_until=6000)
    experiment = learn(model, model.start, course)
    assert experiment.learners[1].value == pytest.approx(experiment.best_value, abs=1e-9)


@pytest.mark.parametrize("decay", [0, 0.7])
def test_the_compiled_loop_gives_the_same_numbers(folder, decay):
    pytest.importorskip("numba")
    model, results = mdpplan.read_model("lake.txt"), []
    for compiled.threshold in math.inf, 0:
        learners = learn(model, model.start, Course(episodes=300, step_decay=decay, runs=2)).learners
        results.append([(each.rewards.tolist(), each.policy.tolist()) for each in learners])
    assert results[0] == results[1]


def test_the_assignments_files(run):
    pytest.importorskip("matplotlib")
    assert [run(f"learn lake.txt --output-dir {name}").status for name in ("out", "again --no-pdf")] == [0, 0]
    assert np.loadtxt("out/rewards.txt").shape == (2000, 3)
    assert Path("out/rewards.txt").read_text() == Path("again/rewards.txt").read_text()
    assert Path("out/report.pdf").read_bytes().startswith(b"%PDF")
    lines = Path("out/policies-sarsa.txt").read_text().splitlines()
    assert lines[::7] == [f"Episode: {count}" for count in range(100, 2001, 100)]
    for shown, row in zip(lines[1:7], Path("lake.txt").read_text().split(), strict=True):
        assert all(a in {"G": "R", "O": "UDLR", "I": "UDLR"}.get(b, b) for a, b in zip(shown, row, strict=True))


def test_learning_minimises_costs_on_any_model(run):
    Path("costs.csv").write_text(HEAD + "a,x,,1,5\na,y,,1,2\n")
    learners = json.loads(run("learn costs.csv --start a --minimize --format json").out)["learners"]
    assert [(each["value"], each["late_reward"]) for each in learners] == [(2, 2)] * 2


@pytest.mark.parametrize(
    "options", ["lake.txt", "lake.txt -g 1", "company.csv --start PU -H 6", "vacuum.csv --start VD --policy uniform"]
)
def test_simulation_agrees_with_the_exact_value(run, options):
    found = json.loads(run(f"simulate {options} --format json").out)
    assert abs(found["mean"] - found["exact"]) <= found["high"] - found["low"]
    assert found["high"] - found["mean"] == pytest.approx(1.96 * found["deviation"] / 100, rel=1e-3)


def test_one_path(run):
    path = json.loads(run("simulate corridor-halting.csv --start 3 --path --format json").out)["path"]
    assert (path["states"], path["next_states"], path["returns"]) == ([2, 3, 4], [3, 4, -1], [0, 0, 0.25])
