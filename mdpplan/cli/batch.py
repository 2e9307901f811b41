"""One task on many files: in order, going on after a bad one."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from importlib.util import find_spec
from itertools import chain
from typing import Any, NamedTuple

from mdpplan.cli.console import Bar, Status, describe, note_lines, say
from mdpplan.cli.destinations import Pieces, files_for, output_stream, protect, stems, write, write_files
from mdpplan.cli.request import Output, Request
from mdpplan.errors import MdpError, UsageError
from mdpplan.formats.text.files import replacing
from mdpplan.formats.text.source import shown_name
from mdpplan.output.render import FORMATS, whole
from mdpplan.output.report import Report, Style

NO_PLOTS = "pictures need matplotlib: pip install 'mdpplan[plot]'"
PICTURES = "png", "svg", "pdf"


class Finding(NamedTuple):
    """What a task makes of one file."""

    report: Report
    notes: Sequence[str] = ()
    status: Status = Status.DONE
    complaints: Sequence[str] = ()  # said even with --quiet
    figure: Callable[[Any], Any] | None = None  # draws the picture, given the plots module


Task = Callable[[str, Request], Finding]


class Job(NamedTuple):
    file: str
    targets: dict[str, str | None]  # its own files, under --output-dir
    picture: str | None


class Done(NamedTuple):
    status: Status
    messages: Sequence[str]  # for standard error
    pieces: Pieces | None = None  # for the shared output
    reported: bool = True  # False if the task raised an error


class _NothingToWrite(Exception):
    """Every input failed, so an existing output file is left as it is."""


def run_batch(
    task: Task, files: Sequence[str], request: Request, also_read: Sequence[str] = (), parts: Sequence[str] = ()
) -> Status:
    """`parts` are the text files that --output-dir gets for each input; by default, one with the whole report."""
    output, several = request.output, len(files) > 1
    folder = output.output_dir
    style = output.style._replace(shared=several and not folder)
    if [*files, *request.inputs].count("-") > 1:
        raise UsageError("standard input (-) can be read only once")
    if style.format == "npz" and not folder and (several or (not output.output and sys.stdout.isatty())):
        raise UsageError("--format npz writes a binary file for each input: use --output-dir DIR, or -o FILE for one")
    jobs = _jobs(files, output, parts)
    targets = [path for job in jobs for path in (*job.targets, job.picture)]
    protect([*files, *also_read, *request.inputs], [output.output, *targets])
    if folder:
        os.makedirs(folder, exist_ok=True)
    work = partial(_attempt, task, request, style)
    if not several or output.jobs == 1:
        return _deliver(map(work, jobs), len(jobs), request)
    from mdpplan.cli.workers import in_workers

    named = [job for job in jobs if job.file != "-"]  # only this process can read its standard input
    with closing(in_workers(partial(_printed, work), named, output.jobs, partial(_crashed, style))) as results:
        in_order = (work(job) if job.file == "-" else next(results) for job in jobs)
        return _deliver(in_order, len(jobs), request)


def _jobs(files: Sequence[str], output: Output, parts: Sequence[str]) -> list[Job]:
    picture, folder = output.plot, output.output_dir
    if picture and _kind(picture) not in PICTURES:
        raise UsageError("--plot writes PNG, SVG or PDF: end the file's name in .png, .svg or .pdf")
    if picture and not find_spec("matplotlib"):
        raise MdpError(NO_PLOTS)
    jobs = []
    for file, stem in zip(files, stems(files) if folder or picture else files):
        own = f"-{stem}".join(os.path.splitext(picture)) if picture and len(files) > 1 else picture
        jobs.append(Job(file, files_for(os.path.join(folder, stem), output.style, parts) if folder else {}, own))
    return jobs


def _attempt(task: Task, request: Request, style: Style, job: Job) -> Done:
    """Do the task, write the file's own outputs, and hand back the rest."""
    try:
        report, notes, status, complaints, figure = task(job.file, request)
        if job.picture and figure:
            from mdpplan.output import plots

            with replacing(job.picture) as stream:
                plots.save(figure(plots), stream, _kind(job.picture))
        if job.targets:
            write_files({path: whole(report, style, part) for path, part in job.targets.items()})
    except UsageError:
        raise
    except Exception as error:  # whatever one file does, the others are still due
        return _failure(style, job, describe(error, shown_name(job.file)))
    pieces = None if job.targets else FORMATS[style.format].write(report, style)
    return Done(status, [*note_lines(job.file, notes, request.output.quiet), *complaints], pieces)


def _printed(work: Callable[[Job], Done], job: Job) -> Done:
    """The result with its text already made, as a worker must send it."""
    done = work(job)
    return done._replace(pieces=None if done.pieces is None else list(done.pieces))


def _failure(style: Style, job: Job, message: str) -> Done:
    line = json.dumps({"file": job.file, "error": message}) + "\n"
    return Done(Status.FAILED, [message], [line] if style.format == "json" and not job.targets else None, False)


def _crashed(style: Style, job: Job) -> Done:
    return _failure(style, job, f"{job.file}: the process working on it died (out of memory?)")


def _deliver(results: Iterator[Done], count: int, request: Request) -> Status:
    """Say each file's messages, and join the reports in one stream."""
    output = request.output
    format, bar = FORMATS[output.style.format], Bar(request.command, output.quiet or count == 1)
    worst, any_reported = Status.DONE, False
    last_first = None  # the first piece of the last report that was written
    with suppress(_NothingToWrite), output_stream(output.output) as stream:
        for number, done in enumerate(results, 1):
            worst, any_reported = worst.worse(done.status), any_reported or done.reported
            Bar.clear()
            for message in done.messages:
                say(message)
            if done.pieces is not None:
                pieces = iter(done.pieces)
                first = next(pieces, "")
                write(stream, [format.opening if last_first is None else format.between])
                write(stream, pieces if format.has_header and first == last_first else chain([first], pieces))
                stream.flush()
                last_first = first
            bar.show(number / count, f"{number:,} of {count:,} files")
        Bar.clear()
        if last_first is None or (not any_reported and os.path.isfile(output.output or "")):
            raise _NothingToWrite
        write(stream, [format.closing])
    return worst


def _kind(picture: str) -> str:
    return picture.lower().rpartition(".")[2]
