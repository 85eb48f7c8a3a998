"""Run one request from R, and hand back its value, warnings and error as data."""

import atexit
import multiprocessing
import os
import pkgutil
import sys
import traceback
import warnings
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits

from dvcstat._bridge._from_r import from_r, refuse_unknown
from dvcstat._bridge._to_r import to_r
from dvcstat._bridge._wording import message_in_r
from dvcstat._codec import loads
from dvcstat._progress import reporter


def call(
    owner: Any,
    path: str,
    arguments: list[Any],
    options: dict[str, Any],
    table_name: str = "x",
    report: Callable[[str, int, int], Any] | None = None,
) -> dict[str, Any]:
    """Look up a dotted ``path`` and, if it is a function, call it.

    Parameters
    ----------
    owner
        A model, an estimator as R describes it, or None for the package.
    arguments, options
        Positional and named arguments, as R sends them.
    table_name
        What the R user calls the predictors, for messages.
    report
        Draws progress in R. Without it there is silence.
    """
    reply: dict[str, Any] = {}
    token = reporter.set(report or (lambda *state: None))
    with warnings.catch_warnings(record=True) as caught:
        try:
            reply["value"] = to_r(_run(from_r(owner), path, from_r(arguments), from_r(options)))
        except Exception as error:
            reply["error"] = _condition(error, table_name) | {"traceback": traceback.format_exc()}
        finally:
            reporter.reset(token)
    distinct = {str(record.message): record.message for record in caught}
    return reply | {"warnings": [_condition(item, table_name) for item in distinct.values()]}


def revive(content: bytearray) -> Any:
    """The model that R holds as bytes, or the message that says why it cannot be read."""
    try:
        return loads(bytes(content))
    except ValueError as error:
        return str(error)


def enter_fork() -> None:
    """Keep a forked R worker to one thread: its parent's thread pools did not come with it."""
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def stop_workers() -> None:
    """End joblib's worker processes and free their files. R exits without letting Python do so."""
    if multiprocessing.active_children():
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)
        atexit._run_exitfuncs()


def _run(owner: Any, path: str, arguments: list[Any], options: dict[str, Any]) -> Any:
    target = pkgutil.resolve_name(f"dvcstat.{path}") if owner is None else attrgetter(path)(owner)
    if not callable(target):
        return target
    refuse_unknown(options, target)
    return target(*arguments, **options)


def _condition(problem: Any, table_name: str) -> dict[str, str]:
    kind = type(problem).__name__
    message = " ".join([str(problem) or kind, *getattr(problem, "__notes__", [])])
    return {"type": kind, "message": message_in_r(message, table_name)}
