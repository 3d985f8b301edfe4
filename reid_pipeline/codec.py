"""Observations and events as they are stored. The stores and the results database version this format."""

import json
import struct
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from reid_pipeline.types import BOX, Clip, Event, Interval, Observation, Track

LENGTH = struct.Struct("<I")


def pack(header: dict[str, Any], blobs: Sequence[bytes]) -> bytes:
    """A length, that much JSON, and the blobs, whose sizes the JSON lists."""
    text = json.dumps(header | {"blobs": [len(blob) for blob in blobs]}, separators=(",", ":")).encode()
    return b"".join([LENGTH.pack(len(text)), text, *blobs])


def unpack(data: bytes) -> tuple[dict[str, Any], list[bytes]]:
    start = LENGTH.size + LENGTH.unpack_from(data)[0]
    header, blobs = json.loads(data[LENGTH.size : start]), []
    for size in header.pop("blobs"):
        blobs.append(data[start : start + size])
        start += size
    return header, blobs


def encode_observation(observation: Observation) -> bytes:
    header = {name: getattr(observation, name) for name in ("camera", "startup", "sequence", "time_s", "ended")}
    header["clips"] = [[clip.track, clip.time_s, clip.quality, len(clip.crops)] for clip in observation.clips]
    blobs = [observation.boxes.tobytes()]
    for clip in observation.clips:
        blobs += [clip.embedding.astype("<f4").tobytes(), *clip.crops]
    return pack(header, blobs)


def decode_observation(data: bytes) -> Observation:
    header, blobs = unpack(data)
    rest = iter(blobs)
    boxes = np.frombuffer(next(rest), BOX)
    clips = tuple(
        Clip(track, time_s, np.frombuffer(next(rest), "<f4"), quality, tuple(next(rest) for _ in range(crops)))
        for track, time_s, quality, crops in header.pop("clips")
    )
    return Observation(boxes=boxes, clips=clips, ended=tuple(header.pop("ended")), **header)


def encode_event(event: Event) -> str:
    """Returns one line of JSON, without the fields that this kind of event lacks."""
    intervals = [_flat(vars(event.about(interval)), Interval._fields) for interval in event.intervals]
    return json.dumps(_flat(vars(event) | {"intervals": tuple(intervals)}, vars(event)))


def decode_event(line: str | bytes) -> Event:
    fields = _with_track(json.loads(line))
    intervals = tuple(Interval(**_with_track(interval)) for interval in fields.pop("intervals", ()))
    return Event(intervals=intervals, aliases=tuple(fields.pop("aliases", ())), **fields)


def decode_intervals(rows: Iterable[Any]) -> tuple[Interval, ...]:
    """Takes the lists that JSON makes of intervals."""
    return tuple(Interval(Track(*track), start_s, end_s) for track, start_s, end_s in rows)


def _flat(values: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    fields = {name: values[name] for name in names if values[name] or isinstance(values[name], int | float)}
    if track := fields.get("track"):
        fields |= {"track": track.number, "camera": track.camera, "startup": track.startup}
    return fields


def _with_track(fields: dict[str, Any]) -> dict[str, Any]:
    if "track" in fields:
        fields["track"] = Track(fields.pop("camera"), fields.pop("startup"), fields["track"])
    return fields
