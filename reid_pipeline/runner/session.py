"""What recorded and live runs are told besides their config."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reid_pipeline.embedding import Embedder
from reid_pipeline.runner.extensions import OwnDetector, OwnTrackerFactory
from reid_pipeline.runner.recorded.footage import ALWAYS


@dataclass(frozen=True)
class OnRay:
    address: str
    piece_s: int = 0  # of a recording, for one task; 0 keeps files whole
    group: int = 1  # live cameras for one actor


@dataclass(frozen=True)
class Options:
    """What a run is told besides its config."""

    overwrite: bool = False
    skip_damaged: bool = False  # otherwise a file that cannot be opened stops the run before it starts
    period: tuple[float, float] = ALWAYS
    reuse_boxes: Path | None = None  # another results folder
    detector: OwnDetector | None = None
    tracker: OwnTrackerFactory | None = None
    embedder: Embedder | None = None
    cameras: Sequence[str] | None = None  # the ids of those that this process runs; by default all
    ray: OnRay | None = None
