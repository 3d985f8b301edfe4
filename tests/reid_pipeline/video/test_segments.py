import math
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from pytest import approx

from maf_core import InputError
from reid_pipeline.video.segments import Segment, find_files, place, probe, uncovered
from tests.reid_pipeline.films import film

PARIS = ZoneInfo("Europe/Paris")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


@pytest.fixture
def find(tmp_path):
    site = tmp_path / "site [old]"
    for name in "part10.mp4", "part2.MP4", "part2.jpg", "._part2.mp4", "night/a.mkv", "notes/a.txt", "raw.bin":
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).touch()
    return lambda source: [file.relative_to(site).as_posix() for file in find_files(str(site / source))]


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("", ["night/a.mkv", "part2.MP4", "part10.mp4"]),
        ("part*", ["part2.MP4", "part10.mp4"]),
        ("**/*.mkv", ["night/a.mkv"]),
        ("*.bin", ["raw.bin"]),
        ("raw.bin", ["raw.bin"]),
    ],
)
def test_a_source_gives_its_videos_in_natural_order(find, source, names):
    assert find(source) == names


@pytest.mark.parametrize(("source", "cause"), [("notes", "holds no video files"), ("day/*.mp4", "no such file")])
def test_a_source_with_no_video_is_refused(find, source, cause):
    with pytest.raises(InputError, match=cause):
        find(source)


def test_a_probed_file_has_its_containers_time(tmp_path):
    assert probe(film(tmp_path / "a.mp4", 1, created="2020-01-01T09:00:00Z"), PARIS).start_s == utc("2020-01-01 09:00")


def test_an_iphones_own_time_outranks_that_of_the_export(tmp_path):
    tags = "-metadata com.apple.quicktime.creationdate=2026-03-01T14:30:00+0100 -movflags use_metadata_tags"
    original = film(tmp_path / "a.mp4", 1)
    options = *tags.split(), "-metadata", "creation_time=2026-03-09T10:00:00Z"
    subprocess.run(["ffmpeg", "-v", "error", "-i", original, "-c", "copy", *options, tmp_path / "a.mov"], check=True)
    assert probe(tmp_path / "a.mov", UTC).start_s == utc("2026-03-01 13:30")


@pytest.mark.parametrize("created", [None, "1970-01-01T00:00:07Z"])
def test_a_recorder_with_no_clock_gives_no_start(tmp_path, created):
    assert probe(film(tmp_path / "door.mp4", 1, created=created), PARIS).start_s is None


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.ts", {}),
        ("a.h264", {}),
        ("unfinished.mkv", {"live": "1"}),
        ("second-minute.mkv", {"stamps_ms": range(60_000, 63_000, 100)}),
    ],
)
def test_a_files_length_is_known_before_it_is_read(tmp_path, name, options):
    segment = probe(film(tmp_path / name, 30, **options), UTC)
    assert (segment.duration_s, segment.rate_fps, segment.width, segment.height) == approx((3, 10, 64, 48))


@pytest.mark.parametrize(
    ("starts", "given", "placed"),
    [
        ([None, None], None, [500, 560.4]),
        ([100, None], None, [100, 160.4]),
        ([900, 100], None, [100, 900]),
        ([100, 160, 221], None, [100, 160.4, 220.8]),
        ([100, 130], None, [100, 130]),
        ([100, 900], 7000, [7000, 7800]),
    ],
    ids=["unknown", "follows", "gap", "back to back", "overlap", "from the config"],
)
def test_files_are_placed_in_time(starts, given, placed):
    segments = [Segment(Path("a.mp4"), 0, start_s, 60.4, 64, 48, 10) for start_s in starts]
    assert [segment.start_s for segment in place(segments, given, unknown_s=500)] == approx(placed)


def test_only_what_no_other_file_covers_is_left():
    assert uncovered((0, 10), [(7, 8), (-math.inf, 1), (3, 6), (4, 5)]) == [(1, 3), (6, 7), (8, 10)]
    assert uncovered((0, 10), [(0, 20)]) == []
