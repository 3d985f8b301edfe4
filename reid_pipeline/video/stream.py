"""One connection to a live camera. A thread takes packets off the wire, so delay never builds up out of sight."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction

import av
from av.container import InputContainer

from reid_pipeline.addresses import redact
from reid_pipeline.config import CameraConfig
from reid_pipeline.types import Frame
from reid_pipeline.video.clock import Cadence, StreamClock
from reid_pipeline.video.decode import (
    LEAST_STEP_S,
    TIMEOUT_S,
    Unreadable,
    check_size,
    explain,
    open_video,
    video_stream,
)
from reid_pipeline.video.pixels import FrameMaker

PATIENCE_S = 0.5  # a frame that has waited longer gives way to a newer one
BACKLOG_BYTES = 32_000_000  # of packets with no key frame among them
BLANK_S = 30.0  # packets but no picture; some cameras send key frames almost this seldom
CLOCK_STEP_S = 1.0
POLL_S = 0.1
TICK = Fraction(1, 1_000_000)
NO_TIMESTAMPS = ("mpjpeg", "mjpeg", "h264", "hevc", "jpeg_pipe")  # FFmpeg makes them up, for 25 frames a second


@dataclass(frozen=True)
class Arrival:
    frame: Frame
    arrived_s: float  # on the monotonic clock


class Connection:
    """Packets wait undecoded, which takes little memory. Whoever reads `arrivals` decodes them."""

    def __init__(self, source: str, video: InputContainer, rate_fps: float, on_drop: Callable[[int], None]) -> None:
        self._source, self._video, self._on_drop = source, video, on_drop
        self._stream = video_stream(video)
        self._decoder = self._stream.codec_context
        self._decoder.thread_count = 1  # the cameras share the cores between them
        self._cadence, self._step_s = Cadence(rate_fps), 1 / rate_fps
        self._utc_s = time.time() - time.monotonic()
        self._backlog: deque[tuple[av.Packet, float]] = deque()
        self._backlog_bytes = 0
        self._changed = threading.Condition()
        self._ended: Unreadable | None = None
        self.closing = threading.Event()

    def arrivals(self, stop: threading.Event, offset_s: float = 0.0) -> Iterator[Arrival]:
        """The frames that are wanted and still fresh, in UTC. It ends with `stop`, and otherwise raises Unreadable."""
        frame_of, number, time_s, patience_s = FrameMaker(), 0, 0.0, PATIENCE_S
        for picture, arrived_s in self._pictures(stop):
            check_size(self._source, picture.width, picture.height)
            taken_s = arrived_s if picture.pts is None else float(picture.pts * TICK)
            number, time_s = number + 1, max(taken_s, time_s + LEAST_STEP_S)
            with self._changed:
                is_wanted = self._cadence.wants(time_s)
                is_stale = bool(self._backlog) and time.monotonic() - arrived_s > patience_s
                if is_wanted and is_stale:
                    self._on_drop(1)
                    patience_s = min(self._step_s, PATIENCE_S)  # once behind, go on to the newest
            if is_wanted and not is_stale:
                patience_s = PATIENCE_S
                yield Arrival(frame_of(picture, number, round(self._utc_s + time_s + offset_s, 6)), arrived_s)

    def receive(self) -> None:
        """The work of the connection's thread."""
        ended = self._problem("the stream has ended")
        try:
            self._receive()
        except av.FFmpegError as error:
            ended = explain(self._source, error)
        except Unreadable as error:
            ended = error
        finally:
            with self._changed:
                self._ended = ended
                self._changed.notify()

    def _receive(self) -> None:
        clock, heard_s, kind = StreamClock(), time.monotonic(), self._video.format.name
        comes_in_bulk = kind in ("hls", "dash") or (kind != "rtsp" and bool(self._video.duration))
        for packet in self._video.demux():  # every stream, or sound alone would keep a dead picture open
            if self.closing.is_set():
                return
            if time.monotonic() - heard_s > TIMEOUT_S:  # a timeout first flushes the frame that FFmpeg held back
                raise self._problem(f"no picture for {TIMEOUT_S:.0f} s")
            if abs(time.time() - time.monotonic() - self._utc_s) > CLOCK_STEP_S:
                raise self._problem("this machine's clock was set, so the stream is timed anew")
            if packet.stream_index == self._stream.index and packet.size:
                if packet.pts is None or kind in NO_TIMESTAMPS:
                    taken_s = heard_s = time.monotonic()
                else:
                    stamp_s = float(packet.pts * packet.time_base)
                    if comes_in_bulk:
                        self.closing.wait(min(clock.early_s(stamp_s, time.monotonic()), TIMEOUT_S))
                    taken_s = clock.place(stamp_s, heard_s := time.monotonic())
                # The decoder hands a packet's timestamp on to its picture, whatever it reorders.
                packet.time_base, packet.pts, packet.dts = TICK, round(taken_s / TICK), None
                self._put(packet, heard_s)

    def _put(self, packet: av.Packet, arrived_s: float) -> None:
        with self._changed:
            is_behind = bool(self._backlog) and arrived_s - self._backlog[0][1] > 2 * PATIENCE_S
            if (is_behind and packet.is_keyframe) or self._backlog_bytes > BACKLOG_BYTES:
                times = sorted(float((waiting.pts or 0) * TICK) for waiting, _ in self._backlog)
                self._on_drop(sum(map(self._cadence.wants, times)))
                self._backlog.clear()
                self._backlog_bytes = 0
            self._backlog.append((packet, arrived_s))
            self._backlog_bytes += packet.size
            self._changed.notify()

    def _pictures(self, stop: threading.Event) -> Iterator[tuple[av.VideoFrame, float]]:
        """A damaged packet costs only its own frames."""
        blank_since_s = None
        while not stop.is_set():
            with self._changed:
                if not self._backlog:
                    if self._ended:
                        raise self._ended
                    self._changed.wait(POLL_S)
                    continue
                packet, arrived_s = self._backlog.popleft()
                self._backlog_bytes -= packet.size
            blank_since_s = blank_since_s or arrived_s
            with suppress(av.FFmpegError):
                for picture in self._decoder.decode(packet):
                    blank_since_s = None
                    yield picture, arrived_s
            if blank_since_s and arrived_s - blank_since_s > BLANK_S:
                raise self._problem(f"no frame could be decoded for {BLANK_S:.0f} s")

    def _problem(self, cause: str) -> Unreadable:
        return Unreadable(f"{redact(self._source)}: {cause}")


@contextmanager
def connect(
    camera: CameraConfig,
    rate_fps: float,
    hwaccel: str | None = None,
    on_drop: Callable[[int], None] = lambda count: None,
) -> Iterator[Connection]:
    """`on_drop` is told of the frames that were wanted at this rate, and for which there was no time."""
    with open_video(camera.source, hwaccel, camera.tls) as video:
        connection = Connection(camera.source, video, rate_fps, on_drop)
        receiver = threading.Thread(target=connection.receive, name="receiver", daemon=True)
        receiver.start()
        try:
            yield connection
        finally:
            connection.closing.set()
            receiver.join()
