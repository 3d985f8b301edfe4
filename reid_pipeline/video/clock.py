"""When a live frame was taken, and whether it is wanted."""

import math

MAX_JITTER_S = 1.0  # a frame that is later than this follows a pause, or timestamps that have restarted
MAX_DRIFT = 0.01  # seconds a second; a camera's crystal is far better than that


class StreamClock:
    """Puts one connection's timestamps on our clock. They keep their spacing, so the network's jitter stays out.

    The frame that came through quickest sets the origin. Cameras' own clocks are never trusted.
    """

    def __init__(self) -> None:
        self._origin_s = self._arrived_s = -math.inf

    def early_s(self, stamp_s: float, arrived_s: float) -> float:
        """How far a frame is ahead of its time, as those of a playlist or a file are."""
        return stamp_s + self._origin_s - arrived_s

    def place(self, stamp_s: float, arrived_s: float) -> float:
        late_s = -self.early_s(stamp_s, arrived_s)
        if 0 <= late_s <= MAX_JITTER_S:
            self._origin_s += min(late_s, MAX_DRIFT * (arrived_s - self._arrived_s))
        else:
            self._origin_s = arrived_s - stamp_s
        self._arrived_s = arrived_s
        return stamp_s + self._origin_s


class Cadence:
    """Picks frames at a rate. It allows for jitter, so a camera that sends just that rate loses none."""

    def __init__(self, rate_fps: float) -> None:
        self._step_s, self._due_s = 1 / rate_fps, -math.inf

    def wants(self, time_s: float) -> bool:
        if time_s < self._due_s - self._step_s / 4:
            return False
        is_on_time = time_s < self._due_s + self._step_s / 2
        self._due_s = (self._due_s if is_on_time else time_s) + self._step_s
        return True
