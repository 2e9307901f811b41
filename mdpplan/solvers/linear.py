"""The values of one policy: the solution of v = r + discount × P v, by whichever means suits P.

A `chain` is a problem with one row per state.
"""

import math
import warnings
from collections.abc import Callable

import numpy as np

from mdpplan.solvers.bellman import action_values
from mdpplan.solvers.bounds import tail
from mdpplan.solvers.problem import UNIT, Problem, magnitude
from mdpplan.storage import Array, Dense, Sparse

DIRECT = 400  # states; up to here a dense factorisation is the quickest
BRISK = 0.75  # sweeps are worth their while if each shrinks the change by this factor
RESTART = 8  # directions that the Krylov solver remembers
LU_WORK = 3e10  # operations; beyond this a sparse factorisation is not started

Inverse = Callable[[Array], Array]


def policy_values(
    chain: Problem, guess: Array | None = None, residual: float = 0.0, order: Array | None = None
) -> Array:
    """Solve as exactly as doubles allow, though a large chain may stop once its equations hold to `residual`.

    `order` says in which order sweeps should take the states; the default is by value.
    """
    if chain.exact:
        return chain.transitions.solve(chain.discount, chain.rewards)  # type: ignore[attr-defined]
    values = chain.zeros() if guess is None else guess
    if chain.states > DIRECT:
        values, done = sweep_while_brisk(chain, values, residual)
        if done:
            return values
    if chain.states <= DIRECT or isinstance(chain.transitions, Dense):
        return _dense_solution(chain, values)
    for make in _multigrid, _sparse_lu, _few_sweeps:
        if inverse := make(chain, values.argsort() if order is None else order):
            values, done = _minimal_residual(chain, values, residual, inverse)
            if done:
                break
    return values


def sweep(chain: Problem, values: Array, count: int) -> tuple[Array, float]:
    """Apply the policy `count` times. Returns the values, and a measure of how much they still change.

    Where every row sums to nearly 1, a change common to all states is followed to its limit at once.
    """
    for _ in range(count):
        previous, values = values, action_values(chain, values)
    change = values - previous
    least, greatest = float(change.min()), float(change.max())
    if chain.sums.greatest - chain.sums.least >= 0.01 * (1 - chain.discount):
        return values, max(greatest, -least)
    low, high = tail(chain, least, greatest)
    if low > 0 or high < 0:
        values += low if low > 0 else high
    return values, (high - low) * (1 - chain.discount)


def sweep_while_brisk(chain: Problem, values: Array, residual: float) -> tuple[Array, bool]:
    """Sweep until the change is down to `residual` or rounding (True), or stops shrinking quickly (False)."""
    values, change = sweep(chain, values, 1)
    while change > max(residual, _attainable(chain, values)):
        before = change
        values, change = sweep(chain, values, 3)
        if not change < before * BRISK**3:
            return values, change <= max(residual, _attainable(chain, values))
    return values, True


def _attainable(chain: Problem, values: Array) -> float:
    """The residual that rounding leaves, however good the values."""
    return UNIT * (4 + math.sqrt(chain.sums.width)) * magnitude(values)


def _dense_solution(chain: Problem, fallback: Array) -> Array:
    matrix = np.eye(chain.states) - chain.discount * chain.transitions.dense()
    try:
        values = np.linalg.solve(matrix, chain.rewards)
        with np.errstate(all="ignore"):  # refining once keeps a huge value's rounding error out of the small ones
            values += np.linalg.solve(matrix, action_values(chain, values) - values)
    except np.linalg.LinAlgError:  # singular as far as doubles can tell; the bounds will say so
        return fallback
    return values + 0.0 if magnitude(values) < 1e300 else fallback


def _minimal_residual(chain: Problem, values: Array, wanted: float, inverse: Inverse) -> tuple[Array, bool]:
    """Restarted GCR, a Krylov method whose residual never grows. False if it stalls first."""
    nothing, best, idle = chain.zeros(), math.inf, 0
    while idle < 10:
        residual = action_values(chain, values) - values
        target, size = max(wanted, _attainable(chain, values)), magnitude(residual)
        if size <= target or (idle and size <= 8 * target):
            return values, True
        best, idle = (size, 0) if size < 0.7 * best else (best, idle + 1)
        values, searched = values.copy(), []
        for _ in range(RESTART):
            direction = inverse(residual)
            image = direction - chain.transitions.affine(nothing, chain.discount, direction)
            for earlier_direction, earlier_image, earlier_length in searched:
                overlap = _inner(image, earlier_image) / earlier_length
                image -= overlap * earlier_image
                direction -= overlap * earlier_direction
            if not 0 < (length := _inner(image, image)) < math.inf:
                break
            searched.append((direction, image, length))
            step = _inner(image, residual) / length
            values += step * direction
            residual -= step * image
            if magnitude(residual) <= target:
                break
    return values, False


def _inner(left: Array, right: Array) -> float:
    return float(np.einsum("i,i", left, right))  # not BLAS, whose spinning threads would starve the kernels'


def _multigrid(chain: Problem, order: Array) -> Inverse | None:
    if not chain.transitions.accelerated(100):
        return None
    from mdpplan.storage.multigrid import Multigrid

    return Multigrid(chain.transitions.sparse(), chain.discount, order)


def _sparse_lu(chain: Problem, _: Array) -> Inverse | None:
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    rows = chain.transitions.sparse()
    if _factorisation_work(rows) > LU_WORK:
        return None
    matrix = (eye_array(chain.states) - chain.discount * rows.scipy()).tocsc()
    try:
        with warnings.catch_warnings(action="ignore"):
            return splu(matrix, "MMD_AT_PLUS_A", 0, panel_size=4, options={"SymmetricMode": True}).solve
    except RuntimeError:  # singular
        return None


def _factorisation_work(rows: Sparse) -> float:
    """Roughly, from the graph's widest cut: its states end up as a dense block. On a random graph that is most."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    graph = rows.scipy()
    graph = (graph + graph.T).tocsr()
    ordinary = np.flatnonzero(np.diff(graph.indptr) <= 10 * math.sqrt(rows.count))  # hubs are eliminated last
    graph = graph[ordinary][:, ordinary]
    order = reverse_cuthill_mckee(graph, symmetric_mode=True) if len(ordinary) else ordinary
    links = graph[order][:, order].tocoo()
    earliest = np.arange(len(order))
    np.minimum.at(earliest, links.row, links.col)
    front = (np.bincount(earliest, minlength=len(order)) - 1).cumsum()
    return float(front.max(initial=0) + rows.count - len(ordinary)) ** 3


def _few_sweeps(chain: Problem, _: Array) -> Inverse:
    def few_sweeps(residual: Array) -> Array:
        found = residual
        for _ in range(8):
            found = chain.transitions.affine(residual, chain.discount, found)
        return found

    return few_sweeps
