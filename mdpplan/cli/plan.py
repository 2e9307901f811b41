"""The planners: finite, vi, pi, mpi, lp, solve and average."""

from contextlib import suppress
from typing import Any

from mdpplan import api
from mdpplan.cli import options as shared
from mdpplan.cli.batch import Finding, run_batch
from mdpplan.cli.console import Progress, Status
from mdpplan.cli.inputs import discount_note, model_of, settings_of, states_of, values_of
from mdpplan.cli.options import Options, command
from mdpplan.errors import NoFiniteAnswer, UsageError
from mdpplan.model import Model
from mdpplan.output.plans import average_report, solution_report
from mdpplan.output.report import bound
from mdpplan.results import Solution
from mdpplan.solvers.settings import TOLERANCE, given_values
from mdpplan.solvers.steps import together

BATCH = [*shared.READING, shared.ONLY, *shared.WRITING, shared.OUTPUT_DIR, shared.JOBS, shared.PLOT]
ITERATING = [shared.DISCOUNT, *shared.STOPPING, shared.INITIAL_POLICY]
INFINITE = [*ITERATING, shared.EXACT, shared.TRACE, *shared.DETAIL, *BATCH]


@command(shared.FILES, shared.HORIZON, shared.DISCOUNT, shared.TERMINAL_VALUES, shared.EXACT, shared.DETAIL, BATCH)
def finite(options: Options) -> int:
    """Optimal values and policy for 1 to H steps to go.

    Both are n × H matrices, with column i for i steps to go.

    \b
    Examples:
      mdpplan finite robot.txt -H 10
      mdpplan finite models/*.txt -H 10 --output-dir results
    """
    if options.horizon is None:
        raise UsageError("finite needs a horizon: add -H N, or use `mdpplan solve` for an infinite one")
    return run_batch(_plan, options.files, options)


@command(shared.FILES, INFINITE)
def vi(options: Options) -> int:
    """Infinite horizon, by value iteration.

    \b
    Examples:
      mdpplan vi robot.txt -g 0.95
      mdpplan vi company.csv --trace --digits 2
    """
    return run_batch(_plan, options.files, options)


@command(shared.FILES, INFINITE)
def pi(options: Options) -> int:
    """Infinite horizon, by policy iteration.

    \b
    Examples:
      mdpplan pi robot.txt --exact
      mdpplan pi company.csv --initial-policy Advertise --explain
    """
    return run_batch(_plan, options.files, options)


@command(shared.FILES, shared.SWEEPS, INFINITE)
def mpi(options: Options) -> int:
    """Infinite horizon, by modified policy iteration.

    \b
    Example:
      mdpplan mpi company.csv -k 3 --stop change
    """
    return run_batch(_plan, options.files, options)


@command(shared.FILES, shared.DISCOUNT, shared.TOLERANCE, shared.CAP, shared.CHOICES, BATCH)
def lp(options: Options) -> int:
    """Infinite horizon, by linear programming.

    \b
    Example:
      mdpplan lp robot.txt -g 0.95
    """
    return run_batch(_plan, options.files, options)


@command(shared.FILES, INFINITE)
def solve(options: Options) -> int:
    """Infinite horizon, by the quickest route for the model.

    \b
    Example:
      mdpplan solve robot.txt -g 0.99 --format json
    """
    return run_batch(_plan, options.files, options)


@command(shared.FILES, shared.TOLERANCE, shared.CAP, shared.INITIAL_POLICY, BATCH)
def average(options: Options) -> int:
    """Long-run average reward: gain, bias and policy.

    \b
    Example:
      mdpplan average robot.txt
    """
    return run_batch(_average, options.files, options)


def _plan(file: str, options: Options) -> Finding:
    model, horizon, choices = model_of(file, options), options.horizon, options.ties or options.q_values
    settings = settings_of(options, model, textbook=options.trace or options.explain)
    shows = _working(model, options, settings.initial_values) if options.trace or options.explain else []
    steps, tolerance = horizon or options.iterations, options.tolerance or TOLERANCE
    course = _convergence(model, options) if options.plot and not horizon else None
    watch = together(Progress.wanted(not options.progress, file, steps, tolerance), course, *shows)
    if horizon:
        final = values_of(options, "terminal_values", model)
        solution = api.finite_horizon(
            model, horizon, options.discount, terminal_values=final, choices=choices, watch=watch
        )
    else:
        solution = api.run(options.command, model, options.discount, settings._replace(choices=choices, watch=watch))
    report = solution_report(file, model, solution, options.digits, options.ties, options.q_values)
    for show in shows:
        report = show.added_to(report)
    return Finding(
        report, model.notes + solution.notes + discount_note(options, model), *shortfall(file, solution, options),
        lambda plots: plots.plan_figure(file, model, solution.values, solution.policy, course, solution.error_bound),
    )  # fmt: skip


def _average(file: str, options: Options) -> Finding:
    model = model_of(file, options)
    settings = settings_of(options, model)._replace(watch=Progress.wanted(not options.progress, file))
    solution = api.average_reward(model, **settings._asdict())
    complaint = f"{file}: not converged (error bound {bound(solution.error_bound)})"
    return Finding(
        average_report(file, model, solution, options.digits), model.notes + solution.notes,
        Status.DONE if solution.converged else Status.FELL_SHORT, [complaint] * (not solution.converged),
        lambda plots: plots.plan_figure(f"{file}: bias", model, solution.bias, solution.policy),
    )  # fmt: skip


def shortfall(file: str, solution: Solution, options: Options) -> tuple[Status, list[str]]:
    if not solution.fell_short:
        return Status.DONE, []
    if solution.stopped_by != "cap":
        reason = f"floating point cannot prove the tolerance {solution.tolerance:g} here; try `mdpplan pi --exact`"
    elif options.max_iterations:
        reason = f"reached --max-iterations {options.max_iterations}"
    else:
        from mdpplan.solvers.run import default_cap

        cap = default_cap(solution.values.dtype == object, solution.discount)
        reason = f"reached the default cap of {cap:,} sweeps; use `mdpplan pi`, or set --max-iterations"
    return Status.FELL_SHORT, [f"{file}: not converged (error bound {bound(solution.error_bound)}): {reason}"]


def _working(model: Model, options: Options, initial_values: Any) -> list[Any]:
    """The watchers for --explain and --trace."""
    from mdpplan.output.working import Explanation, Trace

    states = states_of(options, model)
    explanation = [Explanation(model, states, options.digits, bool(options.horizon))] if options.explain else []
    return [*explanation, *([Trace(model, states, given_values(model, initial_values))] if options.trace else [])]


def _convergence(model: Model, options: Options) -> Any:
    from mdpplan.solvers.comparison import Convergence

    with suppress(NoFiniteAnswer):
        return Convergence(model, api.solve(model, options.discount).values)
    return None
