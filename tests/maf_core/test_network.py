import pytest
import torch
from torch.nn import functional as F

from maf_core.network.maf import MAF


@pytest.mark.parametrize("frames", [1, 2, 4])
def test_images_and_clips_give_unit_vectors_of_one_size(network, clips, frames):
    embeddings = network(clips[:, :frames])
    assert embeddings.shape == (3, 32)
    torch.testing.assert_close(embeddings.norm(dim=1), torch.ones(3))


def test_a_clip_is_not_the_mean_of_its_images(network, clips):
    mean = F.normalize(sum(network(clips[:, [frame]]) for frame in range(4)))
    assert (network(clips) - mean).abs().max() > 1e-3


def test_the_adapter_knows_the_order_of_frames(network, clips):
    assert (network(clips) - network(clips.flip(1))).abs().max() > 1e-5
    network.adapter.frame_positions.data.zero_()
    assert (network(clips) - network(clips.flip(1))).abs().max() < 1e-5


def test_an_embedding_does_not_depend_on_its_batch(network, clips):
    torch.testing.assert_close(network(clips)[1:2], network(clips[1:2]))


@pytest.mark.parametrize("change", [{}, {"motion_layers": 0}, {"adapter_queries": 0}, {"maps_read_patches": True}])
def test_parts_are_distributions_with_invertible_matrices(network, clips, change):
    network = MAF(network.config.model_copy(update=change))
    network.part_heads.affines[-1].weight.data *= 1000
    parts = network.parts(network.encode(clips)[:, 0])
    torch.testing.assert_close(parts.maps.sum((2, 3)), torch.ones(3, 10))
    assert parts.keypoints.abs().max() < 1
    assert torch.linalg.svdvals(parts.affines).min() > 0.199
