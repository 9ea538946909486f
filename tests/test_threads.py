import time
from threading import Barrier

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from remend.jobs.threads import THREADS, in_parallel, serial_blas


def test_results_come_in_order_from_nested_calls():
    table = in_parallel(lambda row: in_parallel(lambda column: row * column, range(30)), range(30))
    assert np.array_equal(table, np.outer(range(30), range(30)))


def test_the_first_failure_is_raised_and_ends_the_work():
    begun = []

    def work(number):
        begun.append(number)
        time.sleep(0.02 * (number == 0))
        raise ValueError(number)

    with pytest.raises(ValueError, match=r"^0$"):
        in_parallel(work, range(10 * THREADS))
    assert len(begun) <= THREADS


def test_every_core_works_even_after_a_failure():
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda number: 1 / number, [0] * THREADS)
    meeting = Barrier(THREADS, timeout=60)
    assert sorted(in_parallel(lambda _: meeting.wait(), range(THREADS))) == list(range(THREADS))


def test_blas_gets_its_threads_back_after_overlapping_calls():
    def threads():
        return max(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")

    first, second = serial_blas(), serial_blas()
    with threadpool_limits(2, "blas"):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        during = threads()
        second.__exit__(None, None, None)
        assert (during, threads()) == (1, 2)
