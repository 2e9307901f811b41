"""Commands that sample: learn and simulate."""

import os
from importlib.util import find_spec
from io import BytesIO

from click import IntRange, Option

from mdpplan import api
from mdpplan.cli import options as shared
from mdpplan.cli.batch import NO_PLOTS, Finding, run_batch
from mdpplan.cli.console import Progress
from mdpplan.cli.destinations import Pieces, protect, write_files
from mdpplan.cli.inputs import discount_note, model_of, parsed, policy_of
from mdpplan.cli.options import Options, Quantity, command, flag, setting
from mdpplan.errors import MdpError
from mdpplan.learning import experiment, simulation
from mdpplan.learning.experiment import LEARNERS, Course
from mdpplan.model import Model
from mdpplan.output import studies
from mdpplan.solvers.problem import chosen_discount

USUAL = Course()
PATH_STEPS = 100


def _count(name: str, help: str, least: int = 1) -> Option:
    return setting(
        f"--{name.replace('_', '-')}", type=IntRange(least), default=getattr(USUAL, name), metavar="N", help=help
    )


@command(
    shared.FILE, shared.DISCOUNT, shared.START,
    _count("episodes", "Episodes per run."),
    _count("max_steps", "Steps per episode. Default: 10 × width × height, or 10 × states."),
    setting("--step-size", type=Quantity(0, 1), default=USUAL.step_size, help="The learning rate."),
    setting("--step-decay", type=Quantity(0, 1), default=USUAL.step_decay,
            help="The n-th update of a pair uses step size / n^this. Try 0.7: step size 1 never settles on ice."),
    setting("--exploration", type=Quantity(0, 1), default=USUAL.exploration,
            help="The chance of a random action, at first."),
    _count("exploration_period", "After E episodes, exploration is divided by floor(E / N)."),
    _count("explore_until", "No exploration once this many episodes are done.", 0),
    _count("snapshot_every", "Write the greedy policy after every N episodes."),
    _count("runs", "Average this many independent runs."),
    shared.SEED,
    setting("--output-dir", "folder", type=shared.PATH, default=".", metavar="DIR", help="Where the files go."),
    flag("--no-pdf", help="Leave out report.pdf."),
    shared.READING, shared.STYLE, shared.QUIET,
)  # fmt: skip
def learn(options: Options) -> int:
    """SARSA and Q-learning, scored against the exact optimum.

    Prints a summary, and writes rewards.txt, policies-sarsa.txt, policies-q-learning.txt and report.pdf.

    \b
    Example:
      mdpplan learn lake.txt --output-dir out
    """
    names = ["rewards.txt", *(f"policies-{name.lower()}.txt" for name in LEARNERS), "report.pdf"]
    options.targets = [os.path.join(options.folder, name) for name in names]
    protect([options.file], options.targets, options)
    return run_batch(_learn, [options.file], options)


@command(
    shared.FILE, shared.POLICY, shared.DISCOUNT, shared.HORIZON, shared.START,
    setting("--episodes", type=IntRange(2), default=10_000, metavar="N", help="Episodes to average."),
    setting("--max-steps", type=IntRange(1), metavar="N",
            help=f"Steps per episode. Default: until the discount leaves nothing; {PATH_STEPS} for --path."),
    flag("--path", help="Print one episode step by step."),
    shared.SEED, shared.READING, shared.WRITING,
)  # fmt: skip
def simulate(options: Options) -> int:
    """Roll out the optimal policy, or a given one.

    \b
    Examples:
      mdpplan simulate lake.txt
      mdpplan simulate robot.txt --start 0 -H 10 --path
    """
    return run_batch(_simulate, [options.file], options)


def _learn(file: str, options: Options) -> Finding:
    model = model_of(file, options)
    given = {name: getattr(options, name) for name in Course._fields}
    course = Course(**given)._replace(discount=chosen_discount(model, options.discount, USUAL.discount))
    start, progress = _start(model, options), Progress.wanted(options.quiet, file)
    os.makedirs(options.folder, exist_ok=True)
    outcome = experiment.learn(model, start, course, progress.show if progress else None)
    contents: list[Pieces] = [studies.reward_lines(outcome, options.digits)]
    contents += [studies.policy_lines(model, learner) for learner in outcome.learners]
    notes = [*model.notes, *discount_note(options, model)]
    if not options.no_pdf and find_spec("matplotlib"):
        from mdpplan.output.plots import save
        from mdpplan.output.write_up import learning_figure

        save(learning_figure(os.path.basename(file), model, outcome), picture := BytesIO(), "pdf")
        contents.append([picture.getvalue()])
    elif not options.no_pdf:
        notes.append(f"no report.pdf, as {NO_PLOTS}")
    write_files(dict(zip(options.targets, contents)))
    report = studies.learning_report(file, model, outcome)
    report.heading["wrote"] = ", ".join(options.targets[: len(contents)])
    return Finding(report, notes)


def _simulate(file: str, options: Options) -> Finding:
    model, horizon = model_of(file, options), options.horizon
    discount = chosen_discount(model, options.discount, 1.0 if horizon else api.DEFAULT_DISCOUNT)
    start, policy = _start(model, options), policy_of(options, model)
    if policy is None:
        known = api.finite_horizon(model, horizon, discount) if horizon else api.solve(model, discount)
        policy = known.policy
    else:
        known = api.evaluate_policy(model, policy, discount, horizon=horizon).own
    described = {"policy": options.policy or "optimal", "start": model.states[start], "discount": f"{discount:g}"}
    described |= {"horizon": str(horizon)} if horizon else {}
    notes = [*model.notes, *discount_note(options, model)]
    steps = horizon or options.max_steps or (PATH_STEPS if options.path else simulation.enough_steps(discount))
    if options.path:
        walk = simulation.one_walk(model, policy, start, discount, steps, options.seed)
        return Finding(studies.walk_report(file, model, walk, described | {"steps": f"at most {steps}"}), notes)
    returns = simulation.mean_return(model, policy, start, discount, steps, options.episodes, options.seed)
    if returns.unfinished and not horizon and (options.max_steps or discount == 1):
        notes.append(f"{returns.unfinished:,} episodes were cut off after {steps:,} steps")
    exact = known.values[start, -1] if horizon else known.values[start]
    return Finding(studies.returns_report(file, model, returns, described, float(exact)), notes)


def _start(model: Model, options: Options) -> int:
    start = model.start if options.start is None else parsed(options, "start", model.states.find)
    if start is None:
        raise MdpError(f"the file names no start state: add --start with one of {model.states.sample()}")
    return start
