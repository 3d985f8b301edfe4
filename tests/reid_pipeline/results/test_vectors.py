import numpy as np
import pytest

from reid_pipeline.results.vectors import decode_embedding, encode_embedding


@pytest.mark.parametrize("dimension", [1, 3, 384])
def test_an_embedding_comes_back_all_but_unchanged_from_half_the_bytes(dimension):
    embedding = np.random.default_rng(0).standard_normal(dimension, np.float32)
    embedding /= np.linalg.norm(embedding)
    assert len(data := encode_embedding(embedding)) == 2 * dimension + 1
    assert np.linalg.norm(decode_embedding(data) - embedding) < 5e-4
    assert decode_embedding(embedding.tobytes()).tolist() == embedding.tolist()  # as format 1 stored it
