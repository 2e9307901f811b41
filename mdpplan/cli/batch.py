"""One task on many files: in order, going on after a bad one."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

from mdpplan.cli.console import Status, say
from mdpplan.cli.destinations import output_stream, protect, write
from mdpplan.cli.jobs import Done, Task, attempt, failure, jobs_for
from mdpplan.cli.progress import Bar
from mdpplan.cli.request import Options
from mdpplan.errors import UsageError
from mdpplan.output.render import FORMATS


class _NothingToWrite(Exception):
    """Every input failed, so an existing output file is left as it is."""


def run_batch(task: Task, files: Sequence[str], options: Options, also_read: Sequence[str] = ()) -> Status:
    several, folder = len(files) > 1, options.output_dir
    style = options.style._replace(shared=several and not folder)
    if [*files, *options.lists].count("-") > 1:
        raise UsageError("standard input (-) can be read only once")
    if style.format == "npz" and not folder and (several or (not options.output and sys.stdout.isatty())):
        raise UsageError("--format npz writes a binary file for each input: use --output-dir DIR, or -o FILE for one")
    jobs = jobs_for(files, options)
    targets = [path for job in jobs for path in (*job.targets, job.picture)]
    protect([*files, *also_read, *options.lists], [options.output, *targets])
    if folder:
        os.makedirs(folder, exist_ok=True)
    work = partial(attempt, task, options, style)
    if several and options.jobs > 1:
        from mdpplan.cli.workers import in_workers

        return _deliver(in_workers(work, jobs, options.jobs, partial(failure, style)), len(jobs), options)
    return _deliver(map(work, jobs), len(jobs), options)


def _deliver(results: Iterator[Done], count: int, options: Options) -> Status:
    """Say each file's messages, and join the reports in one stream."""
    format, bar = FORMATS[options.style.format], Bar(options.command, options.quiet or count == 1)
    worst, any_reported = Status.DONE, False
    last_first = None  # the first piece of the last report that was written
    with suppress(_NothingToWrite), output_stream(options.output) as stream:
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
        if last_first is None or (not any_reported and os.path.isfile(options.output or "")):
            raise _NothingToWrite
        write(stream, [format.closing])
    return worst
