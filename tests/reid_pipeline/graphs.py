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
