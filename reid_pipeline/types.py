"""The nouns that the stages share. Every time is in UTC seconds."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

NO_TRACK = 0
NOBODY = 0  # the id of footage whose person was forgotten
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


class Interval(NamedTuple):
    """Part of a track, from its start until before its end. Footage never changes, so this names it for good."""

    track: Track
    start_s: float
    end_s: float = math.inf

    def holds(self, time_s: float) -> bool:
        return self.start_s <= time_s < self.end_s

    def without(self, others: Iterable["Interval"]) -> list["Interval"]:
        """Returns the pieces that none of the others covers, in order of time."""
        track, start_s, end_s = self
        pieces = []
        for other in sorted(other for other in others if other.track == track):
            pieces.append(Interval(track, start_s, min(other.start_s, end_s)))
            start_s = max(start_s, other.end_s)
        return [piece for piece in [*pieces, Interval(track, start_s, end_s)] if piece.start_s < piece.end_s]

    def within(self, others: Iterable["Interval"]) -> list["Interval"]:
        """Returns the pieces that the others cover."""
        return self.without(self.without(others))


def subtract(intervals: Iterable[Interval], others: Sequence[Interval]) -> tuple[Interval, ...]:
    return tuple(piece for interval in intervals for piece in interval.without(others))


@dataclass(frozen=True)
class Clip:
    """The best of about four crops of a track, embedded together."""

    track: int
    time_s: float  # of its last crop; a clip never spans a cut
    embedding: np.ndarray  # float32 (D,), of unit length
    quality: float  # 0..1
    crops: tuple[bytes, ...] = ()  # small picture files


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

    def without(self, intervals: Iterable[Interval]) -> "Observation":
        """Drops their clips, and leaves their boxes on no track. If it has none of them, it is returned itself."""
        left = self
        for (camera, startup, number), start_s, end_s in intervals:
            if (camera, startup) == (self.camera, self.startup):
                times_s = left.boxes["time_s"]
                theirs = (left.boxes["track"] == number) & (times_s >= start_s) & (times_s < end_s)
                clips = tuple(c for c in left.clips if not (c.track == number and start_s <= c.time_s < end_s))
                if theirs.any() or len(clips) < len(left.clips):
                    left = replace(left, boxes=left.boxes.copy(), clips=clips)
                    left.boxes["track"][theirs] = NO_TRACK
        return left


@dataclass(frozen=True)
class Event:
    """A change to the ledger.

    - `new`: a track shows somebody not seen before.
    - `matched`: a track shows somebody known.
    - `split`: from `start_s` until `end_s` (or for good), a track shows `identity` and not `previous`.
    - `merged`: `previous` is the same person as `identity`, and is now an alias of it. Its `intervals` have moved.
    - `staff`: a user has left `identity` out of the counts.
    - `undone`: a user has taken a correction back. `identity` and its `aliases` are back, and the events that
      restore the ids follow.
    - `forgotten`: all that is kept of `identity` and its `aliases` is to be erased.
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
    intervals: tuple[Interval, ...] = ()
    aliases: tuple[int, ...] = ()

    @property
    def moved(self) -> tuple[Interval, ...]:
        """Holds the intervals that now show `identity`, whatever the kind of event."""
        if self.track is None or self.start_s is None:
            return self.intervals
        return (Interval(self.track, self.start_s, math.inf if self.end_s is None else self.end_s),)

    def about(self, interval: Interval) -> "Event":
        end_s = None if interval.end_s == math.inf else interval.end_s
        return replace(self, track=interval.track, start_s=interval.start_s, end_s=end_s)

    def without(self, intervals: Sequence[Interval]) -> list["Event"]:
        """Returns the events that say the same of all other footage, and nothing of this."""
        left = subtract(self.moved, intervals)
        if left == self.moved:
            return [self]
        if self.track is None:
            return [replace(self, intervals=left)]
        later = replace(self, kind="matched") if self.kind == "new" else self
        return [(later if index else self).about(piece) for index, piece in enumerate(left)]
