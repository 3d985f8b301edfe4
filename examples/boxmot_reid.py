"""boxmot's BoT-SORT with MAF: python examples/boxmot_reid.py yolo26n.pt video.mp4"""

import sys

from ultralytics import YOLO

from reid_plugins.boxmot import BotSort

tracker = BotSort()
for result in YOLO(sys.argv[1]).predict(sys.argv[2], classes=[0], stream=True, verbose=False):
    tracks = tracker.update(result.boxes.data.cpu().numpy(), result.orig_img)
    print(tracks[:, 4].astype(int).tolist())
