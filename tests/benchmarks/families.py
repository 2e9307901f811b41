"""Kinds of model to time, as (transitions, rewards, discount) with row s × A + a. `scale` multiplies the states."""

import numpy as np
from scipy.sparse import csr_matrix, issparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.stats import poisson


def assemble(*branches):
    """Each branch is (next states, chances), both broadcast to (S, A)."""
    arrays = np.broadcast_arrays(*(part for branch in branches for part in branch))
    states, actions = arrays[0].shape
    rows = np.tile(np.arange(states * actions), len(branches))
    columns, chances = (np.concatenate([part.ravel() for part in arrays[side::2]]) for side in (0, 1))
    matrix = csr_matrix((chances.astype(float), (rows, columns)), (states * actions, states))
    matrix.eliminate_zeros()
    return matrix


def scattered(scale, rng, actions=6, successors=8, discount=0.98):
    """A random graph."""
    shape = int(120_000 * scale), actions
    chances = rng.dirichlet(np.ones(successors), shape).transpose(2, 0, 1)
    return assemble(*((rng.integers(shape[0], size=shape), each) for each in chances)), rng.normal(size=shape), discount


def needle(scale, rng):
    """A thin random graph in which rewards depend on the state alone, and few states pay."""
    transitions, rewards, _ = scattered(scale, rng, 3, 2)
    return transitions, (rng.random((len(rewards), 1)) < 0.001) + 0 * rewards, 0.995


def full(scale, rng):
    """Every transition is possible."""
    states = int(1200 * scale**0.5)
    return rng.dirichlet(np.full(states, 0.2), states * 12), rng.normal(size=(states, 12)), 0.97


def islands(scale, rng):
    """Twenty random graphs with rare crossings: quick to mix within each, and slow between them."""
    size = int(4000 * scale)
    shape, island = (20 * size, 4), np.arange(20 * size)[:, None] // size
    local = [(island * size + rng.integers(size, size=shape), 0.999 / 4) for _ in range(4)]
    rewards = rng.random(shape) + rng.random(20)[island]
    return assemble(*local, (rng.integers(shape[0], size=shape), 0.001)), rewards, 0.999


def _walk(moves, goal, success, costs, discount):
    """`moves` is (S, A). A move that fails goes the way of one of the two neighbouring actions."""
    moves[goal] = goal
    rewards = -costs + 0 * moves
    rewards[goal] = 0
    slip = (1 - success) / 2
    return assemble((moves, success), (np.roll(moves, 1, 1), slip), (np.roll(moves, -1, 1), slip)), rewards, discount


def _neighbours(*sides):
    cells = np.indices(sides).reshape(len(sides), -1, 1)
    steps = np.hstack([np.eye(len(sides), dtype=int), -np.eye(len(sides), dtype=int)])[:, None]
    return np.ravel_multi_index(tuple(cells + steps), sides, mode="clip")


def field(scale, rng):
    """A slippery field with scattered rocks, and a goal in the middle."""
    side = int(250 * scale**0.5)
    moves, rock, goal = _neighbours(side, side), rng.random(side * side) < 0.2, side * (side // 2) + side // 2
    rock[moves[goal]] = rock[goal] = False
    moves = np.where(rock[moves] | rock[:, None], np.arange(side * side)[:, None], moves)
    return _walk(moves, goal, 0.7, 1 + rng.random((side * side, 1)), 0.998)


def labyrinth(scale, rng):
    """One winding way between any two cells."""
    side = int(200 * scale**0.5)
    moves, cells = _neighbours(side, side), np.arange(side * side)[:, None]
    tree = minimum_spanning_tree(csr_matrix((1 + rng.random(moves.size), (cells.repeat(4), moves.ravel()))))
    passable = np.asarray((tree + tree.T)[cells.repeat(4), moves.ravel()]).reshape(-1, 4) > 0
    return _walk(np.where(passable, moves, cells), 0, 0.9, np.ones((side * side, 1)), 0.999)


def cube(scale, rng):
    """A weakly steered walk in three dimensions, where factorisations fill in."""
    side = int(40 * scale ** (1 / 3))
    moves = _neighbours(side, side, side)
    drift = [(moves[:, [way]], 0.15) for way in range(6)]
    place = np.indices((side,) * 3).reshape(3, -1, 1) / side
    return assemble((moves, 0.1), *drift), np.sin(7 * place).sum(axis=0) + 0.01 * rng.random(moves.shape), 0.999


def routing(scale, rng):
    """Arrivals are sent to one of two queues, or turned away."""
    side = int(250 * scale**0.5)
    moves, here = _neighbours(side, side), np.arange(side * side)[:, None]
    sent = np.hstack([moves[:, :2], here])
    waiting = (here // side + 2 * (here % side)) / side
    transitions = assemble((sent, 0.47), (moves[:, [2]], 0.3), (moves[:, [3]], 0.23))
    return transitions, -waiting - 40 * (sent == here), 0.999


def warehouse(scale, rng):
    """Many order sizes, and Poisson demand."""
    levels = int(4000 * scale)
    held, chances = np.minimum(np.arange(levels)[:, None] + np.arange(40), levels - 1), poisson.pmf(np.arange(25), 9)
    transitions = assemble(*((np.maximum(held - sold, 0), each / chances.sum()) for sold, each in enumerate(chances)))
    return transitions, 5 * np.minimum(held, 9) - 0.02 * held - np.arange(40) - 12 * (np.arange(40) > 0), 0.99


def machine(scale, rng):
    """A machine wears out slowly until it is replaced: one long cycle."""
    age = np.arange(int(100_000 * scale))[:, None]
    older = [(np.minimum(age + wear, len(age) - 1) * [1, 0], each) for wear, each in enumerate((0.3, 0.5, 0.2))]
    return assemble(*older), np.hstack([-age / 1000, -300 + 0 * age]), 0.999


def ring(scale, rng):
    """Certain moves round a ring: periodic, and never mixing."""
    place = np.arange(int(100_000 * scale))[:, None]
    return assemble(((place + np.array([1, 3, 7])) % len(place), 1)), rng.random((len(place), 3)), 0.999


FAMILIES = {
    each.__name__: each
    for each in (scattered, needle, full, islands, field, labyrinth, cube, routing, warehouse, machine, ring)
}


def renumbered(transitions, rewards, discount, rng):
    order = rng.permutation(len(rewards))
    moved = transitions[np.arange(rewards.size).reshape(rewards.shape)[order].ravel()][:, order]
    return moved.sorted_indices() if issparse(moved) else np.ascontiguousarray(moved), rewards[order], discount
