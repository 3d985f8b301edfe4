"""Leaving frames undecoded that nobody looks at and no other frame refers to."""

from collections.abc import Callable

import av

Needless = Callable[[float, float], bool]
"""Takes the times of a frame that exists and of a later one. Returns whether the later one may be left out."""

MAX_AHEAD_S = 1.0  # of the last picture; a packet that is further on may have a broken timestamp


class Skipper:
    """Lets the decoder drop B-frames of H.264, and counts them, so that the other frames keep their numbers.

    It stops at the first sign of damage, since a frame that cannot be decoded takes no number.
    In H.265, a frame that is marked as no reference may still be one for a higher temporal layer.
    """

    def __init__(self, needless: Needless) -> None:
        self._needless, self._is_trusted = needless, True
        self._last: tuple[int, float] | None = None  # the last picture's stamp and time
        self._ahead: dict[int, bool] = {}  # the stamps of later packets, and whether each may be dropped

    def prepare(self, packet: av.Packet) -> None:
        """Tells the decoder whether it may drop this packet."""
        if packet.is_corrupt:
            self._is_trusted = False
        if (decoder := packet.stream.codec_context).name == "h264":
            decoder.skip_frame = "NONREF" if self._note(packet) else "DEFAULT"

    def note_refused(self, packet: av.Packet) -> None:
        """Takes a packet that the decoder found damaged, and so did not drop."""
        self._is_trusted = False
        self._ahead = {stamp: may_go for stamp, may_go in self._ahead.items() if stamp != packet.pts}

    def dropped_before(self, picture: av.VideoFrame, time_s: float) -> int:
        """Returns how many frames were dropped between the last picture and this one."""
        stamp = picture.pts
        if stamp is None or (self._last and stamp <= self._last[0]) or picture.interlaced_frame:
            self._is_trusted = False  # stamps no longer give times, or each field may be a packet
        if stamp is None:
            return 0
        missing = [may_go for other, may_go in self._ahead.items() if other < stamp]
        self._ahead = {other: may_go for other, may_go in self._ahead.items() if other > stamp}
        self._last = stamp, time_s
        if not all(missing):  # the decoder has lost frames, and would have lost the B-frames among them too
            self._is_trusted = False
            return 0
        return len(missing)

    def _note(self, packet: av.Packet) -> bool:
        """Only a frame between two known ones may go, so the last of a file never does."""
        if not (self._is_trusted and self._last and packet.time_base) or packet.pts is None or packet.is_discard:
            return False
        (last, last_s), stamp, unit_s = self._last, packet.pts, float(packet.time_base)
        if stamp in self._ahead or not 0 < (stamp - last) * unit_s < MAX_AHEAD_S:
            return False
        before = max((other for other in self._ahead if other < stamp), default=last)
        times_s = (round(last_s + (each - last) * unit_s, 6) for each in (before, stamp))
        self._ahead[stamp] = stamp < max(self._ahead, default=last) and self._needless(*times_s)
        return self._ahead[stamp]
