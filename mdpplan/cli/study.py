"""Commands that judge against the optimum: evaluate and compare."""

from mdpplan import api
from mdpplan.cli import options as shared
from mdpplan.cli.batch import Finding, run_batch
from mdpplan.cli.console import Progress, Status
from mdpplan.cli.inputs import discount_note, model_of, policy_of, settings_of, values_of
from mdpplan.cli.options import Options, command
from mdpplan.cli.plan import BATCH, shortfall
from mdpplan.errors import UsageError
from mdpplan.output.plans import evaluation_report
from mdpplan.output.studies import comparison_report
from mdpplan.solvers import comparison
from mdpplan.solvers.problem import chosen_discount, settle


@command(
    shared.FILES, shared.POLICY, shared.DISCOUNT, shared.HORIZON, shared.TERMINAL_VALUES, shared.STOPPING,
    shared.EXACT, BATCH,
)  # fmt: skip
def evaluate(options: Options) -> int:
    """The value of a given policy, and where it loses.

    With -H the policy may be an n × H matrix. With --iterations N, the values after N sweeps.

    \b
    Examples:
      mdpplan evaluate company.csv --policy Save,Advertise,Save,Advertise
      mdpplan evaluate robot.txt --policy uniform -H 10
    """
    if options.policy is None:
        raise UsageError("evaluate needs a policy: add --policy with a list of actions, a file, or `uniform`")
    return run_batch(_evaluate, options.files, options)


@command(
    shared.FILE, shared.DISCOUNT, shared.STOPPING, shared.INITIAL_POLICY, shared.READING, shared.WRITING, shared.PLOT
)
def compare(options: Options) -> int:
    """VI, PI and MPI (1 to 10 sweeps) side by side.

    \b
    Example:
      mdpplan compare company.csv
    """
    return run_batch(_compare, [options.file], options)


def _evaluate(file: str, options: Options) -> Finding:
    model = model_of(file, options)
    policy, settings = policy_of(options, model), settings_of(options, model)
    settings = settings._replace(watch=Progress.wanted(not options.progress, file))
    final = values_of(options, "terminal_values", model)
    evaluation = api.evaluate_policy(
        model, policy, options.discount, horizon=options.horizon, terminal_values=final, **settings._asdict()
    )
    own = evaluation.own
    return Finding(
        evaluation_report(file, model, evaluation, options.digits, isinstance(policy, str)),
        model.notes + own.notes + discount_note(options, model), *shortfall(file, own, options),
        lambda plots: plots.plan_figure(file, model, own.values, own.policy),
    )  # fmt: skip


def _compare(file: str, options: Options) -> Finding:
    model = model_of(file, options)
    settings = settings_of(options, model, textbook=True)._replace(watch=Progress.wanted(options.quiet, file))
    problem = settle(model, chosen_discount(model, options.discount, api.DEFAULT_DISCOUNT))
    optimum, entries = comparison.compare(model, problem, settings)
    complaints = [line for entry in entries for line in shortfall(f"{file}: {entry.label}", entry.solution, options)[1]]
    return Finding(
        comparison_report(file, model, optimum, entries), model.notes + optimum.notes + discount_note(options, model),
        Status.FELL_SHORT if complaints else Status.DONE, complaints,
        lambda plots: plots.comparison_figure(file, entries),
    )  # fmt: skip
