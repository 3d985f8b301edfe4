"""Models from outside: ONNX and OpenVINO files, and plugins. Nothing here imports torch."""
