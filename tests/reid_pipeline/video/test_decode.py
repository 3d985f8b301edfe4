import numpy as np
import pytest
from pytest import approx

from maf_core import InputError
from reid_pipeline.results.annotate import write_video
from reid_pipeline.video.decode import decode, open_video
from tests.reid_pipeline.films import cut_off, film, frames_of, noise, pictures_of, spoil_packet

TENTHS = [number / 10 for number in range(60)]


def times(path, start_s=0.0):
    return [frame.time_s for frame in frames_of(path, start_s)]


def read_until_error(path):
    frames = []
    with pytest.raises(InputError, match="cannot be read as video"), open_video(str(path)) as video:
        for frame in decode(video):
            frames.append(frame)
    return frames


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi", "asf", "flv", "h264"])
def test_every_container_keeps_time_with_b_frames_or_no_timestamps(tmp_path, suffix):
    frames = frames_of(film(tmp_path / f"a.{suffix}", 30))
    assert [frame.time_s for frame in frames] == approx(TENTHS[:30])
    assert [frame.number for frame in frames] == list(range(1, 31))


def test_a_variable_rate_is_followed_from_the_given_start(tmp_path):
    path = film(tmp_path / "a.mkv", 5, stamps_ms=[7000, 7100, 7150, 9900, 10_000])
    assert times(path, start_s=100) == approx([100, 100.1, 100.15, 102.9, 103])


def test_time_goes_on_where_timestamps_restart(tmp_path):
    path = film(tmp_path / "a.ts", 30)
    path.write_bytes(2 * path.read_bytes())
    assert times(path) == approx(TENTHS)


def test_a_jump_of_hours_is_a_broken_timestamp(tmp_path):
    stamps_ms = [100 * number + 10_000_000 * (number >= 50) for number in range(60)]
    assert times(film(tmp_path / "a.mkv", 60, stamps_ms=stamps_ms)) == approx(TENTHS)


@pytest.mark.parametrize(
    ("rotation", "size", "corner"),
    [(0, (64, 48), (0, 0)), (90, (48, 64), (-1, 0)), (-90, (48, 64), (0, -1)), (180, (64, 48), (-1, -1))],
)
def test_phone_video_is_turned_upright(tmp_path, rotation, size, corner):
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:16, :16, 0] = 255
    (frame,) = frames_of(film(tmp_path / "a.mp4", [picture], rotation=rotation))  # anticlockwise, as FFmpeg counts
    assert (frame.width, frame.height) == size
    assert frame.pixels(*size)[corner].tolist() == approx([255, 0, 0], abs=10)
    assert frame.pixels(15, 21).shape == (21, 15, 3)


def test_odd_sizes_are_read_and_written(tmp_path):
    odd = pictures_of(film(tmp_path / "a.mkv", [np.full((47, 63, 3), 90, np.uint8)] * 3, codec="ffv1"))
    write_video(tmp_path / "b.mp4", odd, rate_fps=29.97)
    assert [picture.shape for picture in odd] == [(47, 63, 3)] * 3
    assert [picture.shape for picture in pictures_of(tmp_path / "b.mp4")] == [(48, 64, 3)] * 3


def test_a_change_of_size_within_a_file_is_followed(tmp_path):
    small, large = film(tmp_path / "a.ts", 2), film(tmp_path / "b.ts", [np.zeros((96, 128, 3), np.uint8)] * 2)
    small.write_bytes(small.read_bytes() + large.read_bytes())
    assert [picture.shape[:2] for picture in pictures_of(small)] == [(48, 64)] * 2 + [(96, 128)] * 2


def test_a_truncated_file_gives_its_frames_before_the_error(tmp_path):
    frames = read_until_error(cut_off(film(tmp_path / "a.mp4", noise(100), movflags="faststart"), 0.5))
    assert len(frames) == approx(50, abs=5)


def test_one_bad_packet_does_not_lose_the_rest(tmp_path):
    frames = read_until_error(spoil_packet(film(tmp_path / "a.mp4", noise(50)), 15))
    assert len(frames) >= 45
    assert frames[-1].time_s == approx(4.9)


def test_any_file_name_opens(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(frames_of(film(tmp_path / "entrée:08 [東] 100%d.mp4", 3).name)) == 3


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [("a.mp4", b"", "cannot be read as video"), ("a.txt", b"1,1,10,10,30,60\n" * 200, "holds no video")],
    ids=["empty", "text"],
)
def test_a_file_that_is_no_video_is_named(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}: {message}"):
        frames_of(tmp_path / name)


def test_a_recorders_own_codec_is_named_as_the_cause(tmp_path):
    path = film(tmp_path / "a.avi", 3, codec="ffv1")
    path.write_bytes(path.read_bytes().replace(b"FFV1", b"QQQQ"))
    with pytest.raises(InputError, match=r"no decoder .* export it as H\.264"):
        frames_of(path)


def test_a_stream_that_fails_is_named_without_its_password(closed_port):
    with pytest.raises(InputError, match=f"^rtsp://127.0.0.1:{closed_port}/main: cannot") as error:
        frames_of(f"rtsp://admin:hunter2@127.0.0.1:{closed_port}/main")
    assert "hunter2" not in str(error.value)
