"""One task on many files: in order, going on after a bad one."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from mdpplan.cli.console import Progress, Status, describe, say
from mdpplan.cli.destinations import Pieces, files_for, output_stream, protect, stems, style_of, write, write_files
from mdpplan.cli.inputs import check_combination
from mdpplan.cli.options import Options
from mdpplan.errors import MdpError, UsageError
from mdpplan.files import replacing
from mdpplan.output.render import FORMATS, Style, whole
from mdpplan.output.report import Report

NO_PLOTS = "pictures need matplotlib: pip install 'mdpplan[plot]'"
PICTURES = "png", "svg", "pdf"


class Finding(NamedTuple):
    """What a task makes of one file."""

    report: Report
    notes: Sequence[str] = ()
    status: Status = Status.DONE
    complaints: Sequence[str] = ()  # said even with --quiet
    figure: Callable[[Any], Any] | None = None  # draws the picture, given the plots module


class Job(NamedTuple):
    file: str
    targets: dict[str, str | None]  # its own files, under --output-dir
    picture: str | None


class Done(NamedTuple):
    status: Status
    messages: Sequence[str]  # for standard error
    pieces: Pieces | None = None  # for the shared output


Task = Callable[[str, Options], Finding]


class _NothingToWrite(Exception):
    """Every input failed, so an existing output file is left as it is."""


def run_batch(task: Task, files: Sequence[str], options: Options, also_read: Sequence[str] = ()) -> Status:
    check_combination(options)
    folder = options.output_dir
    style = style_of(options)._replace(shared=len(files) > 1 and not folder)
    jobs = _jobs(files, options, style, folder)
    targets = [path for job in jobs for path in (*job.targets, job.picture)]
    protect([*files, *also_read], [options.output, *targets], options)
    if folder:
        os.makedirs(folder, exist_ok=True)
    work = partial(_attempt, task, options, style)
    if len(files) > 1 and options.jobs > 1:
        from mdpplan.cli.workers import in_workers

        options.progress = False
        return _deliver(in_workers(work, jobs, options.jobs, partial(_failure, style)), len(jobs), options, style)
    options.progress = not options.quiet
    return _deliver(map(work, jobs), len(jobs), options, style)


def _jobs(files: Sequence[str], options: Options, style: Style, folder: str | None) -> list[Job]:
    picture = options.plot
    if style.format == "npz" and not folder and (len(files) > 1 or (not options.output and sys.stdout.isatty())):
        raise UsageError(
            "--format npz writes a binary file for each input: use --output-dir DIR, or -o FILE for just one"
        )
    if picture and picture.lower().rpartition(".")[2] not in PICTURES:
        raise UsageError("--plot writes PNG, SVG or PDF: end the file's name in .png, .svg or .pdf")
    if picture and not find_spec("matplotlib"):
        raise MdpError(NO_PLOTS)
    jobs = []
    for file, stem in zip(files, stems(files) if folder or picture else files):
        own = f"-{stem}".join(os.path.splitext(picture)) if picture and len(files) > 1 else picture
        jobs.append(Job(file, files_for(stem, style, options) if folder else {}, own))
    return jobs


def _attempt(task: Task, options: Options, style: Style, job: Job) -> Done:
    name = "<stdin>" if job.file == "-" else job.file
    try:
        report, notes, status, complaints, figure = task(job.file, options)
        if job.picture and figure:
            plots = import_module("mdpplan.output.plots")
            with replacing(job.picture) as stream:
                plots.save(figure(plots), stream, job.picture.lower().rpartition(".")[2])
        if job.targets:
            write_files({path: whole(report, style, part) for path, part in job.targets.items()})
    except UsageError:
        raise
    except Exception as error:  # whatever one file does, the others are still due
        return _failure(style, job, describe(error, name))
    messages = [f"{name}: note: {note}" for note in notes if not options.quiet] + list(complaints)
    return Done(status, messages, None if job.targets else FORMATS[style.format].write(report, style))


def _failure(style: Style, job: Job, message: str) -> Done:
    line = json.dumps({"file": job.file, "error": message}) + "\n"
    return Done(Status.FAILED, [message], [line] if style.format == "json" and not job.targets else None)


def _deliver(results: Iterator[Done], count: int, options: Options, style: Style) -> Status:
    format, worst, header = FORMATS[style.format], Status.DONE, None
    progress = Progress.wanted(options.quiet or count == 1, options.command)
    written = useful = False
    with suppress(_NothingToWrite), output_stream(options.output) as stream:
        for number, (status, messages, pieces) in enumerate(results, 1):
            worst, useful = worst.worse(status), useful or status != Status.FAILED or options.command == "check"
            Progress.clear()
            for message in messages:
                say(message)
            if pieces is not None:
                pieces = iter(pieces)
                first = next(pieces, "")
                repeated = style.format == "csv" and first == header
                write(stream, [format.between if written else format.opening, "" if repeated else first])
                write(stream, pieces)
                stream.flush()
                written, header = True, first
            if progress:
                progress.show(number / count, f"{number:,} of {count:,} files")
        Progress.clear()
        if (not useful and options.output and os.path.isfile(options.output)) or not written:
            raise _NothingToWrite
        write(stream, [format.closing])
    return worst
