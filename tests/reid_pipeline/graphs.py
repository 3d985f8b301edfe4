"""Made-up ONNX files, written in ONNX's own text form."""

import numpy as np
import onnx
import onnx.parser


def write_graph(path, signature, body, metadata=None, external=False, **constants):
    """`signature` reads like "(float[1,3,8,8] x) => (float[1,4] y)". The body may name the constants."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> made_up {signature} {{ {body} }}')
    for name, values in constants.items():
        array = np.asarray(values)
        array = array.astype(np.float32) if array.dtype == float else array
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.helper.set_model_props(model, metadata or {})
    onnx.save(model, path, save_as_external_data=external, location=f"{path.name}.data", size_threshold=0)
    return path


def write_colour_model(path):
    """A ReID model whose embedding is the mean colour of four stripes."""
    body = "a = AveragePool<kernel_shape=[8,16], strides=[8,16]>(x) y = Flatten(a)"
    return write_graph(path, "(float[N,3,32,16] x) => (float[N,12] y)", body)


class MeanColour:
    """A user's own embedder."""

    fingerprint = "mean-colour"

    def embed_tracklets(self, tracklets):
        return [np.mean([crop.mean((0, 1)) for crop in crops], 0) - 100 for crops in tracklets]
