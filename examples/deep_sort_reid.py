"""deep-sort-realtime with MAF: python examples/deep_sort_reid.py yolo26n.pt video.mp4"""

import sys

from ultralytics import YOLO

from reid_plugins.deep_sort import DeepSort

tracker = DeepSort()
for result in YOLO(sys.argv[1]).predict(sys.argv[2], classes=[0], stream=True, verbose=False):
    boxes = [([x1, y1, x2 - x1, y2 - y1], score, "person") for x1, y1, x2, y2, score, _ in result.boxes.data.tolist()]
    tracks = tracker.update_tracks(boxes, frame=result.orig_img)
    print([int(track.track_id) for track in tracks if track.is_confirmed() and not track.time_since_update])
