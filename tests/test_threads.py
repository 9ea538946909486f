import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from remend.jobs.threads import in_parallel, serial_blas


@pytest.mark.parametrize("batch", [1, 3, 20])
def test_results_come_in_order(batch):
    assert in_parallel(np.square, range(10), batch=batch) == [number**2 for number in range(10)]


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
