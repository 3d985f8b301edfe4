import json

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from maf_core import InputError
from maf_core.checkpoint import load_network, save_checkpoint
from maf_core.network.maf import MAF
from maf_core.weights import find_weights, is_hub_id


def rewrite(path, change):
    with safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["maf"])
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    change(header)
    save_file(tensors, path, {"maf": json.dumps(header)})


def test_a_checkpoint_loads_with_nothing_else(network, checkpoint, clips):
    weights = find_weights(checkpoint.parent)
    assert (weights.config, weights.steps, weights.splits) == (network.config, 7, {"prid2011": 3})
    assert torch.equal(load_network(weights)(clips), network(clips))


def test_a_checkpoint_is_as_readable_as_any_new_file(checkpoint):
    (plain := checkpoint.with_name("plain")).touch()
    assert checkpoint.stat().st_mode == plain.stat().st_mode


def test_int8_is_smaller_and_embeds_alike_under_the_same_fingerprint(network, checkpoint, clips):
    save_checkpoint(network, path := checkpoint.with_name("int8.safetensors"), 7, int8=True)
    assert path.stat().st_size < 0.5 * checkpoint.stat().st_size
    assert find_weights(path).fingerprint == find_weights(checkpoint).fingerprint
    torch.testing.assert_close(load_network(find_weights(path))(clips), network(clips), atol=0.01, rtol=0)


def test_the_fingerprint_follows_weights_and_preprocessing_only(network, checkpoint):
    def fingerprint(network):
        save_checkpoint(network, checkpoint, steps=99)
        return find_weights(checkpoint).fingerprint

    original = find_weights(checkpoint).fingerprint
    assert fingerprint(network) == original
    darker = MAF(network.config.model_copy(update={"pixel_mean": (0.1, 0.1, 0.1)}))
    darker.load_state_dict(network.state_dict())
    assert fingerprint(darker) != original
    network.encoder.class_token.data[0, 0, 0] += 1e-3
    assert fingerprint(network) != original


def test_a_header_need_not_name_splits(checkpoint):
    rewrite(checkpoint, lambda header: header.pop("splits"))
    assert find_weights(checkpoint).splits == {}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(version=2), "format 2 is too new"),
        (lambda header: header.update(steps=0), "untrained"),
        (lambda header: header["config"].update(width=64), "do not fit its own config"),
    ],
)
def test_an_unusable_checkpoint_is_refused(checkpoint, change, message):
    rewrite(checkpoint, change)
    with pytest.raises(InputError, match=message):
        load_network(find_weights(checkpoint))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_text("hello"),
        lambda path: path.write_bytes(path.read_bytes()[:-100]),
        lambda path: save_file({"other": torch.zeros(1)}, path),
    ],
    ids=["text", "cut short", "another model"],
)
def test_other_files_are_not_taken_for_checkpoints(checkpoint, spoil):
    spoil(checkpoint)
    with pytest.raises(InputError, match="not a whole MAF checkpoint"):
        find_weights(checkpoint)


@pytest.mark.parametrize("int8", [False, True])
def test_one_wrong_bit_in_the_tensors_is_refused(network, checkpoint, int8):
    save_checkpoint(network, checkpoint, 7, int8=int8)
    content = bytearray(checkpoint.read_bytes())
    content[-1000] ^= 1
    checkpoint.write_bytes(content)
    with pytest.raises(InputError, match="its tensors are damaged"):
        find_weights(checkpoint)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.safetensors: no such file"):
        find_weights(tmp_path / "gone.safetensors")


def test_local_names_are_not_taken_for_hub_ids(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs/small").mkdir(parents=True)
    assert is_hub_id("owner/model")
    assert not any(map(is_hub_id, ["runs/small", "runs/gone.safetensors", "model", "a/b/c"]))
