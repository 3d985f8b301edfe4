"""A random site with what makes counting hard: sparse boxes, lost frames, and tracks that break or change hands."""

from collections import defaultdict
from contextlib import closing

import numpy as np

from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.exports import write_mot
from reid_pipeline.types import BOX, Event, Observation, Track
from tests.reid_pipeline.analytics.walks import NOON_S, site
from tests.reid_pipeline.samples import follow

RATE_FPS, STRIDE, LENGTH_S, PEOPLE = 20, 4, 240, 7
RECTANGLES = {  # left, top, right, bottom, on none of which feet can be exactly
    "lobby": {"desk": (20.001, 20.001, 120.001, 130.001), "mat": (130.001, 60.001, 142.001, 190.001)},
    "hall": {"desk": (90.001, 90.001, 190.001, 190.001), "shelf": (10.001, 10.001, 80.001, 150.001)},
}
DOOR = (40, 160, 100)  # from x to x, at y


def bustling_site(**keys):
    def corners(left, top, right, bottom):
        return [[left, top], [right, top], [right, bottom], [left, bottom]]

    door = {"door": [[DOOR[0], DOOR[2]], [DOOR[1], DOOR[2]]]}
    zones = {camera: {name: corners(*sides) for name, sides in own.items()} for camera, own in RECTANGLES.items()}
    return site([{"id": camera, "zones": zones[camera], "lines": door} for camera in zones], **keys)


def bustle(seed, origin_s=NOON_S):
    """Returns observations and events, each in order of time. Ids come late, and some are revised later still."""
    random, boxes, events = np.random.default_rng(seed), defaultdict(list), []

    def somebody():
        return int(random.integers(PEOPLE)) + 1

    for number in range(1, 41):
        camera, first = str(random.choice(list(RECTANGLES))), STRIDE * int(random.integers((LENGTH_S - 20) * 5))
        frames = np.arange(first, first + random.integers(10, 20 * RATE_FPS), STRIDE)
        frames = frames[(random.random(len(frames)) > 0.2) | (np.arange(len(frames)) % 4 == 0)]
        times_s, spots = origin_s + frames / RATE_FPS, random.uniform(0, 200, (2, 4))
        feet = [np.interp(frames, np.linspace(first, frames[-1], 4), axis) for axis in spots]
        for frame, time_s, x, y in zip(frames, times_s, *random.normal(feet, 2), strict=True):
            boxes[frame // RATE_FPS, camera].append((number, frame + 1, time_s, (x - 10, y - 50, x + 10, y), 1, 0, 1))
        track, times_s, identity = Track(camera, 1, number), times_s.tolist(), somebody()
        events.append(Event("matched", times_s[0] + 1, identity, None, track, times_s[0], confidence=0.9))
        if random.random() < 0.5:
            start_s = float(random.choice(times_s))
            events.append(Event("split", start_s + random.uniform(2, 90), somebody(), identity, track, start_s))
    events.append(Event("merged", origin_s + LENGTH_S + 100, 1, PEOPLE))
    observations = [
        Observation(camera, 1, n + 1, origin_s + n + 0.8, np.sort(np.array(boxes[n, camera], BOX), order="time_s"))
        for n in range(LENGTH_S)
        for camera in RECTANGLES
    ]
    return observations, sorted(events, key=lambda event: event.time_s)


def write_bustle(folder, seed, config, origin_s=NOON_S):
    """Writes finished results, with their MOTChallenge files."""
    observations, events = bustle(seed, origin_s)
    with closing(ResultsDatabase(folder / "results.db")) as database:
        database.set_meta(settings=config.model_dump(mode="json") | {"model": {"weights": "scripted"}})
        for camera in config.cameras:
            source = database.add_source(camera.id, 1, (origin_s, origin_s + LENGTH_S), camera.source, 0)
            database.finish_source(source, LENGTH_S * RATE_FPS, None)
        database.observations.add(*observations)
        follow(database, events)
        write_mot(config, folder, database)
