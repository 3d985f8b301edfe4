import numpy as np
import pytest

from maf_core import InputError
from maf_core.export import export_int8, export_onnx
from maf_core.weights import find_weights


@pytest.mark.parametrize(("frames", "shape"), [(1, [3, 32, 16]), (4, [4, 3, 32, 16])])
def test_onnx_equals_torch_at_any_batch_size(network, checkpoint, clips, frames, shape):
    from onnxruntime import InferenceSession

    weights = find_weights(checkpoint)
    export_onnx(weights, path := checkpoint.with_suffix(".onnx"), frames)
    session = InferenceSession(path, providers=["CPUExecutionProvider"])
    assert session.get_inputs()[0].shape == ["batch", *shape]
    assert session.get_modelmeta().custom_metadata_map["fingerprint"] == weights.fingerprint
    assert b"encoder.py" not in path.read_bytes()
    for batch in (clips[:1, :frames], clips[:, :frames]):
        (embeddings,) = session.run(["embeddings"], {"pixels": batch.reshape(-1, *shape).numpy()})
        np.testing.assert_allclose(embeddings, network(batch).detach(), atol=1e-5)


def test_int8_copies_keep_the_first_fingerprint_steps_and_splits(checkpoint):
    source = copy = find_weights(checkpoint)
    for name in ("once.safetensors", "twice.safetensors"):
        export_int8(copy, checkpoint.with_name(name))
        copy = find_weights(checkpoint.with_name(name))
        assert (copy.fingerprint, copy.steps, copy.splits) == (source.fingerprint, 7, {"prid2011": 3})


def test_int8_does_not_overwrite_its_source(checkpoint):
    before = checkpoint.read_bytes()
    with pytest.raises(InputError, match="the checkpoint itself"):
        export_int8(find_weights(checkpoint), checkpoint)
    assert checkpoint.read_bytes() == before
