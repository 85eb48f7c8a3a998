"""Progress of long work: a bar in a terminal or notebook, and silence in scripts."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from dvcstat._input import check_choice

Advance = Callable[[int], Any]

# R sets this to a function of (description, done, total), and draws the bar itself.
reporter: ContextVar[Callable[[str, int, int], Any] | None] = ContextVar("reporter", default=None)


@contextmanager
def progress(total: int, description: str, verbose: Any) -> Iterator[Advance]:
    """Yield a function that records so many steps done. Call it from this thread only.

    With ``verbose="auto"`` the bar appears in interactive use, once the work has taken a second.
    """
    automatic = check_choice("verbose", verbose, ("auto", True, False)) == "auto"
    report = reporter.get()
    interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if verbose and report is not None:
        done = 0

        def advance(steps: int) -> None:
            nonlocal done
            done += steps
            report(description, done, total)

        yield advance
    elif interactive if automatic else verbose:
        from tqdm import tqdm

        with tqdm(total=total, desc=description, delay=int(automatic), leave=not automatic) as bar:
            yield bar.update
    else:
        yield lambda steps: None
