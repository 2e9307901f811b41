"""`--jobs`: files in other processes. A worker that dies costs only the file that killed it."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import islice

from mdpplan.cli.jobs import Done, Job
from mdpplan.cli.process import Terminated, leave_on_termination, prepare_process
from mdpplan.cli.progress import Bar
from mdpplan.storage import compiled

Work = Callable[[Job], Done]
AHEAD = 8  # jobs per worker that may be finished but not yet printed


def in_workers(work: Work, jobs: list[Job], count: int, failure: Callable[[Job, str], Done]) -> Iterator[Done]:
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    waiting = deque(jobs)
    while waiting:
        try:
            yield from _in_pool(work, waiting, min(count, len(waiting), 2 * compiled.threads))
        except BrokenProcessPool:
            # Any of the running jobs may be to blame, so the oldest is tried alone.
            job = waiting.popleft()
            try:
                yield from _in_pool(work, deque([job]), 1)
            except BrokenProcessPool:
                yield failure(job, f"{job.file}: the process working on it died (out of memory?)")


def _in_pool(work: Work, waiting: deque[Job], count: int) -> Iterator[Done]:
    """Results in order. A job leaves `waiting` once its result is out."""
    # Forking a process that has threads is unsafe.
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _prepare)
    running: deque[Future[Done] | None] = deque()
    try:
        while waiting:
            for job in islice(waiting, len(running), AHEAD * count):
                running.append(None if job.file == "-" else pool.submit(_finished, work, job))
            future = running.popleft()
            yield future.result() if future else work(waiting[0])
            waiting.popleft()
    finally:
        for worker in multiprocessing.active_children() if waiting else ():
            worker.terminate()
        pool.shutdown(cancel_futures=True)


def _finished(work: Work, job: Job) -> Done:
    leave_on_termination()
    try:
        done = work(job)
        return done._replace(pieces=None if done.pieces is None else list(done.pieces))
    except Terminated:  # unfinished files are now removed, but the pool would have us carry on
        os._exit(1)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _prepare() -> None:
    prepare_process()
    compiled.threads, Bar.allowed = 1, False
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
