"""Observations -> sightings."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.sighting import FLOOR_TICKS_PER_S, LONGEST_SIGHTING_S, Sighting
from reid_pipeline.types import NO_TRACK, Clip, Observation, Track


@dataclass(frozen=True)
class Growth:
    """What an observation did."""

    sightings: list[Sighting]  # begun, extended or closed, in order of start
    clips: list[tuple[Sighting, Clip]]  # not yet added to their sightings


class Assembler:
    """Knows each open track's newest sighting."""

    def __init__(self, site: SiteConfig, next_serial: int = 1, sightings: Iterable[Sighting] = ()) -> None:
        self._homographies = {camera.id: np.array(camera.homography) for camera in site.cameras if camera.homography}
        self.next_serial = next_serial
        self._open = {sighting.track: sighting for sighting in sightings if sighting.is_open}

    def take(self, observation: Observation) -> Growth:
        source = observation.camera, observation.startup
        touched: dict[int, list[Sighting]] = {}
        for number in {*observation.ended, *observation.boxes["track"].tolist(), *(c.track for c in observation.clips)}:
            if sighting := self._open.get(Track(*source, number)):
                touched[number] = [sighting]

        boxes = observation.boxes[observation.boxes["track"] != NO_TRACK]
        columns = (boxes[name].tolist() for name in ("track", "time_s", "xyxy", "cut"))
        for number, time_s, xyxy, cut, place in zip(*columns, self._on_floor(observation.camera, boxes), strict=True):
            track = Track(*source, number)
            if cut or track not in self._open or time_s - self._open[track].start_s > LONGEST_SIGHTING_S:
                touched.setdefault(number, []).append(self._begin(track, time_s, xyxy))
            sighting = self._open[track]
            sighting.end_s, sighting.last_box = time_s, xyxy
            if place:
                sighting.floor.setdefault(int(time_s * FLOOR_TICKS_PER_S), place)

        clips = []
        for clip in observation.clips:
            if begun := [sighting for sighting in touched.get(clip.track, ()) if sighting.start_s <= clip.time_s]:
                clips.append((begun[-1], clip))
        for number in observation.ended:
            if number in touched:
                self.close(touched[number][-1])
        sightings = [sighting for chain in touched.values() for sighting in chain]
        return Growth(sorted(sightings, key=lambda sighting: sighting.serial), clips)

    def close(self, sighting: Sighting) -> None:
        if sighting.is_open:
            sighting.is_open = False
            del self._open[sighting.track]

    def _begin(self, track: Track, time_s: float, xyxy: list[float]) -> Sighting:
        if before := self._open.get(track):
            self.close(before)
            before.until_s = time_s
        box = xyxy[0], xyxy[1], xyxy[2], xyxy[3]
        self._open[track] = Sighting(
            self.next_serial, track, time_s, time_s, box, box, before.serial if before else None
        )
        self.next_serial += 1
        return self._open[track]

    def _on_floor(self, camera: str, boxes: np.ndarray) -> list[tuple[float, float] | None]:
        """Where each box stands, in metres, if that is known."""
        if camera not in self._homographies:
            return [None] * len(boxes)
        left, _, right, bottom = boxes["xyxy"].T
        x, y, scale = self._homographies[camera] @ [(left + right) / 2, bottom, np.ones(len(boxes))]
        rows = zip(x.tolist(), y.tolist(), scale.tolist(), boxes["feet"], strict=True)
        return [(round(x / scale, 2), round(y / scale, 2)) if feet and scale else None for x, y, scale, feet in rows]


def add_clip(sighting: Sighting, clip: Clip) -> None:
    weight = max(clip.quality, 0.01)
    before = clip.embedding if sighting.embedding is None else sighting.embedding
    change = (clip.embedding - before).astype(np.float32)
    if sighting.embedding is not None:
        # The newest change would shrink as clips come more often, and people would seem easier to know again.
        sighting.change = change if sighting.change is None else max(sighting.change, change, key=lambda c: c @ c)
    sighting.weight += weight
    sighting.embedding = (before + weight / sighting.weight * (clip.embedding - before)).astype(np.float32)
