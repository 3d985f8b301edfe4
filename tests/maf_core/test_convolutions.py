import numpy as np
import pytest

from maf_core.compiled import Network, import_openvino
from maf_core.optimised import _made_up_clips, int8_network
from maf_core.weights import find_weights

openvino = import_openvino()

from maf_core import convolutions  # noqa: E402

ops = openvino.opset13


def kinds(model):
    return [node.get_type_name() for node in model.get_ops()]


def linear_layer(bias_shape, quantised=True):
    random = np.random.default_rng(0)
    rows = ops.parameter([5, 16], np.float32)
    bounds = [np.float32(bound) for bound in (-1, 1, -1, 1)]
    whole_numbers = ops.convert(random.integers(-60, 60, (8, 16), np.int8), "f32")
    weights = ops.multiply(whole_numbers, random.uniform(0.01, 0.02, (8, 1)).astype(np.float32))
    layer = ops.matmul(ops.fake_quantize(rows, *bounds, levels=256) if quantised else rows, weights, False, True)
    return openvino.Model([ops.add(layer, random.normal(size=bias_shape).astype(np.float32))], [rows])


@pytest.mark.parametrize("bias_shape", [(), (8,), (1, 1, 8), (5, 1), (5, 8)])
def test_a_rewritten_layer_gives_the_same_numbers_whatever_is_added_to_it(bias_shape):
    rows = np.random.default_rng(1).uniform(-1, 1, (5, 16)).astype(np.float32)
    convolutions.as_convolutions(rewritten := linear_layer(bias_shape))
    assert "MatMul" not in kinds(rewritten)
    expected = Network(linear_layer(bias_shape), exact=True)(rows)
    np.testing.assert_allclose(Network(rewritten, exact=True)(rows), expected, atol=0.02, strict=True)


def test_a_layer_on_floats_is_left_alone():
    convolutions.as_convolutions(model := linear_layer((8,), quantised=False))
    assert "Convolution" not in kinds(model)


def test_maf_gives_the_same_embedding_on_a_cpu_with_slow_linear_layers(monkeypatch):
    weights, embeddings, rewritten = find_weights(), [], []
    clip, rewrite = _made_up_clips(weights.config.image_size)[:1], convolutions._rewrite
    monkeypatch.setattr(convolutions, "_rewrite", lambda layer: rewritten.append(rewrite(layer)))
    for is_slow in False, True:
        monkeypatch.setattr(convolutions, "has_slow_linear_layers", lambda core, is_slow=is_slow: is_slow)
        embeddings.append(int8_network(weights)(clip, np.arange(4))[0])
    assert len(rewritten) >= 4 * weights.config.encoder_layers
    assert embeddings[0] @ embeddings[1] > 0.995
