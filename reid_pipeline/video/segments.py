"""A camera's recorded files, each with its place in time."""

import glob
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer

from maf_core import InputError
from reid_pipeline.addresses import redact
from reid_pipeline.video.decode import decode, frame_rate, open_video, video_stream
from reid_pipeline.video.images import images_in, in_order, is_image
from reid_pipeline.video.names import read_name

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mkv", ".webm", ".avi", ".mov", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".flv", ".wmv"),
    *(".asf", ".3gp", ".dav", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"),
}
GUESSED_DURATION = ("mpeg", "mpegvideo")  # FFmpeg goes by the bit rate or the last timestamp, and can be far out
NAME_PRECISION_S = 1.0
TIME_TAGS = ("com.apple.quicktime.creationdate", "creation_time")  # an export from an iPhone keeps only the first true


@dataclass(frozen=True)
class Segment:
    """One file, or one folder of images. Where its start is not known, `place` gives it one."""

    path: Path
    size: int  # in bytes, to notice that the file has changed
    start_s: float | None
    duration_s: float
    width: int
    height: int
    rate_fps: float

    @property
    def span(self) -> tuple[float, float]:
        return self.start_s or 0.0, (self.start_s or 0.0) + self.duration_s


def find_files(source: str) -> list[Path]:
    """The file itself, the videos anywhere under a folder, or a glob's matches, with 2 before 10.

    Where there are no videos, each folder of images stands for one.
    """
    path = Path(source)
    if path.is_file():
        return [path]
    if path.is_dir():
        found = list(path.rglob("*"))
    else:
        # A folder that exists is taken as it is, even if its name has brackets.
        root = next(parent for parent in path.parents if parent.is_dir())
        found = [root / name for name in glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)]  # noqa: PTH207
    found = [file for file in found if file.is_file() and not file.name.startswith(".")]
    # A recorder's thumbnails and indexes lie among its videos.
    files = _videos(found) or _image_folders(source, found) or ([] if path.is_dir() else found)
    if not files:
        cause = "holds no video files or images" if path.is_dir() else "no such file"
        raise InputError(f"{redact(source)}: {cause}; a relative path counts from the config's folder")
    return in_order(files)


def size_of(path: Path) -> int:
    """In bytes, of a video or of a folder's images."""
    return sum(file.stat().st_size for file in (images_in(path) if path.is_dir() else [path]))


def probe(path: Path, zone: tzinfo, forced_fps: float | None = None) -> Segment:
    """Decodes a file's first frame. The start is its container's, until `find_starts` has read the camera's names."""
    with open_video(str(path)) as video:
        first = next(decode(video), None)
        if first is None:
            raise InputError(f"{path}: holds no frame that can be decoded; export it again")
        rate_fps, stated_s = forced_fps or frame_rate(video), 0 if forced_fps else _stated_duration(video)
        created_s = _time_in_container(video.metadata, zone)
    if path.is_dir():
        images = images_in(path)
        start_s, duration_s = _time_of_image(images[0], zone), len(images) / rate_fps
    else:
        start_s, duration_s = created_s, stated_s or _count_frames(path) / rate_fps
    return Segment(path, size_of(path), start_s, duration_s, first.width, first.height, rate_fps)


def place(segments: Sequence[Segment], start_s: float | None, unknown_s: float, offset_s: float = 0) -> list[Segment]:
    """In order of time, each with a start. A file with none follows the one before it, or begins at `unknown_s`.

    `start_s`, from the config, moves them all so that the first begins there. `offset_s` is added last.
    """
    runs: list[list[Segment]] = []  # each file that has a start, with those that follow it
    for segment in segments:
        if segment.start_s is not None or not runs:
            runs.append([])
        runs[-1].append(segment)
    placed: list[Segment] = []
    for segment in chain.from_iterable(sorted(runs, key=lambda run: run[0].span)):
        previous_end_s = placed[-1].span[1] if placed else unknown_s
        # Names give whole seconds, which would leave a false gap or overlap between back-to-back files.
        follows = segment.start_s is None or (placed and abs(segment.start_s - previous_end_s) < NAME_PRECISION_S)
        placed.append(replace(segment, start_s=previous_end_s) if follows else segment)
    placed.sort(key=lambda segment: segment.span)
    shift_s = 0 if start_s is None or not placed else start_s - placed[0].span[0]
    return [replace(segment, start_s=segment.span[0] + shift_s + offset_s) for segment in placed]


def _videos(files: Iterable[Path]) -> list[Path]:
    return [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]


def _image_folders(source: str, files: Sequence[Path]) -> list[Path]:
    counts = Counter(file.parent for file in files if is_image(file))
    for folder, count in counts.items():
        if count < len(images_in(folder)):
            raise InputError(f"{source}: matches only some images of {folder}; give each camera a folder of its own")
    return list(counts)


def _stated_duration(video: InputContainer) -> float:
    """In seconds, or 0 for a raw stream or an unfinished file."""
    if video.format.name in GUESSED_DURATION:
        return 0
    stream, duration, start = video_stream(video), video.duration or 0, video.start_time or 0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # A Matroska segment that keeps its stream's timestamps states when it ends, and not how long it is.
    return (duration - start if "matroska" in video.format.name and start < duration else duration) / av.time_base


def _count_frames(path: Path) -> int:
    with open_video(str(path)) as video:
        return sum(1 for packet in video.demux(video_stream(video)) if packet.size)


def _time_in_container(tags: dict[str, str], zone: tzinfo) -> float | None:
    """FFmpeg marks UTC with a Z. A time with no zone, as in a camera's AVI file, is on the camera's own clock."""
    for tag in TIME_TAGS:
        with suppress(ValueError):
            time = datetime.fromisoformat(tags.get(tag, ""))
            if time.year > 1970:  # a writer with no clock leaves the epoch
                return time.replace(tzinfo=time.tzinfo or zone).timestamp()
    return None


def _time_of_image(path: Path, zone: tzinfo) -> float | None:
    """Images have no container, so the first one's name stands in where it can be read in only one way."""
    stamp = read_name(path).stamp
    if stamp is None or len(stamp.meanings) != 1 or stamp.bare is not None:
        return None
    (time,) = stamp.meanings.values()
    return time.replace(tzinfo=time.tzinfo or zone).timestamp()


def uncovered(span: tuple[float, float], covered: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """The parts of a span of time that lie in none of the others."""
    parts, (start_s, end_s) = [], span
    for from_s, to_s in [*sorted(covered), (math.inf, math.inf)]:
        if start_s < min(from_s, end_s):
            parts.append((start_s, min(from_s, end_s)))
        start_s = max(start_s, to_s)
    return parts
