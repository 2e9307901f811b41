"""The learn command."""

import os
from functools import partial
from importlib.util import find_spec
from io import BytesIO
from typing import Any

from click import IntRange, Option

from mdpplan.cli import options as shared
from mdpplan.cli.batch import run_batch
from mdpplan.cli.command import command
from mdpplan.cli.destinations import Pieces, protect, write_files
from mdpplan.cli.inputs import model_of, notes_on, start_of
from mdpplan.cli.jobs import NO_PLOTS, Finding
from mdpplan.cli.parameters import Quantity, flag, setting
from mdpplan.cli.progress import Bar
from mdpplan.cli.request import Options
from mdpplan.learning import experiment
from mdpplan.learning.experiment import LEARNERS, Course
from mdpplan.output.learning import learning_report, policy_lines, reward_lines
from mdpplan.solvers.settling import chosen_discount

USUAL = Course()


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
def learn(options: Options, file: str, folder: str, no_pdf: bool, **course: Any) -> int:
    """SARSA and Q-learning, scored against the exact optimum.

    Prints a summary, and writes rewards.txt, policies-sarsa.txt, policies-q-learning.txt and report.pdf.

    \b
    For example:
      mdpplan learn lake.txt --output-dir out
    """
    names = ["rewards.txt", *(f"policies-{name.lower()}.txt" for name in LEARNERS), "report.pdf"]
    targets = [os.path.join(folder, name) for name in names]
    protect([file], targets)
    return run_batch(partial(_learn, Course(**course), targets, not no_pdf), [file], options)


def _learn(course: Course, targets: list[str], pdf: bool, file: str, options: Options) -> Finding:
    model = model_of(file, options)
    course, start = course._replace(discount=chosen_discount(model, options.discount)), start_of(options, model)
    os.makedirs(os.path.dirname(targets[0]) or ".", exist_ok=True)
    outcome = experiment.learn(model, start, course, Bar(file, options.quiet).show)
    contents: list[Pieces] = [reward_lines(outcome, options.digits)]
    contents += [policy_lines(model, learner) for learner in outcome.learners]
    notes = notes_on(model, options)
    if pdf and find_spec("matplotlib"):
        from mdpplan.output.plots import save
        from mdpplan.output.write_up import learning_figure

        save(learning_figure(os.path.basename(file), model, outcome), picture := BytesIO(), "pdf")
        contents.append([picture.getvalue()])
    elif pdf:
        notes += (f"no report.pdf, as {NO_PLOTS}",)
    write_files(dict(zip(targets, contents)))
    report = learning_report(file, model, outcome)
    report.heading["wrote"] = ", ".join(targets[: len(contents)])
    return Finding(report, notes)
