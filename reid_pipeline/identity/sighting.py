"""The unit that gets an identity: an interval of a track with no cut in it, and its clips."""

from dataclasses import dataclass, field

import numpy as np

from reid_pipeline.codec import pack, unpack
from reid_pipeline.types import Track

LONGEST_SIGHTING_S = 40.0  # cameras cut their tracks more often than this; searches by time rely on it
FLOOR_TICKS_PER_S = 2

Box = tuple[float, float, float, float]


@dataclass(eq=False, slots=True)
class Sighting:
    serial: int  # counts up over the whole site
    track: Track
    start_s: float
    end_s: float
    first_box: Box
    last_box: Box
    follows: int | None = None  # the serial of the track's sighting before the cut
    until_s: float | None = None  # when the track's next sighting starts
    is_open: bool = True
    is_settled: bool = False  # the online linker has had its last look
    identity: int | None = None  # a replica of the ledger's, or a private label where ids are not revised
    weight: float = 0.0  # its clips' qualities, summed
    embedding: np.ndarray | None = None  # its clips' mean, weighted by quality
    floor: dict[int, tuple[float, float]] = field(default_factory=dict)  # metres, by tick of the clock
    change: np.ndarray | None = None  # the largest, from its earlier clips' mean to a clip
    camera: str = field(init=False)  # the track's, which every cue asks for

    def __post_init__(self) -> None:
        self.camera = self.track.camera


VECTORS = "embedding", "change"
HEADER = [name for name in Sighting.__slots__ if name not in (*VECTORS, "camera")]


def encode_sighting(sighting: Sighting) -> bytes:
    header = {name: getattr(sighting, name) for name in HEADER}
    blobs = [vector.astype("<f4").tobytes() for name in VECTORS if (vector := getattr(sighting, name)) is not None]
    return pack(header | {"floor": list(sighting.floor.items())}, blobs)


def decode_sighting(record: bytes) -> Sighting:
    fields, blobs = unpack(record)
    fields["track"], fields["floor"] = Track(*fields["track"]), {tick: (x, y) for tick, (x, y) in fields["floor"]}
    fields.update(zip(VECTORS, (np.frombuffer(blob, "<f4") for blob in blobs), strict=False))
    return Sighting(**fields)
