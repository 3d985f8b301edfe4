import numpy as np
import pytest

from reid_pipeline.identity import index


@pytest.mark.parametrize("exact_up_to", [1000, 10])
def test_rows_of_any_length_are_found_again_though_kept_as_bytes(monkeypatch, exact_up_to):
    monkeypatch.setattr(index, "EXACT_UP_TO", exact_up_to)
    rows = np.vstack([np.random.default_rng(0).normal(size=(100, 385)), np.eye(385)[-2:], -np.eye(385)[-2:]])
    rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
    serials = 7 + np.arange(len(rows))
    found = index.PrototypeIndex(serials[:80], rows[:80])
    found.add(serials[80:], rows[80:])
    assert [found.search(row, 1) for row in rows] == serials[:, None].tolist()
