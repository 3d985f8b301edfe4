"""Observations, events and requests as they are stored. The stores and the results database version this format."""

import json
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from reid_pipeline.types import BOX, Clip, Event, Observation, Request, Stretch, Track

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
    """One line of JSON, without the fields that this kind of event lacks."""
    fields = dict(vars(event))
    if event.track:
        fields |= {"track": event.track.number, "camera": event.track.camera, "startup": event.track.startup}
    return json.dumps({name: value for name, value in fields.items() if value not in (None, {})})


def decode_event(line: str | bytes) -> Event:
    fields = json.loads(line)
    if "track" in fields:
        fields["track"] = Track(fields.pop("camera"), fields.pop("startup"), fields["track"])
    return Event(**fields)


def encode_request(request: Request) -> str:
    return json.dumps(vars(request))


def decode_request(text: str | bytes) -> Request:
    fields = json.loads(text)
    return Request(**fields | {"stretches": decode_stretches(fields["stretches"])})


def decode_stretches(rows: Sequence[Any]) -> tuple[Stretch, ...]:
    """From the lists that JSON makes of them."""
    return tuple(Stretch(Track(*track), start_s, until_s) for track, start_s, until_s in rows)
