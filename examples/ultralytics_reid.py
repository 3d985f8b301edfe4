"""Ultralytics' tracker with MAF: python examples/ultralytics_reid.py yolo26n.pt video.mp4"""

import sys

from ultralytics import YOLO

from reid_plugins.ultralytics import use_maf

model = use_maf(YOLO(sys.argv[1]))
for result in model.track(sys.argv[2], classes=[0], stream=True, verbose=False):
    if result.boxes.is_track:
        print(result.boxes.id.int().tolist())
