import os
import subprocess
import sys
import time

import pytest
from threadpoolctl import threadpool_info

from dvcstat._progress import progress, reporter
from dvcstat._threads import stop_if_cancelled, thread_map


def test_work_runs_on_one_thread_each_and_in_order():
    def limits(item):
        return item, {library["num_threads"] for library in threadpool_info()} - {1}

    assert thread_map(limits, range(4), 2) == [(item, set()) for item in range(4)]


def test_an_interrupt_stops_the_other_workers():
    finished = []

    def work(item):
        if item == 0:
            time.sleep(0.05)
            raise KeyboardInterrupt
        for _ in range(2000):
            time.sleep(0.005)
            stop_if_cancelled()
        finished.append(item)

    with pytest.raises(KeyboardInterrupt):
        thread_map(work, range(4), 2)
    assert not finished


@pytest.mark.parametrize(("verbose", "shown"), [(True, True), ("auto", False), (False, False)])
def test_scripts_are_silent_unless_asked(verbose, shown, capsys):
    with progress(2, "Working", verbose) as advance:
        advance(2)
    assert ("Working" in capsys.readouterr().err) == shown


def test_a_reporter_gets_running_totals():
    calls = []
    token = reporter.set(lambda *call: calls.append(call))
    with progress(3, "Working", "auto") as advance:
        advance(1)
        advance(2)
    reporter.reset(token)
    assert calls == [("Working", 1, 3), ("Working", 3, 3)]


def test_the_limit_survives_the_first_use_of_torch():
    code = """
from threadpoolctl import threadpool_info
from dvcstat._threads import single_threaded
with single_threaded(load_torch=True):
    import torch
    torch.ones(10**6).sum()
    print(max(library["num_threads"] for library in threadpool_info()))
"""
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    assert int(subprocess.check_output([sys.executable, "-c", code], env=environment)) == 1
