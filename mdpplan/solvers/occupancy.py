"""Where a policy's chain spends its time, from the start state or, without one, from all states alike."""

from collections.abc import Callable, Iterable

import numpy as np

from mdpplan.errors import Unproven
from mdpplan.model import Model
from mdpplan.solvers.graph import NEVER
from mdpplan.solvers.graph.end_components import end_components
from mdpplan.solvers.linear.evaluator import HUGE
from mdpplan.solvers.linear.long_run import COUNTABLE, TOO_SLOW, long_run, visits_from
from mdpplan.solvers.problem import Problem
from mdpplan.solvers.settling import exact_advice, exact_twin
from mdpplan.storage import Array, best_storage
from mdpplan.storage.segments import lengths_of

Measure = Callable[[Problem, Array], Array]  # of a chain, from a distribution of its first state


def occupancy(measure: Measure, model: Model, chain_of: Callable[[Model], Problem]) -> Array:
    """Where doubles have too few digits for it, a small model's is found in fractions."""
    try:
        return measure(chain_of(model), first_distribution(model))
    except Unproven as error:
        if not (twin := exact_twin(model)):
            raise Unproven(f"{error}{exact_advice(model)}") from None
    found = measure(chain_of(twin), first_distribution(twin))
    return np.where(found > HUGE, np.inf, found).astype(float)


def first_distribution(model: Model) -> Array:
    one = model.rewards[:1] * 0 + 1
    if model.transitions.exact:
        from mdpplan.storage.rational import fractions

        one = fractions(one)
    if model.start is None:
        return (one / len(model.states)).repeat(len(model.states))
    return one * (np.arange(len(model.states)) == model.start)


def expected_visits(chain: Problem, start: Array) -> Array:
    """Σ discount^t × the chance of each state at step t. At discount 1, infinite in a closed class that is reached."""
    reached, recurrent = _reached(chain, start), np.zeros(chain.states, bool)
    if chain.discount == 1:
        _, recurrent = end_components(chain.graph, chain.graph.all_rows())
        rows = chain.graph.rows
        transient = best_storage(rows.keeping(~recurrent.repeat(lengths_of(rows.indptr))))
        chain = chain.with_rows(transient, chain.rewards, chain.starts, None)
    return np.where(reached, np.where(recurrent, np.inf, visits_from(chain.reversed(), start)), 0 * start)


def long_run_shares(chain: Problem, start: Array) -> Array:
    """The limit of the average of the chances at the first t steps, which exists for periodic chains too."""
    run = long_run(chain)
    if chain.exact or (run.is_brief and run.duration < COUNTABLE):
        return run.shares(start)
    # Leave out what cannot matter: the states that are never reached, and the way to the only place of rest.
    graph, kept = chain.graph, _reached(chain, start)
    classes, recurrent = end_components(graph, graph.all_rows())
    resting = kept & (recurrent | (lengths_of(graph.links.indptr) == 0))
    if not (graph.ending & kept & ~resting).any() and not np.ptp(classes[resting]):
        kept, start = resting, resting / resting.sum()
    if kept.all():
        raise Unproven(TOO_SLOW)
    shares = chain.zeros()
    shares[kept] = long_run_shares(chain.within(np.flatnonzero(kept), chain.zeros())[0], start[kept])
    return shares


def _reached(chain: Problem, start: Array) -> Array:
    return chain.reversed().graph.steps_to(start > 0, chain.graph.all_rows()) < NEVER


def chances_by_step(model: Model, chains: Iterable[Problem], horizon: int) -> Array:
    """(S, H), with column i - 1 for i steps to go. The chains are those of the decisions, the first first."""
    start = first_distribution(model)
    columns = np.tile(0 * start, (horizon, 1))
    columns[-1] = start
    for to_go, chain in zip(range(horizon - 1, 0, -1), chains):
        rows = chain.graph.rows
        np.add.at(columns[to_go - 1], rows.indices, rows.data * columns[to_go].repeat(lengths_of(rows.indptr)))
    return columns.T
