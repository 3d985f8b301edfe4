"""The nouns that the stages share. Every time is in UTC seconds."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

NO_TRACK = 0
BOX = np.dtype(
    [
        ("track", "<i8"),  # from 1, or NO_TRACK
        ("frame", "<i8"),
        ("time_s", "<f8"),
        ("xyxy", "<f4", 4),  # pixels of the source
        ("score", "<f4"),
        ("cut", "?"),  # the tracker may have slid to another person just before this box
        ("feet", "?"),  # the box ends above the picture's lower edge, so its bottom is on the floor
    ]
)


@dataclass(frozen=True)
class Frame:
    number: int  # from 1
    time_s: float
    width: int
    height: int
    pixels: Callable[[int, int], np.ndarray]
    """RGB uint8 at a given width and height. A frame that nobody asks for is never converted."""

    def bgr(self) -> np.ndarray:
        """At full size, as OpenCV's users expect it."""
        return np.ascontiguousarray(self.pixels(self.width, self.height)[..., ::-1])


class Track(NamedTuple):
    """Names one tracker's view of one person. Numbers begin anew at each start-up of a camera."""

    camera: str
    startup: int
    number: int


class Stretch(NamedTuple):
    """Part of a track."""

    track: Track
    start_s: float
    until_s: float = math.inf

    def holds(self, track: Track, time_s: float) -> bool:
        return track == self.track and self.start_s <= time_s < self.until_s


@dataclass(frozen=True)
class Clip:
    """Up to four crops of a track, embedded together."""

    track: int
    time_s: float  # of its last crop; a clip never spans a cut
    embedding: np.ndarray  # float32 (D,), of unit length
    quality: float  # 0..1
    crops: tuple[bytes, ...] = ()  # JPEG


@dataclass(frozen=True)
class Observation:
    """What one camera saw in about a second. Camera, start-up and sequence name it, so a repeat is harmless."""

    camera: str
    startup: int
    sequence: int  # from 1
    time_s: float  # how far the camera has got
    boxes: np.ndarray  # of BOX, in order of time, for the frames that were looked at
    clips: tuple[Clip, ...] = ()
    ended: tuple[int, ...] = ()  # tracks

    def without(self, stretches: Iterable[Stretch]) -> "Observation":
        """Their clips go, and their boxes are left on no track. If it has none of them, it is returned itself."""
        left = self
        for (camera, startup, number), start_s, until_s in stretches:
            if (camera, startup) == (self.camera, self.startup):
                times_s = left.boxes["time_s"]
                theirs = (left.boxes["track"] == number) & (times_s >= start_s) & (times_s < until_s)
                clips = tuple(c for c in left.clips if not (c.track == number and start_s <= c.time_s < until_s))
                if theirs.any() or len(clips) < len(left.clips):
                    left = replace(left, boxes=left.boxes.copy(), clips=clips)
                    left.boxes["track"][theirs] = NO_TRACK
        return left


@dataclass(frozen=True)
class Event:
    """A decision of the linker.

    - `new`: a track shows somebody not seen before.
    - `matched`: a track shows somebody known.
    - `split`: from `start_s` until `end_s` (or for good), a track shows `identity` and not `previous`.
    - `merged`: `previous` is the same person as the older `identity`, and is now an alias of it.
    - `staff`: a user has left `identity` out of the counts.
    - `undone`: a user has taken a correction back. The events that restore the ids follow.
    - `forgotten`: all that is kept of `identity` is to be erased.
    """

    kind: Literal["new", "matched", "split", "merged", "staff", "undone", "forgotten"]
    time_s: float  # of the footage, when it was decided
    identity: int
    previous: int | None = None
    track: Track | None = None
    start_s: float | None = None
    end_s: float | None = None
    from_camera: str | None = None  # where the person was last seen
    confidence: float | None = None
    evidence: Mapping[str, float] = field(default_factory=dict)  # log odds, by cue
    correction: str | None = None  # its name, if a user decided this
    made_s: float | None = None  # when the user did, by the clock


@dataclass(frozen=True)
class Request:
    """What any process can ask of the linker. Its kind and ids are those of the event that will answer it.

    - `split`: the one stretch leaves `identity` for a new id.
    - `undone`: the stretches go from `previous` to `identity`. With none, all of `previous` does.
    - `forgotten`: the stretches are the person's, as far as the results know.
    - `reserved`: ids up to `identity` are taken. No event answers it.
    """

    kind: Literal["merged", "split", "staff", "undone", "forgotten", "reserved"]
    name: str
    identity: int
    previous: int | None = None
    stretches: tuple[Stretch, ...] = ()
    made_s: float | None = None
    after: int | None = None  # the position of the last event that its maker knew of

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.name}"
