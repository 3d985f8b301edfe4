"""What a store holds, with its vectors made again from crops: the results' crops, or those in its own observations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from reid_pipeline.identity import calibration
from reid_pipeline.identity.assembly import add_clip
from reid_pipeline.identity.sighting import decode_sighting, encode_sighting
from reid_pipeline.results.crops import CropTables
from reid_pipeline.store.protocol import Store, read_all
from reid_pipeline.tracking.observer import Embed
from reid_pipeline.tracking.thumbnails import pixels_of
from reid_pipeline.types import Clip, Observation, Track

SIGHTING = "sighting/"  # how the keys of the gallery's records that hold a vector begin


class NewVectors:
    def __init__(self, store: Store, results: Sequence[CropTables], embed: Embed) -> None:
        """The results have staged their new vectors already. The clips that only the store has are embedded here."""
        self._store, self._results = store, results
        self._others: dict[Track, list[Clip]] = defaultdict(list)
        for _, seen in read_all(store.observations):
            for clip in seen.clips:
                track = Track(seen.camera, seen.startup, clip.track)
                if clip.crops and not self._clips(track, clip.time_s, clip.time_s):
                    self._others[track].append(replace(clip, embedding=embed_crops(embed, [clip.crops])[0], crops=()))

    def records(self) -> dict[str, bytes]:
        """The whole gallery. A sighting keeps all but its embedding, which is that of the clips that it still has."""
        records = self._store.load()
        records.pop(calibration.RECORD, None)  # the linker makes it again, from the new vectors
        for key, record in records.items():
            if key.startswith(SIGHTING) and (sighting := decode_sighting(record)).weight:
                sighting.weight, sighting.embedding, sighting.change = 0.0, None, None
                for clip in self._clips(sighting.track, sighting.start_s, sighting.end_s):
                    add_clip(sighting, clip)
                records[key] = encode_sighting(sighting)
        return records

    def observations(self) -> Iterator[tuple[int, Observation]]:
        """Another folder may have yet to copy them. A clip that has no crops is left out."""
        for position, seen in read_all(self._store.observations):
            clips = (
                replace(clip, embedding=new.embedding)
                for clip in seen.clips
                for new in self._clips(Track(seen.camera, seen.startup, clip.track), clip.time_s, clip.time_s)
            )
            yield position, replace(seen, clips=tuple(clips))

    def _clips(self, track: Track, start_s: float, end_s: float) -> list[Clip]:
        """In order of time, and each once, though live folders hold copies of each other's."""
        clips = {clip.time_s: clip for clip in self._others.get(track, ()) if start_s <= clip.time_s <= end_s}
        clips |= {clip.time_s: clip for crops in self._results for clip in crops.staged(track, start_s, end_s)}
        return [clips[time_s] for time_s in sorted(clips)]


def count_uncropped_sightings(store: Store, results: Sequence[CropTables]) -> int:
    """The gallery's sightings that have an embedding now, and would have none."""
    times_s = defaultdict(list)
    for _, seen in read_all(store.observations):
        for clip in seen.clips:
            if clip.crops:
                times_s[Track(seen.camera, seen.startup, clip.track)].append(clip.time_s)
    sightings = (decode_sighting(record) for key, record in store.load().items() if key.startswith(SIGHTING))
    return sum(
        not any(s.start_s <= time_s <= s.end_s for time_s in times_s.get(s.track, ()))
        and not any(crops.can_embed(s.track, s.start_s, s.end_s) for crops in results)
        for s in sightings
        if s.weight
    )


def embed_crops(embed: Embed, clips: Sequence[Sequence[bytes]]) -> np.ndarray:
    return embed([[pixels_of(crop) for crop in clip] for clip in clips])
