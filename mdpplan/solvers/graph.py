"""Questions that depend only on which transitions are possible: who can finish, and who can circle for ever."""

from typing import Any

import numpy as np

from mdpplan.solvers.problem import Problem
from mdpplan.storage import Array, Sparse, compiled
from mdpplan.storage.segments import lengths_of, owners_of, reduce_each, starts_of


def links_of(problem: Problem) -> Sparse:
    """The rows' possible transitions, with probabilities as floats."""
    rows = problem.transitions.sparse()
    rows = rows.keeping(rows.data > 0)
    return Sparse(rows.data.astype(float, copy=False), rows.indices, rows.indptr, rows.columns)


def ending_rows(problem: Problem) -> Array:
    return np.zeros(len(problem.rewards), bool) if problem.ending is None else problem.ending


def state_graph(links: Sparse, starts: Array, allowed: Array | None = None) -> Any:
    """SciPy's graph of the moves between states that the allowed rows can make."""
    kept = links if allowed is None else links.keeping(allowed.repeat(lengths_of(links.indptr)))
    graph = Sparse(kept.data, kept.indices, kept.indptr[starts], kept.columns).scipy()
    graph.sum_duplicates()  # SciPy's search for components can loop for ever on a repeated edge
    return graph


def closed_classes(chain: Problem) -> int:
    """In how many separate places a policy can end up."""
    from scipy.sparse.csgraph import connected_components

    links = links_of(chain)
    count, classes = connected_components(state_graph(links, chain.starts), connection="strong")
    sources = classes.repeat(lengths_of(links.indptr))
    return int(count - np.count_nonzero(np.bincount(sources[sources != classes[links.indices]])))


def steps_to_finish(problem: Problem, allowed: Array, finishing: Array) -> Array:
    """From each state, the fewest allowed moves before an allowed `finishing` row can be taken; inf if never."""
    from scipy.sparse.csgraph import dijkstra

    last = np.flatnonzero(reduce_each(np.logical_or, allowed & finishing, problem.starts))
    if len(last) in (0, problem.states):
        return np.full(problem.states, 0.0 if len(last) else np.inf)
    graph = state_graph(links_of(problem), problem.starts, allowed)
    return dijkstra(graph.T, indices=last, unweighted=True, min_only=True)


def trapped_states(problem: Problem, policy: Array, finishing: Array | None = None) -> Array:
    """The states from which a policy has no chance to end the episode, or to take a `finishing` row."""
    finishing = ending_rows(problem) if finishing is None else finishing
    return steps_to_finish(problem.restricted(policy), np.ones(problem.states, bool), finishing[policy]) == np.inf


def quickest_exits(problem: Problem, allowed: Array, finishing: Array) -> Array:
    """An allowed row for each state that can bring the finish nearer, and on average leaves it nearest.

    A state with no such row gets its first allowed one.
    """
    links, steps = links_of(problem), steps_to_finish(problem, allowed, finishing)
    steps = np.minimum(steps, problem.states)
    nearest = reduce_each(np.minimum, steps[links.indices], links.indptr, np.inf)
    helpful = allowed & (finishing | (nearest < problem.per_row(steps)))
    cost = np.where(helpful, links.times(steps + 1), np.where(allowed, 1e300, np.inf))
    return problem.first_best(-cost)


def made_to_finish(
    problem: Problem, policy: Array, allowed: Array | None = None, finishing: Array | None = None
) -> Array:
    """The policy, changed only where it is trapped, so that it finishes."""
    finishing = ending_rows(problem) if finishing is None else finishing
    trapped = trapped_states(problem, policy, finishing)
    if not trapped.any():
        return policy
    allowed = np.ones(len(finishing), bool) if allowed is None else allowed
    return np.where(trapped, quickest_exits(problem, allowed, finishing), policy)


def end_components(problem: Problem, allowed: Array) -> tuple[Array, Array]:
    """The largest sets of states within which allowed rows can circle for ever, visiting them all.

    Returns each state's component (states outside any have one of their own), and the rows that stay inside one.
    """
    from scipy.sparse.csgraph import connected_components

    inside = allowed & ~ending_rows(problem)
    if not inside.any():
        return np.arange(problem.states), inside
    links, owners = links_of(problem), owners_of(problem.starts)
    entry_rows = owners_of(links.indptr)
    entering = entry_rows[links.indices.argsort(kind="stable")]
    entering_starts = starts_of(np.bincount(links.indices, minlength=problem.states))
    while True:
        _, components = connected_components(state_graph(links, problem.starts, inside), connection="strong")
        leaving = entry_rows[components[links.indices] != components[owners][entry_rows]]
        if not inside[leaving].any():
            return components, inside
        inside[leaving] = False
        left = np.bincount(owners[inside], minlength=problem.states)
        prune = compiled.jit(_prune) if compiled.repaid(100 * links.entries) else _prune
        prune(inside, left, owners, entering, entering_starts, np.empty(problem.states, np.int64))


def _prune(inside: Array, left: Array, owners: Array, entering: Array, entering_starts: Array, stack: Array) -> None:
    """Strike out each row that can reach a state with no rows left. Without this, a long chain takes quadratic time."""
    height = 0
    for state in range(len(left)):
        if left[state] == 0:
            stack[height], height = state, height + 1
    while height:
        height -= 1
        state = stack[height]
        for position in range(entering_starts[state], entering_starts[state + 1]):
            row = entering[position]
            if inside[row]:
                inside[row] = False
                left[owners[row]] -= 1
                if left[owners[row]] == 0:
                    stack[height], height = owners[row], height + 1
