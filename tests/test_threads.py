import signal
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from gapfit import threads
from gapfit.threads import in_blocks, in_threads, one_blas_thread


@pytest.fixture
def two_cores(monkeypatch):
    pools = threads._libraries()[0]
    monkeypatch.setattr(threads, "_libraries", lambda: (pools, 2))
    with threadpool_limits(2):
        yield


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def thread_after_a_pause(_):
    time.sleep(0.002)
    return threading.get_ident()


def test_items_run_side_by_side_and_come_back_in_order(two_cores):
    both = threading.Barrier(2, timeout=20)
    assert in_threads(lambda item: (both.wait(), item)[1], range(6)) == list(range(6))


def test_a_limit_on_blas_a_small_job_or_a_limit_on_memory_means_one_thread(two_cores):
    with threadpool_limits(1):
        used = in_threads(thread_after_a_pause, range(4))
    used += in_threads(thread_after_a_pause, range(4), cells=100)
    used += in_threads(thread_after_a_pause, range(4), cells=10**8)
    assert set(used) == {threading.get_ident()}


def test_nested_jobs_never_use_more_than_the_cores(two_cores):
    running, counts = [], []

    def inner(item):
        running.append(item)
        counts.append(len(running))
        time.sleep(0.002)
        running.pop()

    in_threads(lambda _: in_threads(inner, range(4)), range(3))
    assert len(counts) == 12
    assert max(counts) <= 2


def test_blas_gets_its_threads_back_when_the_last_user_leaves(two_cores):
    first, second = one_blas_thread(), one_blas_thread()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert blas_threads() == {1}
    second.__exit__(None, None, None)
    assert blas_threads() == {2}


def test_the_earliest_item_gives_the_error_and_no_more_are_begun(two_cores):
    begun, both = [], threading.Barrier(2, timeout=20)

    def fail(item):
        begun.append(item)
        both.wait()
        time.sleep(0.01 * (item == 0))
        raise ValueError(f"item {item}")

    with pytest.raises(ValueError, match="item 0"):
        in_threads(fail, range(10))
    assert sorted(begun) == [0, 1]


def test_ctrl_c_stops_a_helper_in_the_middle_of_its_item(two_cores):
    caller, both, steps = threading.get_ident(), threading.Barrier(2, timeout=20), []

    def work(_):
        both.wait()
        if threading.get_ident() == caller:
            raise KeyboardInterrupt
        for step in range(2000):
            steps.extend(in_threads(thread_after_a_pause, [step], cells=100))

    with pytest.raises(KeyboardInterrupt):
        in_threads(work, range(2))
    assert len(steps) < 2000


def test_ctrl_c_stops_a_helper_that_has_borrowed_the_waiting_callers_core(two_cores):
    caller, both, steps = threading.get_ident(), threading.Barrier(2, timeout=20), []
    working, pressed = set(), threading.Lock()

    def step(number):
        working.add(thread_after_a_pause(number))
        if len(working) == 2 and pressed.acquire(blocking=False):
            signal.pthread_kill(caller, signal.SIGINT)
        steps.append(number)

    def work(_):
        both.wait()
        if threading.get_ident() != caller:
            in_threads(step, range(2000))

    # A process that was started in the background ignores Ctrl-C.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            in_threads(work, range(2))
    finally:
        signal.signal(signal.SIGINT, usual)
    assert len(steps) < 2000


@pytest.mark.parametrize("rows", [0, 7, 10, 11, 95])
def test_blocks_cover_each_row_once(two_cores, rows):
    blocks = in_blocks(np.arange(rows).__getitem__, rows, 10)
    assert np.concatenate(blocks).tolist() == list(range(rows))
    assert max(map(len, blocks)) <= 10
