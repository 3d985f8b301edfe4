import pytest
import torch
import transformers

from maf_core import InputError
from maf_core.config import MAFConfig
from maf_core.network.maf import MAF
from maf_training.pretrained import load_pretrained_encoder

SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 32, "patch_size": 8}


def saved(kind, folder):
    torch.manual_seed(0)
    if kind == "vit":
        model = transformers.ViTForImageClassification(transformers.ViTConfig(**SIZES, intermediate_size=64))
    else:
        model = transformers.Dinov2Model(transformers.Dinov2Config(**SIZES))
    for parameter in model.parameters():
        parameter.data.normal_(std=0.4)
    model.save_pretrained(folder)
    return model.base_model.eval()


def ours(folder, **changes):
    sizes = {"image_size": (32, 16), "patch": 8, "width": 16, "heads": 2, "encoder_layers": 2} | changes
    network = MAF(MAFConfig(encoder=str(folder), **sizes))
    load_pretrained_encoder(network)
    return network.encoder


@pytest.mark.parametrize(("kind", "options"), [("vit", {"interpolate_pos_encoding": True}), ("dinov2", {})])
def test_our_encoder_equals_transformers_on_a_tall_crop(tmp_path, kind, options):
    theirs, images = saved(kind, tmp_path), torch.rand(2, 3, 32, 16)
    expected = theirs(2 * images - 1, **options).last_hidden_state
    encoder = ours(tmp_path, encoder_layer_scale=kind == "dinov2")
    torch.testing.assert_close(encoder(images), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({}, "encoder_layer_scale: set it to True"), ({"encoder_layer_scale": True, "width": 32}, "of width 32")],
)
def test_sizes_that_do_not_fit_the_encoder_are_refused(tmp_path, changes, message):
    saved("dinov2", tmp_path)
    with pytest.raises(InputError, match=message):
        ours(tmp_path, **changes)
