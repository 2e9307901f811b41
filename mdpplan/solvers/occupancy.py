"""Where a policy's chain spends its time, from the start state or, without one, from all states alike."""

from collections.abc import Iterable

import numpy as np

from mdpplan.errors import Unproven
from mdpplan.model import Model
from mdpplan.solvers.graph import NEVER
from mdpplan.solvers.graph.end_components import end_components
from mdpplan.solvers.linear.evaluator import LONG_RUN, policy_values
from mdpplan.solvers.linear.long_run import long_run
from mdpplan.solvers.problem import Problem
from mdpplan.storage import Array, best_storage
from mdpplan.storage.segments import lengths_of

TOO_SLOW = "the chain mixes too slowly for floating point to tell its occupancy: try --exact"


def first_distribution(model: Model) -> Array:
    one = model.rewards[:1] * 0 + 1
    if model.transitions.exact:
        from mdpplan.storage.rational import fractions

        one = fractions(one)
    if model.start is None:
        return (one / len(model.states)).repeat(len(model.states))
    return one * (np.arange(len(model.states)) == model.start)


def expected_visits(model: Model, chain: Problem) -> Array:
    """Σ discount^t × the chance of each state at step t. At discount 1, infinite in a closed class that is reached."""
    start, recurrent = first_distribution(model), np.zeros(chain.states, bool)
    reached = chain.reversed().graph.steps_to(start > 0, chain.graph.all_rows()) < NEVER
    if chain.discount == 1:
        _, recurrent = end_components(chain.graph, chain.graph.all_rows())
        rows = chain.graph.rows
        transient = best_storage(rows.keeping(~recurrent.repeat(lengths_of(rows.indptr))))
        chain = chain.with_rows(transient, chain.rewards, chain.starts, None)
    visits = policy_values(chain.reversed().paying(start))
    if not chain.exact and chain.discount == 1 and not -1e-6 < visits.min() <= visits.sum() < 1000 * LONG_RUN:
        raise Unproven(TOO_SLOW)
    return np.where(reached, np.where(recurrent, np.inf, visits.clip(min=0)), 0 * start)


def long_run_shares(model: Model, chain: Problem) -> Array:
    """The limit of the average of the chances at the first t steps, which exists for periodic chains too."""
    run = long_run(chain)
    if not run.is_brief:
        raise Unproven(TOO_SLOW)
    return run.shares(first_distribution(model)).clip(min=0)


def chances_by_step(model: Model, chains: Iterable[Problem], horizon: int) -> Array:
    """(S, H), with column i - 1 for i steps to go. The chains are those of the decisions, the first first."""
    start = first_distribution(model)
    columns = np.tile(0 * start, (horizon, 1))
    columns[-1] = start
    for to_go, chain in zip(range(horizon - 1, 0, -1), chains):
        rows = chain.graph.rows
        np.add.at(columns[to_go - 1], rows.indices, rows.data * columns[to_go].repeat(lengths_of(rows.indptr)))
    return columns.T
