import numpy as np
import pytest
import torch

from maf_core import Embedder, InputError


@pytest.fixture
def embedder(checkpoint):
    return Embedder(checkpoint, device="cpu")


def crops(count, seed=0):
    random = np.random.default_rng(seed)
    return [
        random.integers(1 + random.integers(256, size=3), size=(*random.integers(1, 60, 2), 3)).astype(np.uint8)
        for _ in range(count)
    ]


def test_tracklets_of_any_length_and_size_give_unit_rows_in_order(embedder):
    tracklets = [crops(length, seed=length) for length in (9, 1, 150, 2, 4, 3)]
    together = embedder.embed_tracklets(iter(tracklets))
    assert (together.shape, together.dtype) == ((6, embedder.dimension), np.float32)
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(together, [embedder.embed_tracklets([one])[0] for one in tracklets], atol=1e-5)


def test_a_long_tracklet_is_the_mean_of_its_clips_and_the_last_reaches_back(embedder):
    frames = crops(10)
    total = embedder.embed_tracklets([frames[:4], frames[4:8], frames[6:]]).sum(0)
    np.testing.assert_allclose(embedder.embed_tracklets([frames])[0], total / np.linalg.norm(total), atol=1e-5)


def test_crops_reach_the_network_as_rgb_from_0_to_1(embedder, network, clips):
    pixels = (255 * clips).to(torch.uint8)
    embeddings = embedder.embed_tracklets(pixels.permute(0, 1, 3, 4, 2).numpy())
    np.testing.assert_allclose(embeddings, network(pixels / 255).detach(), atol=1e-5)


def test_no_tracklets_give_no_rows(embedder):
    assert embedder.embed_tracklets([]).shape == (0, 32)


@pytest.mark.parametrize(
    "tracklet",
    [[], [np.zeros((8, 4, 3))], [np.zeros((8, 4), np.uint8)], [np.zeros((0, 4, 3), np.uint8)], crops(1)[0]],
    ids=["empty", "float", "grey", "no rows", "a bare crop"],
)
def test_a_bad_tracklet_is_named(embedder, tracklet):
    with pytest.raises(InputError, match=r"tracklets\[1\]"):
        embedder.embed_tracklets([crops(1), tracklet])
