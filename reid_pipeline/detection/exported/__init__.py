"""Detectors that come as ONNX or OpenVINO files. They need neither torch nor ultralytics."""
