"""When a camera's files start, as real recorders name them. The site is in Paris, an hour east of UTC in March."""

import os
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from maf_core import InputError
from reid_pipeline.config.clock import CameraClock
from reid_pipeline.video.segments import Segment, place
from reid_pipeline.video.starts import check_fragments, find_starts

PARIS = ZoneInfo("Europe/Paris")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def starts(*names, created=(), duration_s=60, root=Path("/footage/site"), **keys):
    """Each file's start in UTC, in the order given. With no start the first is at 1970-01-01 00:00:00."""
    times = [*map(utc, created), *[None] * len(names)]
    segments = [Segment(root / f"{n}.mp4", 0, t, duration_s, 64, 48, 10) for n, t in zip(names, times, strict=False)]
    clock = CameraClock(**keys)
    found = find_starts(segments, clock, PARIS)
    check_fragments(found.fragments)
    placed = place(found.segments, clock.start and clock.start.replace(tzinfo=PARIS).timestamp(), 0)
    by_path = {segment.path: datetime.fromtimestamp(segment.span[0], UTC) for segment in placed}
    return [str(by_path[segment.path].replace(tzinfo=None)).removesuffix("000") for segment in segments]


@pytest.mark.parametrize(
    "name",
    [
        "2026-03-14_14-30-00",
        "ch01_20260314143000_20260314150000",
        "NVR_ch1_main_20260314143000_20260314150000",
        "2026-03-14/001/dav/14/14.30.00-14.45.00[M][0@0][0]",
        "2026-03-14/001/14.30.00-14.45.00[R][@1a2b][0]",
        "2026/03/14/Front_00_20260314143000",
        "Mp4Record/2026-03-14/RecM01_20260314_143000_143500_6D28808_1A468F9",
        "20260314/14/20260314_140000_1A2B_ACCC8E123456/20260314_14/20260314_143000_5F3A",
        "20260314PM/Cam1-20260314-143000-1773495000123-1",
        "Cam120260314-143000-1773495000",
        "Cam1.20260314_133000Z",
        "01-20260314143000-05",
        "2026_0314_143000_001F",
        "NO20260314-143000-000123F",
        "REC_2026_03_14_14_30_00_F",
        "2026-03-14_14-40-12/2026-03-14_14-30-00-front",
        "2026-03-14_14-30-front",
        "door_20260314-1430",
        "door_20260314_1430_00",
        "door_2026-03-14_14.30-14.45",
        "door_20260314_1430-1500",
        "2026-03-14_01_14-30-00",
        "20260314_ch01_143000",
        "2026-03-14_cam01_14_30_00",
        "2026-03-14_ch01_14_30_00_01",
        "2026_03_14_14_30_00_14_45_00",
        "20260314_ID123456_143000",
        "20260314_01_143000",
        "2026-03-14/192.168.10.11_143000",
        "14-30-00_2026-03-14",
        "2026/03/14/143000",
        "2026/03/14/porch/143000",
        "2026/03/14/14/30/00",
        "2026/03/14/14/cam2/30.00",
        "2026-03/14/14/porch/30.00",
        "2026-03-14/13/porch/30.00",
        "2026-03-14/porch/14/30-00",
        "2026-03-14/14/porch_3000",
        "2026-03-14/14.30",
        "record/20260314/14/30",
        "2026Y03M14D14H/30M00S60",
        "2026031414/30M00S_1773495000",
        "events/1/26/03/14/14/30/00/123-video",
        "2026-03-14_14-30-00/video",
        "26-03/2026-03-14/260314_143000",
        "vlc-record-2026-03-14-14h30m00s-rtsp",
        "Screen Recording 2026-03-14 at 2.30.00\u202fPM",
        "WhatsApp Video 2026-03-14 at 2.30.00 p.m. (1)",
        "2026年3月14日 下午2.30.00",
        "2026년 3월 14일 오후 2.30.00",
        "20260314PM/023000",
        "Gate - 3-14-2026, 2.30.00pm",
        "Gate 3-14-2026, 8.30.00 GMT-5 - 3-14-2026, 8.35.00 GMT-5",
        "Gate 3-14-2026, 9.30.00 AM EDT",
        "Gate 1a2b - 2026-03-14 - 19.00.00+0530",
        "Gate 1a2b - 2026-03-14 - 08.30.00-0500",
        "2026-03-14T08-30-00-05-00",
        "2026-03-14T08:30:00-05",
        "2026-03-14T13-30-00-000Z",
        "14_03_2026 15_30_00 (UTC+02_00)",
        "2026-03-14 14.30.00 WEST",
        "2026-03-14 14.30.00 Amsterdam",
        "2026-03-14_14-30-00_Zone1",
        "20260314-143000-0001",
        "GMT20260314-133000_Recording_1920x1080",
        "PXL_20260314_133000000",
        "14032026_143000",
        "14.03.2026/14-30-00",
        "14 March 2026 14.30.00",
        "Mar 14th, 2026 2.30 PM",
        "cam_14MAR2026_143000",
        "2026/Mar/14/143000",
        "1773495000",
        "AABBCC_0_1773495000000",
        "porch-1773495000.0-abc123",
        "1773495000/video",
        "2026/3/14/14-30-00",
        "2026/door/03/14/143000",
        "2026-03/door/14/143000",
        "2026-03-14/door/14-30-00/video",
        "2026-03-14_13-30-00_door_UTC",
        "2026-03-14_14-30-00 Kamera 1 am Tor",
    ],
)
def test_a_start_is_read_whole(name):
    assert starts(name) == ["2026-03-14 13:30:00"]


@pytest.mark.parametrize(
    "name",
    ["10.0.0.64_01_20260314143000250", "bandicam 2026-03-14 14-30-00-250", "20260314T133000.25Z", "1773495000250"],
)
def test_milliseconds_count(name):
    assert starts(name) == ["2026-03-14 13:30:00.250"]


def test_a_time_after_eight_in_the_evening_is_no_year():
    assert starts("2026-03-14/201005-201500") == ["2026-03-14 19:10:05"]


def test_twelve_on_a_twelve_hour_clock_begins_its_half():
    assert starts("2026-03-14 12.05.00 AM", "2026-03-14 12.05.00 PM") == ["2026-03-13 23:05:00", "2026-03-14 11:05:00"]


@pytest.mark.parametrize(
    "names",
    [
        ("part1", "part2"),
        ("hiv00001", "hiv00002"),
        ("2026-03-14/IMG_1234", "2026-03-14/IMG_1240"),
        ("2026-03-14/clip_0100", "2026-03-14/clip_0101"),
        ("20269999999999", "20269999999998"),
        ("1773495000_001", "1773495000_002"),
        ("10.20.30.40", "10.20.30.41"),
        ("2026-03-14/000001", "2026-03-14/000002"),
        ("2026-03-14/GX010123", "2026-03-14/GX020123"),
        ("2026-03-14/01/clip_05", "2026-03-14/01/clip_06"),
        ("2026-03-14/01", "2026-03-14/02"),
        ("20260314_0001", "20260314_0002"),
        ("VID-20260314-WA1001", "VID-20260314-WA1002"),
        ("2026-03-14_1920x1080_a", "2026-03-14_1920x1080_b"),
        ("01-03-2026 10.00.00/a", "01-03-2026 10.00.00/b"),
    ],
)
def test_numbers_that_are_no_times_leave_files_to_follow_each_other(names):
    assert starts(*names) == ["1970-01-01 00:00:00", "1970-01-01 00:01:00"]


@pytest.mark.parametrize(
    ("names", "created", "first"),
    [
        (["01-07-2026/09-15-00", "30-06-2026/18-00-00"], [], "2026-07-01 07:15:00"),
        (["07-01-2026/09-15-00", "06-30-2026/18-00-00"], [], "2026-07-01 07:15:00"),
        (["01-07-2026 09.15.00"], ["2026-07-01 07:20"], "2026-07-01 07:15:00"),
        (["2026/07/01/Gate - 7-1-2026, 9.15.00am"], [], "2026-07-01 07:15:00"),
        (["07-07-2026 09.15.00"], [], "2026-07-07 07:15:00"),
        (["260701_091500_001_FH", "260702_091500_002_FH"], [], "2026-07-01 07:15:00"),
        (["01.07.26 09.15.00", "30.06.26 09.15.00"], [], "2026-07-01 07:15:00"),
        (["01-07-26/09-15-00", "30-06-26/09-15-00"], [], "2026-07-01 07:15:00"),
        (["2026_07_01_09_15_00_01", "2026_07_01_09_45_00_01"], [], "2026-07-01 07:15:00"),
        (["20260701-091500-0500", "20260701-091600-0501"], [], "2026-07-01 07:15:00"),
    ],
)
def test_other_files_folders_and_containers_settle_a_name(names, created, first):
    assert starts(*names, created=created)[0] == first


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["01-03-2026/14-30-00", "02-03-2026/14-30-00"], "could be 01 March 2026 14:30:00 or 03 January 2026"),
        (["260314_143000"], "could be 14 March 2026 14:30:00 or 26 March 2014"),
        (["2026_03_14_02_14_30_00"], "could be 14 March 2026 02:14:30 or 14 March 2026 14:30:00"),
        (["30-06-2026 08.00.00", "06-29-2026 08.00.00"], "differ in their dates' order"),
        (["2026-03-14 1.30.00-1.45.00pm"], "only a part of the time"),
        (["2026-03-14/7-video", "2026-03-15/8-video"], "name no whole start"),
        (["2026-03-14_08", "2026-03-14_17"], "name no whole start"),
        (["2026-03-14/door_0800", "2026-03-14/door_1700"], "name no whole start"),
        (["2026-03-14/123456/123456-video", "2026-03-14/123459/123459-video"], "name no whole start"),
        (["14-30-00", "17-00-00"], "name no whole start"),
        (["2026-03-14/17/01/06.56"], "could be 14 March 2026 17:06:56 or 14 March 2026 01:06:56"),
        (["2026-03-14_02-30-00_cam1_PM"], "only a part"),
        (["2026-03-14_14-30-00_cam1_+0100"], "only a part"),
        (["2026-03-14_14-30-00%2B0100"], "only a part"),
    ],
)
def test_a_doubtful_name_is_refused_with_the_key_that_settles_it(names, cause):
    with pytest.raises(InputError, match=f"{cause}.*time_pattern"):
        starts(*names)


@pytest.mark.parametrize(
    ("name", "cause"), [("2026-03-14 14.30.00 CST", "several zones"), ("2026-03-29_02-30-00", "skipped 02:30")]
)
def test_a_name_from_another_zone_is_refused(name, cause):
    with pytest.raises(InputError, match=f"{cause}.*set timezone"):
        starts(name)


@pytest.mark.parametrize(
    ("pattern", "names", "expected"),
    [
        ("%d-%m-%Y/%H-%M-%S", ["01-03-2026/14-30-00"], ["2026-03-01 13:30:00"]),
        ("%m%d%y/*/%I%M%S%p%z", ["030126/cam 2/023000pm-0100"], ["2026-03-01 15:30:00"]),
        ("%Y%j_%H%M-%H%M", ["2026060_1430-1500"], ["2026-03-01 13:30:00"]),
        ("%Y-%m-%d_%H", ["2026-03-01_08a", "2026-03-01_08b"], ["2026-03-01 07:00:00", "2026-03-01 07:01:00"]),
        ("t%s%f", ["t1000000000500"], ["2001-09-09 01:46:40.500"]),
        ("none", ["01-03-2026 14.30.00"], ["1970-01-01 00:00:00"]),
    ],
)
def test_a_pattern_says_how_to_read_the_names(pattern, names, expected):
    assert starts(*names, time_pattern=pattern) == expected


def test_a_file_that_does_not_fit_the_pattern_is_refused():
    with pytest.raises(InputError, match=r"clip\.mp4: does not fit"):
        starts("01-03-2026", "clip", time_pattern="%d-%m-%Y")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["01-03-2026 23.50.00"], ["2026-03-01 22:50:00"]),
        (["01-03-2026 23.00.00", "01-03-2026 23.05.00"], ["2026-03-01 22:50:00", "2026-03-01 22:55:00"]),
        (["00-10-00", "23-50-00"], ["2026-03-01 23:10:00", "2026-03-01 22:50:00"]),
    ],
)
def test_the_configs_start_settles_what_leaves_the_gaps_alone(names, expected):
    assert starts(*names, start="2026-03-01 23:50") == expected


@pytest.mark.parametrize(
    ("endings", "second"),
    [(("_part1", "_part2"), "13:31"), (("_000", "_001"), "13:31"), (("", " (1)"), "13:30"), (("_1", "_2"), "13:30")],
)
def test_a_next_part_follows_but_a_copy_does_not(endings, second):
    assert starts(*(f"2026-03-14_14-30-00{ending}" for ending in endings))[1] == f"2026-03-14 {second}:00"


def test_parts_follow_each_other_within_their_folder():
    found = starts(*(f"{day}-2026 08.00.00/{part}" for day in ("01-07", "30-06") for part in "ab"))
    assert found == ["2026-07-01 06:00:00", "2026-07-01 06:01:00", "2026-06-30 06:00:00", "2026-06-30 06:01:00"]


@pytest.mark.parametrize(
    ("names", "created", "first"),
    [
        (["a", "b"], ["2026-03-14 08:00", "2026-03-14 09:00"], "2026-03-14 08:00:00"),
        (["export 2026-03-20 14.30.00/a"], ["2026-03-14 08:00"], "2026-03-14 08:00:00"),
        (["a", "b"], ["2026-03-20 08:00:00", "2026-03-20 08:00:03"], "1970-01-01 00:00:00"),
        (["door 2026-03-14"], ["2026-03-20 08:00"], "1970-01-01 00:00:00"),
    ],
)
def test_a_containers_time_counts_unless_it_is_of_the_export(names, created, first):
    assert starts(*names, created=created)[0] == first


def test_images_are_not_played_at_another_rate_than_their_names_show(tmp_path):
    for second in range(0, 50, 2):
        (tmp_path / f"20260314_1430{second:02}.jpg").touch()
    folder = Segment(tmp_path, 0, None, 1, 64, 48, 25)
    with pytest.raises(InputError, match=r"rate_fps, which they put at 0\.5"):
        find_starts([folder], CameraClock(), PARIS)
    assert find_starts([folder], CameraClock(rate_fps=0.5), PARIS).segments[0].start_s == utc("2026-03-14 13:30")


class TestTheHourThatRepeats:
    @pytest.fixture
    def night(self, tmp_path):
        def night(*times, written=None, **options):
            names = [f"2026-10-25_{time}" for time in times]
            for name in names:
                (tmp_path / f"{name}.mp4").touch()
                os.utime(tmp_path / f"{name}.mp4", (0, utc(written or "2026-11-20")))
            return [start[11:16] for start in starts(*names, root=tmp_path, **options)]

        return night

    def test_unbroken_footage_goes_through_it_twice(self, night):
        found = night("01-45-00", "02-00-00", "02-10-00", "02-25-00", "02-35-00", "02-50-00", duration_s=1500)
        assert found == ["23:45", "01:00", "00:10", "01:25", "00:35", "01:50"]

    def test_a_files_other_times_tell_which_pass(self, night):
        assert night("02-30-00", created=["2026-10-25 01:31"]) == ["01:30"]
        assert night("02-30-00", written="2026-10-25 01:31") == ["01:30"]
        assert night("02-30-00", written="2026-10-25 00:31") == ["00:30"]
        assert night("02-30-00 CET", "02-30-00 CEST") == ["01:30", "00:30"]

    def test_with_no_evidence_it_is_refused(self, night):
        with pytest.raises(InputError, match="came twice"):
            night("02-30-00")
