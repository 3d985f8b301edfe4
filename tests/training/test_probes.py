import pytest
import torch

from maf_core import InputError
from maf_core.checkpoint import load_network
from maf_core.config import MAFConfig
from maf_core.network.maf import MAF
from maf_core.weights import find_weights
from maf_training import probes
from maf_training.datasets import read_dataset


@pytest.fixture
def trials(data):
    return read_dataset("folder", data / "site").trials


def test_swapped_tokens_ruin_a_network_whose_tokens_carry_the_embedding(trained, trials):
    scores = probes.probe(load_network(find_weights(trained)), trials)
    assert (scores[probes.OWN].cmc[0], scores[probes.SWAPPED].cmc[0]) == (1, 0)


def test_the_bundled_weights_tokens_carry_the_embedding(trials):
    scores = probes.probe(load_network(find_weights()), trials)
    assert scores[probes.OWN].cmc[0] - scores[probes.SWAPPED].cmc[0] > 0.5


def test_swapped_tokens_expose_a_network_that_lives_on_its_skip(tiny_model, trials):
    torch.manual_seed(0)
    scores = probes.probe(MAF(MAFConfig(**tiny_model, encoder_skip=True, layer_scale=1e-3)).eval(), trials)
    assert scores[probes.OWN].cmc[0] == scores[probes.SWAPPED].cmc[0] == 1


def test_a_clip_beats_the_mean_of_its_frames_if_the_adapter_passes_over_covered_ones(tiny_model, trials, monkeypatch):
    def covered_scores(read_frames):
        """Returns the clip's mAP and the mean's, with an adapter that sees only these frames of a clip."""

        def visibility(features):
            logits = torch.full(features[:, :, 1:, 0].shape, -100.0)
            logits[:, read_frames if features.shape[1] > 1 else [0]] = 0
            return logits

        monkeypatch.setattr(network.adapter, "visibility", visibility)
        scores = probes.probe(network, trials)
        return scores[probes.COVERED_CLIP].mean_ap, scores[probes.COVERED_MEAN].mean_ap

    torch.manual_seed(0)
    network = MAF(MAFConfig(**tiny_model, pooled_tokens=True, layer_scale=0.1)).eval()
    monkeypatch.setattr(probes, "COVER", 1)
    (of_clean, mean), (of_covered, _) = covered_scores([0, 3]), covered_scores([1, 2])
    assert of_covered < mean < of_clean == 1


def test_a_plain_encoder_has_nothing_to_probe(tiny_model, trials):
    with pytest.raises(InputError, match="plain encoder"):
        probes.probe(MAF(MAFConfig(**tiny_model | {"fusion_layers": 0})), trials)
