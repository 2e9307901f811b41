"""When to load the compiled kernels, and how to run them on every core.

Loading Numba takes about half a second. Callers report the plain work that they are about to do, and the kernels
are loaded once that adds up to `threshold`, so a small job never waits for them.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Work is counted in entries of a sparse product, about a nanosecond each. A Python session that has met one large
# model will meet more, so it loads early; the command, whose process ends with the job, raises the threshold.
threshold: float = 4e7
ONE_JOB = 4e8
smallest = 3_000  # for less work than this, calling a kernel costs more than NumPy takes
threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WORK_PER_THREAD = 100_000  # less than this does not repay waking a thread

_work = 0.0


@cache
def installed(package: str) -> bool:
    """Whether a package of the `fast` extra may be used."""
    return not os.environ.get("MDPPLAN_PLAIN") and find_spec(package) is not None


def work_so_far() -> float:
    return _work


def repaid(work: float) -> bool:
    """Count `work`, and say whether to do it in compiled code."""
    global _work
    _work += work
    return _work >= threshold and installed("numba")


@cache
def kernels() -> Any:
    return import_module("mdpplan.storage.kernels")


@cache
def jit(function: Function, reorder_sums: bool = False) -> Function:
    """`function` as machine code that releases the GIL, cached on disk."""
    import numba

    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"} if reorder_sums else False}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # neither the package nor the home folder is writable
        return numba.njit(function, **options)


def pool() -> Any:
    """This process's helper threads. Numba's own pool would kill a child that the user's program forks."""
    return _pool_of(os.getpid())


@cache
def _pool_of(process: int) -> Any:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(threads)


def in_parallel(kernel: Callable[..., Any], count: int, work: float, *arguments: Any) -> list[Any]:
    """Call `kernel(first, last, *arguments)` on slices of `range(count)`, side by side."""
    parts = max(1, min(threads, int(work // WORK_PER_THREAD)))
    cuts = [count * part // parts for part in range(parts + 1)]
    others = [pool().submit(kernel, *cuts[part : part + 2], *arguments) for part in range(1, parts)]
    return [kernel(0, cuts[1], *arguments), *(other.result() for other in others)]


def ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
    """Each item with its result, in order. Other threads work on a few items while this one fetches the next."""
    waiting: deque[tuple[Item, Any]] = deque()
    for item in items:
        waiting.append((item, pool().submit(function, item)))
        if len(waiting) > 2 * threads:
            oldest, future = waiting.popleft()
            yield oldest, future.result()
    yield from ((item, future.result()) for item, future in waiting)
