import torch

from maf_core.checkpoint import load_network, save_checkpoint
from maf_core.weights import find_weights
from scripts.average_weights import average


def test_an_average_lies_at_its_share_of_the_way_and_has_its_own_fingerprint(network, checkpoint, tmp_path):
    later = {name: parameter.detach().clone() for name, parameter in network.named_parameters()}
    for parameter in network.parameters():
        parameter.data += 1
    save_checkpoint(network, earlier := tmp_path / "earlier.safetensors", steps=1, splits={"ilids-vid": 2})

    average(checkpoint, earlier, 0.25, mean := tmp_path / "mean.safetensors")

    for name, parameter in load_network(find_weights(mean)).named_parameters():
        torch.testing.assert_close(parameter, later[name] + 0.25)
    assert len({find_weights(path).fingerprint for path in (checkpoint, earlier, mean)}) == 3
    assert find_weights(mean).splits == {"prid2011": 3, "ilids-vid": 2}  # it has met the people of both
