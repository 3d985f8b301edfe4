"""One person's way through the cameras as a single video, in which everybody else is blurred."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from maf_core import InputError
from reid_pipeline.analytics.paths import SOURCE, Paths, parts
from reid_pipeline.analytics.people import find_person
from reid_pipeline.analytics.reader import Period, Reader
from reid_pipeline.analytics.report import moment
from reid_pipeline.analytics.seek import Seeker
from reid_pipeline.analytics.stays import Stay, camera_visits
from reid_pipeline.results.annotate import annotate, hide, write_timed_video
from reid_pipeline.results.coordinates import read_coordinates, stored_size
from reid_pipeline.results.hiding import Whereabouts
from reid_pipeline.results.mot import TIME, corners
from reid_pipeline.video.decode import frame_rate, open_video
from reid_pipeline.video.pixels import resized
from reid_pipeline.video.segments import size_of

CAPTION = 0.06  # of the picture's height, in a band below it


def write_journey(reader: Reader, identity: int, period: Period, path: Path) -> int:
    """Returns the number of frames. The time in which no camera sees the person is left out."""
    identity, paths = find_person(reader, identity)[0].identity, Paths(reader)
    if not (shots := list(_shots(camera_visits(paths.person(identity)), period))):
        raise InputError(f"{identity} was not seen in this period; give another --from or --to")
    files = {
        presence.source: _recording(reader, presence.source)
        for visit, shown in shots
        for presence in visit.presences
        if presence.end_s >= shown.start_s and presence.start_s < shown.end_s
    }
    with open_video(next(iter(files.values()))[0]) as video:
        rate_fps = reader.camera(shots[0][0].place).rate_fps or frame_rate(video)
    frames, seeker = 0, Seeker()

    def pictures() -> Iterator[tuple[float, np.ndarray]]:
        nonlocal frames
        elapsed_s, size, last = 0.0, None, np.full(SOURCE + 1, np.nan)
        for visit, shown in shots:
            for part in parts(shown):
                rows = paths.path(identity, visit, part.start_s, part.end_s)
                rows = rows[(rows[:, TIME] >= part.start_s) & (rows[:, TIME] < part.end_s)]
                for row, pixels in _frames(reader, seeker, visit, rows, files):
                    follows = row[SOURCE] == last[SOURCE] and row[0] == last[0] + 1
                    elapsed_s += row[TIME] - last[TIME] if follows else bool(frames) / rate_fps
                    size, last, frames = size or pixels.shape[1::-1], row, frames + 1
                    caption = f"{visit.place}   {moment(row[TIME], reader.config.timezone)}"
                    yield elapsed_s, _captioned(pixels, size, caption)

    write_timed_video(path, pictures(), rate_fps)
    return frames


def _shots(visits: Iterable[Stay], period: Period) -> Iterator[tuple[Stay, Period]]:
    """Yields each visit with the part of it to show. Where cameras overlap, the video stays with the earlier."""
    from_s = period.start_s
    for visit in visits:
        shown = Period(max(visit.start_s, from_s), min(np.nextafter(visit.end_s, np.inf).item(), period.end_s))
        if shown.start_s < shown.end_s:
            from_s = shown.end_s
            yield visit, shown


def _recording(reader: Reader, source: int) -> tuple[str, int, float]:
    """Returns a source's file, its start-up and its start."""
    path, size, *rest = reader.db.execute(
        "SELECT path, size, startup, start_s FROM sources WHERE id = ?", [source]
    ).fetchone()
    if path is None:
        raise InputError("live pictures are not kept; `export visits` says which times to fetch from your recorder")
    if not Path(path).exists() or size_of(Path(path)) != size:
        raise InputError(f"{path}: has moved or changed since the run; put it back")
    return path, *rest


def _frames(
    reader: Reader, seeker: Seeker, visit: Stay, rows: np.ndarray, files: dict[int, tuple[str, int, float]]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields each row of a path with its picture."""
    camera = reader.camera(visit.place)
    for source in dict.fromkeys(rows[:, SOURCE].astype(int).tolist()):
        own, (path, startup, start_s) = rows[rows[:, SOURCE] == source], files[source]
        coordinates = read_coordinates(reader.db, camera.id, startup)
        people = Whereabouts(reader.db, camera, source, own[0, TIME], own[-1, TIME])
        if not reader.config.results.blur:
            people.spare([(each.track, each.start_s, each.end_s) for each in visit.presences if each.source == source])
        for row in own:
            with seeker.frame(path, row[TIME] - start_s, camera.rate_fps) as frame:
                frame = replace(frame, number=int(row[0]), time_s=start_s + frame.time_s)
                frame = resized(frame, stored_size(coordinates, frame.width, frame.height))
                plain = frame.pixels(frame.width, frame.height)
            # The wide margins round the others would often cover the person, so within their box those are left out.
            pixels, (left, top, right, bottom) = (
                hide(plain, people.at(frame)),
                corners(row[None])[0].clip(0).astype(int),
            )
            pixels[top:bottom, left:right] = hide(plain, people.at(frame, is_tight=True))[top:bottom, left:right]
            yield row, annotate(replace(frame, pixels=lambda *_, pixels=pixels: pixels), row[None])


def _captioned(pixels: np.ndarray, size: tuple[int, int], text: str) -> np.ndarray:
    """Returns a picture fitted into a size, with a line of text below it."""
    band_px = max(round(CAPTION * size[1]), 16)
    page = ImageOps.expand(ImageOps.pad(Image.fromarray(pixels), size), (0, 0, 0, band_px))
    font = ImageFont.load_default(0.7 * band_px)
    ImageDraw.Draw(page).text((band_px / 2, size[1] + band_px / 2), text, "white", font, "lm")
    return np.asarray(page)
