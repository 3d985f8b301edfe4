"""What a live run shows of itself, to the page and to the metrics."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from reid_pipeline.types import Frame

State = Literal["connecting", "up", "down"]
BEHIND = 100  # messages that wait for a sink which answers


@dataclass(frozen=True)
class CameraHealth:
    """Counts are since the process started."""

    camera: str
    state: State  # "connecting" until the first attempt has ended one way or the other
    problem: str | None  # why it is down; it holds no password
    seen_s: float | None  # the time of the newest frame that was looked at
    delay_s: float  # from that frame's arrival until the stages were done with it
    frames: int  # looked at
    dropped: int  # wanted, but there was no time for them
    connections: int
    size: tuple[int, int] | None = None  # to which its pictures are scaled; known from its first


@dataclass(frozen=True)
class SinkHealth:
    """Counts are since the process started."""

    sink: str
    problem: str | None = None  # why it is down; it holds no secret
    waiting: int = 0  # messages in the log that it has not got to
    sent: int = 0
    failures: int = 0

    @property
    def state(self) -> Literal["up", "behind", "down"]:
        return "down" if self.problem else "behind" if self.waiting > BEHIND else "up"


@dataclass(frozen=True)
class Snapshot:
    """The last frame of a camera's newest observation. Any thread may ask for its pixels."""

    frame: Frame
    startup: int
    boxes: np.ndarray  # of BOX, on this very frame, with those on no track


class LiveCameras(Protocol):
    """Safe to call from any thread."""

    def health(self) -> list[CameraHealth]:
        """Of the cameras that this process runs."""

    def snapshot(self, camera: str) -> Snapshot | None:
        """None while the camera is down, or if another process runs it."""
