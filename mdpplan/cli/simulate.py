"""The simulate command."""

from functools import partial

from click import IntRange

from mdpplan import api
from mdpplan.cli import options as shared
from mdpplan.cli.batch import run_batch
from mdpplan.cli.command import command
from mdpplan.cli.inputs import model_of, notes_on, policy_of, start_of
from mdpplan.cli.jobs import Finding
from mdpplan.cli.parameters import flag, setting
from mdpplan.cli.progress import Bar
from mdpplan.cli.request import Options
from mdpplan.errors import UsageError
from mdpplan.learning import simulation
from mdpplan.output.simulation import returns_report, walk_report
from mdpplan.solvers.settling import chosen_discount

PATH_STEPS = 100


@command(
    shared.FILE, shared.POLICY, shared.DISCOUNT, shared.HORIZON, shared.START,
    setting("--episodes", type=IntRange(2), default=10_000, metavar="N", help="Episodes to average."),
    setting("--max-steps", type=IntRange(1), metavar="N",
            help=f"Steps per episode. Default: until the discount leaves nothing; {PATH_STEPS} for --path."),
    flag("--path", help="Print one episode step by step."),
    shared.SEED, shared.READING, shared.WRITING,
)  # fmt: skip
def simulate(options: Options, file: str, episodes: int, max_steps: int | None, path: bool, seed: int) -> int:
    """Roll out the optimal policy, or a given one.

    \b
    For example:
      mdpplan simulate lake.txt
      mdpplan simulate robot.txt --start 0 -H 10 --path
    """
    if options.horizon and max_steps:
        raise UsageError("-H fixes the number of steps: drop --max-steps")
    return run_batch(partial(_simulate, episodes, max_steps, path, seed), [file], options)


def _simulate(episodes: int, max_steps: int | None, path: bool, seed: int, file: str, options: Options) -> Finding:
    model, horizon = model_of(file, options), options.horizon
    discount = chosen_discount(model, options.discount, horizon)
    start, policy = start_of(options, model), policy_of("--policy", options.policy, model, horizon)
    if policy is None:
        known = api.finite_horizon(model, horizon, discount) if horizon else api.solve(model, discount)
        policy = known.policy
    else:
        known = api.evaluate_policy(model, policy, discount, horizon=horizon).own
    described = {"policy": options.policy or "optimal", "start": model.states[start], "discount": f"{discount:g}"}
    if horizon:
        described["horizon"] = str(horizon)
    notes = notes_on(model, options)
    steps = horizon or max_steps or (PATH_STEPS if path else simulation.enough_steps(discount))
    if path:
        walk = simulation.one_walk(model, policy, start, discount, steps, seed)
        return Finding(walk_report(file, model, walk, described | {"steps": f"at most {steps}"}), notes)
    returns = simulation.mean_return(
        model, policy, start, discount, steps, episodes, seed, Bar(file, options.quiet).show
    )
    if returns.unfinished and not horizon and (max_steps or discount**steps > 2 * simulation.NEGLIGIBLE):
        notes += (f"{returns.unfinished:,} episodes were cut off after {steps:,} steps",)
    exact = known.values[start, -1] if horizon else known.values[start]
    return Finding(returns_report(file, model, returns, described, float(exact)), notes)
