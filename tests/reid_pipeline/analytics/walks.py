"""Results written from a script of who walks where, so that the right answers are known."""

from collections import defaultdict
from contextlib import closing
from typing import NamedTuple

import numpy as np

from reid_pipeline.analytics.reader import reading
from reid_pipeline.config import Config
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.types import BOX, Clip, Event, Observation, Track
from tests.reid_pipeline.samples import follow

NOON_S = 1_772_366_400  # 2026-03-01 12:00 UTC
RATE_FPS = 5


class Walk(NamedTuple):
    """One track. Its feet pass the spots at an even pace, and its box is 20 by 50 pixels."""

    identity: int
    camera: str
    start_s: float
    end_s: float
    spots: tuple = ((50, 100), (150, 100))
    look: tuple = (1, 0, 0)
    confidence: float = 0.9


def site(cameras=("lobby", "hall"), **keys):
    """Each camera is an id, or a mapping with one."""
    entries = [{"source": "gone.mp4"} | (camera if isinstance(camera, dict) else {"id": camera}) for camera in cameras]
    return Config.model_validate({"cameras": entries, **keys})


def write_results(folder, walks, config, origin_s=NOON_S, events=(), watched=()):
    """Tracks are numbered from 1 in the order of the walks. `events` follow those that name them.

    There is footage where somebody is in view, and of every camera in the `watched` seconds.
    """
    boxes, clips, named, known = defaultdict(list), defaultdict(list), [], set()
    for number, walk in enumerate(walks, start=1):
        times_s = origin_s + np.linspace(walk.start_s, walk.end_s, round(RATE_FPS * (walk.end_s - walk.start_s)) + 1)
        passes_s = np.linspace(times_s[0], times_s[-1], len(walk.spots))
        for time_s in times_s.tolist():
            x, y = (np.interp(time_s, passes_s, axis) for axis in zip(*walk.spots, strict=True))
            box = number, round(RATE_FPS * (time_s - origin_s)) + 1, time_s, (x - 10, y - 50, x + 10, y), 1, False, True
            boxes[int(time_s), walk.camera].append(box)
        look = np.array(walk.look, np.float32) / np.linalg.norm(walk.look)
        clips[int(times_s[0]), walk.camera].append(Clip(number, times_s[0], look, 0.8, (b"crop %d" % number,)))
        kind, track = "matched" if walk.identity in known else "new", Track(walk.camera, 1, number)
        grounds = {"confidence": walk.confidence, "evidence": {"appearance": 2.0}}
        named.append(Event(kind, times_s[0], walk.identity, None, track, times_s[0], **grounds))
        known.add(walk.identity)
    boxes |= {(origin_s + n, c.id): boxes[origin_s + n, c.id] for n in watched for c in config.cameras}
    with closing(ResultsDatabase(folder / "results.db")) as database:
        database.set_meta(settings=config.model_dump(mode="json") | {"model": {"weights": "scripted"}})
        for camera in config.cameras:
            database.add_source(camera.id, 1, (origin_s, origin_s + 1), camera.source, 0)
        for sequence, ((second, camera), seen) in enumerate(sorted(boxes.items()), start=1):
            rows = np.sort(np.array(seen, BOX), order="time_s")
            time_s, own = float(rows["time_s"].max(initial=second)), tuple(clips[second, camera])
            database.observations.add(Observation(camera, 1, sequence, time_s, rows, own))
        follow(database, [*named, *events])
    return reading(folder, config)
