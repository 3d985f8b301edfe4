"""Ultralytics' tracker with MAF as a file: python examples/ultralytics_onnx.py yolo26n.pt video.mp4"""

import sys

from ultralytics import YOLO

from reid_plugins.ultralytics import export_tracker

tracker = export_tracker("maf-tracker")  # needed once; the rest runs without reid-pipeline
for result in YOLO(sys.argv[1]).track(sys.argv[2], tracker=str(tracker), classes=[0], stream=True, verbose=False):
    if result.boxes.is_track:
        print(result.boxes.id.int().tolist())
