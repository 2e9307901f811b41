"""Right answers by brute force over all policies, in exact arithmetic. It shares no code with mdpplan.

A world is a list with a dict per state: action -> (reward, {next state: probability}). Missing probability ends the
episode, and a state with no actions is terminal.
"""

from fractions import Fraction
from itertools import product

TINY = Fraction(1, 10**60)
NEGLIGIBLE = Fraction(1, 10**30)


def policies(world):
    return product(*(list(actions) or [-1] for actions in world))


def chain(world, policy):
    return [actions.get(action, (0, {})) for actions, action in zip(world, policy)]


def policy_values(world, policy, discount):
    count = len(world)
    rows = [
        [Fraction(state == other) - discount * after.get(other, 0) for other in range(count)] + [Fraction(reward)]
        for state, (reward, after) in enumerate(chain(world, policy))
    ]
    for pivot in range(count):
        rows[pivot] = [entry / rows[pivot][pivot] for entry in rows[pivot]]
        for other in range(count):
            if other != pivot and (factor := rows[other][pivot]):
                rows[other] = [entry - factor * own for entry, own in zip(rows[other], rows[pivot])]
    return [row[-1] for row in rows]


def optimal_values(world, discount):
    return [max(column) for column in zip(*(policy_values(world, policy, discount) for policy in policies(world)))]


def gain_and_bias(values_at):
    """Near discount 1 - e, values are gain / e + bias, so two such discounts tell both."""
    near, nearer = values_at(1 - 2 * TINY), values_at(1 - TINY)
    return [2 * TINY * (b - a) for a, b in zip(near, nearer)], [2 * a - b for a, b in zip(near, nearer)]


def policy_long_run(world, policy):
    return gain_and_bias(lambda discount: policy_values(world, policy, discount))


def optimal_long_run(world):
    return gain_and_bias(lambda discount: optimal_values(world, discount))


def policy_totals(world, policy):
    """Each state's total reward, or "up", "down" or "even" where the policy can circle for ever through rewards."""
    rows = chain(world, policy)
    reach = [{state} for state in range(len(world))]
    for _ in world:
        reach = [known.union(*({to for to, p in rows[state][1].items() if p} for state in known)) for known in reach]
    gains, biases = policy_long_run(world, policy)
    endless = {
        state: "up" if gains[state] > NEGLIGIBLE else "down" if gains[state] < -NEGLIGIBLE else "even"
        for state, known in enumerate(reach)
        if rows[state][0] and all(state in reach[other] and sum(rows[other][1].values()) == 1 for other in known)
    }
    fates = [{endless[other] for other in known if other in endless} for known in reach]
    return [max(fate, key=["even", "down", "up"].index) if fate else bias for fate, bias in zip(fates, biases)]


def optimal_totals(world):
    """The best totals, or None if some state has none; and whether some loop breaks even."""
    columns = list(zip(*(policy_totals(world, policy) for policy in policies(world))))
    best = [max((total for total in column if not isinstance(total, str)), default=None) for column in columns]
    unbounded = None in best or any("up" in column for column in columns)
    return None if unbounded else best, any("even" in column for column in columns)


def finite_values(world, horizon, discount):
    """A list per number of steps to go, from 1."""
    stages = [[0] * len(world)]
    for _ in range(horizon):
        stages.append([max(q_values(actions, stages[-1], discount).values(), default=0) for actions in world])
    return stages[1:]


def q_values(actions, values, discount):
    return {
        action: reward + discount * sum(chance * values[to] for to, chance in after.items())
        for action, (reward, after) in actions.items()
    }
