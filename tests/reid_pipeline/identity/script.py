"""Hand-written scenes for the linker: who walks where, and what they look like."""

from dataclasses import dataclass, field

import numpy as np

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.linker import Linker
from reid_pipeline.types import BOX, Clip, Observation

LOOKS = dict(zip("ABCDEFGH", np.eye(32, dtype=np.float32), strict=False))


@dataclass
class Walk:
    camera: str
    start: int
    looks: list  # one for each second: a letter, a vector, or None for no clip
    left: float = 0.0
    cuts: tuple = ()  # seconds from the start
    quality: float = 0.9
    number: int = field(default=0, init=False)


def observations(*walks):
    for number, walk in enumerate(walks, start=1):
        walk.number = number
    seconds = {second for walk in walks for second in range(walk.start, walk.start + len(walk.looks) + 15)}
    for sequence, second in enumerate(sorted(seconds), start=1):
        for camera in sorted({walk.camera for walk in walks}):
            here = [walk for walk in walks if walk.camera == camera and 0 <= second - walk.start < len(walk.looks)]
            boxes, clips = [], []
            for walk in here:
                age, xyxy = second - walk.start, (walk.left, 0, walk.left + 40, 100)
                boxes.append((walk.number, second + 1, second, xyxy, 0.9, age in walk.cuts, True))
                if (look := walk.looks[age]) is not None:
                    vector = LOOKS[look] if isinstance(look, str) else look.astype(np.float32)
                    clips.append(Clip(walk.number, second, vector, walk.quality))
            ended = tuple(walk.number for walk in here if second == walk.start + len(walk.looks) - 1)
            yield Observation(camera, 1, sequence, float(second), np.array(boxes, BOX), tuple(clips), ended)


def link(*walks, **site):
    """The events, and each walk's identities in the end, one for each of its sightings."""
    linker = Linker(SiteConfig.model_validate(site), {})
    events = [event for observation in observations(*walks) for event in linker.link(observation)]
    return events, identities(linker.gallery, walks)


def identities(gallery, walks):
    return [[s.identity for s in gallery.sightings.values() if s.track.number == walk.number] for walk in walks]


def cameras(*names, **settings):
    return [{"id": name, "source": "unused.mp4", **settings} for name in names]
