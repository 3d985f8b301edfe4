"""One id per person across videos: python examples/identity_hook.py yolo26n.pt entrance.mp4 corridor.mp4"""

import sys

import supervision as sv
from trackers import ByteTrackTracker
from ultralytics import YOLO

from reid_plugins import IdentityHook

model, videos = YOLO(sys.argv[1]), sys.argv[2:]
rate_fps = sv.VideoInfo.from_video_path(videos[0]).fps
trackers = [ByteTrackTracker(frame_rate=rate_fps) for _ in videos]

with IdentityHook() as hook:
    for number, frames in enumerate(zip(*map(sv.get_video_frames_generator, videos), strict=False)):
        for camera, tracker, frame in zip(videos, trackers, frames, strict=True):
            found = sv.Detections.from_ultralytics(model(frame, classes=[0], verbose=False)[0])
            people = hook.update(camera, frame, tracker.update(found), time_s=number / rate_fps)
            print(camera, people.data["global_id"].tolist())
