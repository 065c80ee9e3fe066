import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from mien.kernels.cuda.batching import Batcher


def test_callers_that_wait_share_a_batch_and_its_failure():
    sizes, busy, release, arrived = [], threading.Event(), threading.Event(), threading.Semaphore(0)

    def run(values):
        sizes.append(len(values))
        busy.set()
        release.wait()
        if (values < 0).any():
            raise ValueError("negative")
        return [2 * values]

    def call(values):
        arrived.release()
        return batcher(np.array(values))

    batcher = Batcher(run, capacity=100)
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(batcher, np.array([1]))
        busy.wait()
        others = [pool.submit(call, values) for values in ([2, 3], [-4], [5])]
        assert all(arrived.acquire() for _ in others)
        threading.Timer(0.3, release.set).start()
    assert sizes == [1, 4]
    assert first.result()[0] == [2]
    for other in others:
        with pytest.raises(ValueError, match="negative"):
            other.result()
    assert batcher(np.array([7]))[0] == [14]


def test_every_caller_gets_its_own_rows_and_no_batch_is_too_large():
    def run(values):
        assert len(values) <= 5
        return [-values, values + 1]

    batcher, calls = Batcher(run, capacity=5), [np.arange(n % 13 + 1) + 100 * n for n in range(500)]
    with ThreadPoolExecutor(8) as pool:
        for values, (negated, raised) in zip(calls, pool.map(batcher, calls), strict=True):
            assert (negated.tolist(), raised.tolist()) == ((-values).tolist(), (values + 1).tolist())
