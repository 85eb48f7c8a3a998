"""Spread independent pieces of one fit over threads, with results that do not depend on them."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from dvcstat._input import check_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()
_lock = threading.Lock()
_limits = ExitStack()
_n_holders = 0


def thread_count(n_jobs: Any) -> int:
    """Threads for ``n_jobs``. None is every core, as in BLAS, unless OMP_NUM_THREADS says less."""
    if n_jobs is None:
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return min(_n_cores(), max(int(limit), 1)) if limit.isdigit() else _n_cores()
    count = check_count("n_jobs", n_jobs, -1024)
    if count == 0:
        raise ValueError("n_jobs must be positive, or -1 for every core; got 0.")
    return count if count > 0 else max(_n_cores() + 1 + count, 1)


def thread_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: Any,
    advance: Callable[[int], Any] = lambda steps: None,
) -> list[Result]:
    """Apply ``function`` to each item, each on one core, and ``advance`` by one per item.

    After an error or Ctrl-C, workers stop at their next ``stop_if_cancelled``.
    """
    n_threads = min(thread_count(n_jobs), len(items))
    cancelled = threading.Event()

    def start() -> None:
        _worker.cancelled = cancelled

    def run(item: Item) -> Result:
        with single_threaded():
            return function(item)

    results = []
    with single_threaded(), ExitStack() as stack:
        outcomes: Iterator[Result] = map(function, items)
        if n_threads > 1 and not hasattr(_worker, "cancelled"):
            pool = ThreadPoolExecutor(n_threads, initializer=start)
            stack.callback(pool.shutdown, cancel_futures=True)
            stack.callback(cancelled.set)
            outcomes = pool.map(run, items)
        for outcome in outcomes:
            results.append(outcome)
            advance(1)
    return results


def stop_if_cancelled() -> None:
    """Call this in long loops: it ends a worker whose ``thread_map`` has been interrupted."""
    if hasattr(_worker, "cancelled") and _worker.cancelled.is_set():
        raise CancelledError


@contextmanager
def single_threaded(load_torch: bool = False) -> Iterator[None]:
    """Hold BLAS, OpenMP and torch to one thread, and restore them when the last holder leaves.

    Our matrices are too small to gain from their threads, and sums then have one fixed order.
    Work that will import torch must ask for ``load_torch``.
    """
    global _n_holders
    torch = import_module("torch") if load_torch else sys.modules.get("torch")
    libraries = _libraries(torch is not None)
    if torch is not None:
        # torch applies its own setting on first use in a thread, which would undo our limit.
        torch.get_num_threads()
    # OpenMP's limit belongs to the calling thread, and BLAS's to the whole process.
    with libraries.select(user_api="openmp").limit(limits=1):
        with _lock:
            if _n_holders == 0:
                _limits.enter_context(libraries.select(user_api="blas").limit(limits=1))
            _n_holders += 1
        try:
            yield
        finally:
            with _lock:
                _n_holders -= 1
                if _n_holders == 0:
                    _limits.close()


@cache
def _libraries(with_torch: bool) -> ThreadpoolController:
    # Finding the libraries is slow; importing torch may add some, so it keys the cache.
    return ThreadpoolController()


@cache
def _n_cores() -> int:
    return joblib.cpu_count()
