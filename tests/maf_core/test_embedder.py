import copy
from pathlib import Path

import numpy as np
import pytest
import torch

from maf_core import Embedder, InputError, optimised, runtime
from maf_core.checkpoint import save_checkpoint
from maf_core.compiled import CompiledNetwork, suits_openvino
from maf_core.network.maf import MAF
from maf_core.runtime import FromBytes, FromSlots, choose_device
from maf_core.weights import find_weights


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


@pytest.mark.parametrize("length", [1, 2, 3, 4])
@pytest.mark.parametrize("change", [{}, {"adapter_queries": 0}, {"encoder_skip": True}], ids=str)
def test_a_padded_clip_embeds_as_the_clip_itself(network, clips, change, length):
    network = MAF(network.config.model_copy(update=change)).eval()
    pixels = (255 * clips).to(torch.uint8).permute(0, 1, 3, 4, 2)
    with torch.no_grad():
        padded = FromSlots(copy.deepcopy(network))(pixels, torch.arange(optimised.SLOTS) % length)
        torch.testing.assert_close(padded, FromBytes(network)(pixels[:, :length]))


def test_int8_agrees_with_torch_on_any_length_and_count_and_needs_four_shapes(monkeypatch):
    shapes, call = set(), CompiledNetwork.__call__
    monkeypatch.setattr(
        CompiledNetwork, "__call__", lambda self, *inputs: shapes.add(inputs[0].shape[:2]) or call(self, *inputs)
    )
    fast, exact = Embedder(device="cpu", optimise=True), Embedder(device="cpu")
    frames = optimised._made_up_clips(find_weights().config.image_size)

    def assert_agree(tracklets):
        cosines = fast.embed_tracklets(tracklets) @ exact.embed_tracklets(tracklets).T
        assert cosines.diagonal().min() > 0.98
        assert cosines.argmax(1).tolist() == list(range(len(tracklets)))

    assert_agree([clip[:length] for clip, length in zip(frames, (2, 2, 2, 3, 3, 4, 4, 4), strict=True)])
    assert shapes == {(1, 1), (1, 2), (1, 4)}
    for count in 1, 2, 4, 7:
        assert_agree(frames[:count, :1])
    assert shapes == {(1, 2), (1, 4), (1, 1), (4, 1)}


def test_a_damaged_copy_of_a_checkpoint_leaves_no_compiled_model_for_the_sound_one(network, checkpoint, monkeypatch):
    names = []
    monkeypatch.setattr(optimised, "CompiledNetwork", lambda name, *_: names.append(name) or (lambda *_: [[0]]))
    other = checkpoint.with_name("other.safetensors")
    save_checkpoint(MAF(network.config), other, steps=7, int8=True, fingerprint=find_weights(checkpoint).fingerprint)
    for path in checkpoint, other, checkpoint:
        Embedder(path, device="cpu", optimise=True)
    assert names[0] == names[2] != names[1]


@pytest.fixture
def cards(monkeypatch):
    """Stands in for CUDA. Each entry says whether torch was built for that card."""
    built_for, ones, empty, exists = [], torch.ones, torch.empty, Path.exists

    def run_kernel(size, device):
        if device.type == "cuda" and not built_for[device.index]:
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor debugging...")
        return ones(size)

    class Allocated:
        def __init__(self, size, device):
            self.device = torch.device(device) if device.startswith("cuda") else empty(size, device=device).device

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "device_count", built_for.__len__)
    monkeypatch.setattr(torch, "ones", run_kernel)
    monkeypatch.setattr(torch, "empty", Allocated)
    monkeypatch.setattr(Path, "exists", lambda path: path == Path("/proc/driver/nvidia") or exists(path))
    runtime._is_usable.cache_clear()
    yield built_for
    runtime._is_usable.cache_clear()


@pytest.mark.parametrize(("built_for", "chosen"), [([True], "cuda:0"), ([False], "cpu"), ([False, True], "cuda:1")])
def test_a_card_that_torch_was_not_built_for_is_passed_over_and_named_once(cards, caplog, built_for, chosen):
    cards += built_for
    assert str(choose_device(None)) == chosen
    assert suits_openvino(None) == (chosen == "cpu")
    assert caplog.text.count('cannot run on "cuda:0" (CUDA error: no kernel image') == built_for.count(False)


def test_asking_for_such_a_card_is_refused_with_the_cause(cards):
    cards += [False, True]
    assert str(choose_device("cuda:1")) == "cuda:1"
    with pytest.raises(InputError, match=r"no kernel image .* device\); install a build of torch for this card"):
        choose_device("cuda:0")
