from types import SimpleNamespace

import numpy as np
import pytest

from maf_core import InputError
from reid_pipeline.config import ModelConfig
from reid_pipeline.embedding import find_embedder

TRACKLETS = [[np.zeros((4, 2, 3), np.uint8)]] * 2


def loaded(*answers):
    left = iter(answers)
    own = SimpleNamespace(fingerprint="mine", embed_tracklets=lambda tracklets: next(left))
    return find_embedder(ModelConfig(), own).load()


def test_an_own_embedders_rows_become_unit_float32_also_if_they_are_zero():
    rows = loaded([[3, 4], [0, 0]]).embed_tracklets(TRACKLETS)
    assert rows.dtype == np.float32
    np.testing.assert_allclose(rows, [[0.6, 0.8], [0.5**0.5] * 2], rtol=1e-6)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (np.ones((3, 2)), r"returned \(3, 2\); return a row for each tracklet: \(2, 2\)"),
        (np.ones((2, 5)), r"returned \(2, 5\)"),
        (np.full((2, 2), np.nan), "returned NaN"),
        ({"features": 1}, "returned dict"),
    ],
)
def test_rows_that_would_spoil_a_gallery_are_refused(answer, message):
    embedder = loaded(np.ones((2, 2)), answer)
    embedder.embed_tracklets(TRACKLETS)
    with pytest.raises(InputError, match=message):
        embedder.embed_tracklets(TRACKLETS)


def test_an_own_embedder_needs_a_fingerprint():
    with pytest.raises(InputError, match="embedder: needs a fingerprint"):
        find_embedder(ModelConfig(), SimpleNamespace(embed_tracklets=len))
