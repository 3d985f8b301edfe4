import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from maf_core.batching import Batcher
from maf_core.checkpoint import load_network
from maf_core.runtime import TorchRuntime
from maf_core.weights import find_weights


def test_what_arrives_during_a_batch_makes_the_next_ones_by_kind():
    batches, busy = [], threading.Event()

    def double(items):
        batches.append(items)
        busy.set()
        while len(batches) == 1 and len(batcher._waiting) < 7:
            time.sleep(0.001)
        return [2 * item for item in items]

    batcher = Batcher(double, largest=3)
    with ThreadPoolExecutor(8) as pool:
        answers = [pool.submit(batcher, 0, "even")]
        busy.wait()
        answers += [pool.submit(batcher, number, "odd" if number % 2 else "even") for number in range(1, 8)]
    assert [answer.result() for answer in answers] == [2 * number for number in range(8)]
    assert sorted(map(len, batches)) == [1, 1, 3, 3]
    assert all(len({item % 2 for item in batch}) == 1 for batch in batches)


def test_an_error_reaches_its_caller_and_spoils_no_later_batch():
    batcher = Batcher(lambda items: [1 / item for item in items], largest=4)
    with pytest.raises(ZeroDivisionError):
        batcher(0, None)
    assert batcher(4, None) == 0.25


def test_joined_calls_each_get_their_own_embeddings():
    runtime = TorchRuntime(load_network(find_weights()), "cpu")
    calls = [np.random.default_rng(size).integers(256, size=(size, 1, 140, 70, 3), dtype=np.uint8) for size in (2, 1)]
    for clips, embeddings in zip(calls, runtime._embed(calls), strict=True):
        np.testing.assert_allclose(embeddings, runtime(clips), atol=1e-4)
