"""An OpenVINO model's int8 linear layers as 1x1 convolutions.

On a CPU with AVX2 and no VNNI, OpenVINO has a fast int8 kernel for convolutions, and for linear layers only one that is
no faster than float32.
"""

from functools import cache
from typing import Any

import numpy as np
import openvino
import openvino.opset13 as ops
from openvino.op import Constant

SLOW_KERNEL = "jit_gemm"
FUSED = {"Add", "Multiply", "Gelu", "FakeQuantize"}  # into a convolution's kernel, if they follow it directly
TO_CHANNELS_FIRST, TO_CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]  # both are free, since the kernel keeps channels last


@cache
def has_slow_linear_layers(core: Any) -> bool:
    """Compiles one int8 linear layer, and looks which kernel it gets."""
    rows = ops.parameter([64, 64], np.float32)
    bounds = [np.float32(bound) for bound in (-1, 2, -1, 2)]
    weights = ops.multiply(ops.convert(np.eye(64, dtype=np.int8), "f32"), np.full((64, 1), 0.5, np.float32))
    layer = ops.matmul(ops.fake_quantize(rows, *bounds, levels=256), weights, False, True)
    nodes = core.compile_model(openvino.Model([layer], [rows]), "CPU").get_runtime_model().get_ops()
    return any(node.get_rt_info()["primitiveType"].astype(str).startswith(SLOW_KERNEL) for node in nodes)


def as_convolutions(model: Any) -> None:
    """Rewrites a model in place. Its shapes must be fixed."""
    for layer in [node for node in model.get_ordered_ops() if _is_int8_linear(node)]:
        _rewrite(layer)
    model.validate_nodes_and_infer_types()


def _is_int8_linear(node: Any) -> bool:
    """Returns whether it is quantised rows times transposed weights, which are int8 with a scale for each row."""
    if node.get_type_name() != "MatMul" or node.get_attributes() != {"transpose_a": False, "transpose_b": True}:
        return False
    rows, weights = _sources(node)
    return (
        (rows.get_type_name(), weights.get_type_name()) == ("FakeQuantize", "Multiply")
        and [source.get_type_name() for source in _sources(weights)] == ["Convert", "Constant"]
        and _sources(weights)[0].get_input_element_type(0) == openvino.Type.i8
        and node.get_input_partial_shape(1).rank == 2
        and _sources(weights)[1].data.shape[-1:] in ((), (1,))
        and node.get_output_partial_shape(0).is_static
    )


def _rewrite(layer: Any) -> None:
    """The rows become one line of a picture, with a channel for each column."""
    whole_numbers, scales = _sources(_sources(layer)[1])
    weights = _sources(whole_numbers)[0].data
    kernel = ops.multiply(ops.convert(Constant(weights[..., None, None]), "f32"), scales.data.reshape(-1, 1, 1, 1))
    line = ops.transpose(ops.reshape(layer.input_value(0), [1, 1, -1, weights.shape[1]], False), TO_CHANNELS_FIRST)
    result = ops.convolution(line, kernel, strides=[1, 1], pads_begin=[0, 0], pads_end=[0, 0], dilations=[1, 1])

    shape, last = list(layer.get_output_shape(0)), layer
    while (follower := _fusable_follower(last)) is not None:
        shape = list(follower.get_output_shape(0))
        follower.input(0).replace_source_output(result.output(0))
        for port in follower.inputs()[1:]:
            port.replace_source_output(ops.reshape(port.get_source_output(), [1, -1, 1, 1], False).output(0))
        follower.validate_and_infer_types()
        result = last = follower
    readers = last.output(0).get_target_inputs()
    rows = ops.reshape(ops.transpose(result, TO_CHANNELS_LAST), shape, False)
    for reader in readers:
        reader.replace_source_output(rows.output(0))


def _fusable_follower(node: Any) -> Any:
    """Returns the node's only reader, if that treats each column by itself, with constants."""
    readers = [port.get_node() for port in node.output(0).get_target_inputs()]
    if len(readers) != 1 or readers[0].get_type_name() not in FUSED:
        return None
    others = _sources(readers[0])[1:]
    by_column = (s.get_type_name() == "Constant" and s.data.size in (1, *s.data.shape[-1:]) for s in others)
    return readers[0] if all(by_column) else None


def _sources(node: Any) -> list[Any]:
    return [value.get_node() for value in node.input_values()]
