"""Taking forgotten people, and what retention no longer keeps, out of observations and events."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from reid_pipeline.types import Event, Interval, Observation


@dataclass(frozen=True)
class Purge:
    """Each time is the one before which that kind of data goes."""

    intervals: Sequence[Interval] = ()
    identities: Collection[int] = ()
    embeddings_s: float = -math.inf
    thumbnails_s: float = -math.inf
    results_s: float = -math.inf

    @property
    def reaches_events(self) -> bool:
        return bool(self.identities) or self.results_s > -math.inf

    def observation(self, observation: Observation) -> Observation:
        """Returns what is left, which is the same object if nothing goes."""
        left = observation.without(self.intervals)
        limit_s = max(self.embeddings_s, self.thumbnails_s)
        is_old = any(clip.time_s < (limit_s if clip.crops else self.embeddings_s) for clip in left.clips)
        if not is_old and (left.boxes["time_s"] >= self.results_s).all():
            return left
        kept = (clip for clip in left.clips if clip.time_s >= self.embeddings_s)
        clips = tuple(clip if clip.time_s >= self.thumbnails_s else replace(clip, crops=()) for clip in kept)
        return replace(left, clips=clips, boxes=left.boxes[left.boxes["time_s"] >= self.results_s])

    def event(self, event: Event) -> list[Event]:
        """Returns what is left, which may be in several pieces."""
        if event.kind == "forgotten":  # it names no footage, and a folder that was away has yet to read it
            return [event]
        if event.time_s < self.results_s or event.identity in self.identities:
            return []
        return event.without([*self.intervals, *(old for old in event.moved if old.start_s < self.results_s)])
