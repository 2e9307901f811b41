"""A whole learning assignment: both learners, their curves and policies, and how good those really are."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mdpplan import limits
from mdpplan.errors import NoFiniteAnswer
from mdpplan.learning.sampling import Sampler
from mdpplan.learning.temporal_difference import run_episodes
from mdpplan.model import Model
from mdpplan.solvers.evaluation import followed_for_ever
from mdpplan.solvers.problem import Problem, settle, signed
from mdpplan.solvers.run import optimize
from mdpplan.solvers.settings import Settings
from mdpplan.storage import Array, compiled
from mdpplan.storage.segments import first_true

LEARNERS = {"SARSA": True, "Q-learning": False}  # whether each learns the value of the policy that it follows
LATE = 100  # episodes at the end, over which the final reward is averaged
WORK_PER_STEP = 1000  # of the plain loop, in `compiled`'s units


class Course(NamedTuple):
    """The settings of an experiment. They mean what the command's options of the same name do."""

    discount: float = 0.9
    episodes: int = 2000
    max_steps: int | None = None
    step_size: float = 1.0
    step_decay: float = 0.0
    exploration: float = 0.9
    exploration_period: int = 10
    explore_until: int = 1000
    snapshot_every: int = 100
    runs: int = 1
    seed: int = 0

    def explorations(self) -> Array:
        done = np.arange(self.episodes)
        return self.exploration / np.maximum(done // self.exploration_period, 1) * (done < self.explore_until)


class Learner(NamedTuple):
    name: str
    rewards: Array  # per episode, the mean of the runs
    snapshots: dict[int, Array]  # the first run's greedy policy after so many episodes
    policy: Array  # the first run's last
    value: float  # of the last policy from the start, the mean of the runs; NaN if not finite

    @property
    def late_reward(self) -> float:
        return float(self.rewards[-LATE:].mean())


class Experiment(NamedTuple):
    course: Course
    start: int
    learners: list[Learner]
    best_policy: Array
    best_value: float


def learn(model: Model, start: int, course: Course, progress: Callable[[float], None] | None = None) -> Experiment:
    limits.EPISODES.check(course.episodes)
    limits.RESULT_CELLS.check(course.episodes // course.snapshot_every * len(model.states))
    problem, sampler = settle(model, course.discount), Sampler.of(model)
    sampler = sampler._replace(rewards=signed(model, sampler.rewards))
    optimum = optimize(model, problem, "solve", Settings())
    course = course._replace(
        max_steps=course.max_steps or 10 * (model.grid.letters.size if model.grid else len(model.states))
    )
    learners = []
    for place, (name, on_policy) in enumerate(LEARNERS.items()):
        rewards, values, first = np.zeros(course.episodes), [], None
        for run in range(course.runs):
            share = (place * course.runs + run) / (2 * course.runs)
            told = progress and (lambda done, share=share: progress(share + done / (2 * course.runs)))
            totals, snapshots = train(sampler, start, course, on_policy, [course.seed, run, place], told, run == 0)
            policies = {episode: model.row_actions[rows] for episode, rows in snapshots.items()}
            rewards += signed(model, totals)
            values.append(_value(model, problem, policies[course.episodes], start))
            first = first or policies
        assert first
        learners.append(Learner(name, rewards / course.runs, first, first[course.episodes], float(np.mean(values))))
    return Experiment(course, start, learners, optimum.policy, float(optimum.values[start]))


def train(
    sampler: Sampler, start: int, course: Course, on_policy: bool, seed: list[int],
    progress: Callable[[float], None] | None = None, snapshots: bool = True,
) -> tuple[Array, dict[int, Array]]:  # fmt: skip
    """One run: each episode's total reward, and the greedy policy, as rows, at each snapshot and at the end."""
    generator, tie_breaker = np.random.default_rng(seed).spawn(2)
    q_values, visits = np.zeros((2, sampler.starts[-1]))
    explorations, totals, policies = course.explorations(), np.zeros(course.episodes), {}
    numbers = start, course.max_steps, float(course.discount), float(course.step_size), float(course.step_decay)
    done, pace = 0, 0.0
    while done < course.episodes:
        # Short batches at first, so that a long run soon finds that compiling pays; then about 0.1 s of steps each.
        until = min(done + (max(1, int(5e6 / pace)) if done else 1), 2 * done + 1, course.episodes)
        until = min(until, done - done % course.snapshot_every + course.snapshot_every) if snapshots else until
        arrays: list[Any] = [*sampler, q_values, visits, explorations[done:until], totals[done:until]]
        if compiled.repaid((until - done) * pace * WORK_PER_STEP):
            steps = compiled.jit(run_episodes)(*arrays, generator, *numbers, on_policy)  # type: ignore[call-arg]
        else:
            steps = run_episodes(*map(memoryview, arrays), generator, *numbers, on_policy)  # type: ignore[arg-type, call-arg]
        done, pace = until, steps / (until - done)
        if done == course.episodes or (snapshots and done % course.snapshot_every == 0):
            policies[done] = _greedy(
                sampler.starts, q_values, tie_breaker if done < course.episodes else np.random.default_rng(seed)
            )
        if progress:
            progress(done / course.episodes)
    return totals, policies


def _greedy(starts: Array, q_values: Array, generator: np.random.Generator) -> Array:
    def best(scores: Array) -> Array:
        return scores == np.maximum.reduceat(scores, starts[:-1]).repeat(starts[1:] - starts[:-1])

    return first_true(best(np.where(best(q_values), generator.random(len(q_values)), -1)), starts)


def _value(model: Model, problem: Problem, policy: Array, start: int) -> float:
    try:
        return float(followed_for_ever(model, problem, policy, Settings()).values[start])
    except NoFiniteAnswer:
        return math.nan
