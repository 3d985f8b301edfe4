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


def test_a_block_gives_its_first_token_alone_as_among_the_others(network):
    block, tokens = network.fusion.blocks[0], torch.randn(2, 5, 32)
    torch.testing.assert_close(block(tokens, first_only=True), block(tokens)[:, :1])


@pytest.mark.parametrize("change", [{}, {"motion_layers": 0}, {"adapter_queries": 0}])
def test_pooled_tokens_are_the_only_way_to_the_embedding(network, clips, change):
    network = MAF(network.config.model_copy(update={"pooled_tokens": True, **change})).eval()
    features = network.encode(clips)
    swapped = network.fuse(features, network.tokens(features.roll(1, 0)))
    torch.testing.assert_close(swapped, network.fuse(features).roll(1, 0))
    assert (swapped - network.fuse(features)).abs().max() > 0.1


def test_the_pooling_adapter_reads_least_of_the_frame_that_is_unlike_the_others(network, clips):
    network = MAF(network.config.model_copy(update={"pooled_tokens": True})).eval()
    features = network.encode(torch.stack([clips[0, 0], clips[0, 0], 1 - clips[0, 0], clips[0, 0]])[None])
    shares = network.adapter.weights(features).unflatten(2, (4, -1)).sum(3).mean((0, 1))
    assert shares[2] < 0.5 * shares[0]


@pytest.mark.parametrize(("penalty", "ratio"), [(0, 1), (3, 1 / 8)])
def test_a_half_covered_frame_counts_for_less_even_where_it_shows(network, clips, monkeypatch, penalty, ratio):
    network = MAF(network.config.model_copy(update={"pooled_tokens": True, "cover_penalty": penalty})).eval()
    features = network.encode(clips[:1, [0, 0]])
    logits = torch.full(features[:, :, 1:, 0].shape, 50.0)
    logits[:, 1, logits.shape[2] // 2 :] = -50
    monkeypatch.setattr(network.adapter, "visibility", lambda _: logits)
    clear, covered = network.adapter.weights(features).unflatten(2, (2, -1))[0, 0, :, 0]
    assert (covered / clear).item() == pytest.approx(ratio, rel=1e-4)


def test_motion_tokens_that_the_fusion_does_not_read_are_made_only_for_the_part_maps(network, clips):
    network, calls = MAF(network.config.model_copy(update={"fusion_reads_motion": False})).eval(), []
    network.motion.register_forward_hook(lambda *_: calls.append("motion"))
    network(clips)
    assert not calls
    network.parts(network.encode(clips)[:, 0])
    assert calls


def test_an_embedding_does_not_depend_on_its_batch(network, clips):
    torch.testing.assert_close(network(clips)[1:2], network(clips[1:2]))


@pytest.mark.parametrize(
    "change", [{}, {"motion_layers": 0}, {"adapter_queries": 0}, {"maps_read_patches": True}, {"pooled_tokens": True}]
)
def test_parts_are_distributions_with_invertible_matrices(network, clips, change):
    network = MAF(network.config.model_copy(update=change))
    network.part_heads.affines[-1].weight.data *= 1000
    parts = network.parts(network.encode(clips)[:, 0])
    torch.testing.assert_close(parts.maps.sum((2, 3)), torch.ones(3, 10))
    assert parts.keypoints.abs().max() < 1
    assert torch.linalg.svdvals(parts.affines).min() > 0.199
