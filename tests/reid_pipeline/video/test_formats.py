"""Footage as recorders, phones and data sets really give it. Each must show the clean file's pictures at its times."""

import struct
import subprocess
from datetime import UTC, datetime

import av
import numpy as np
import pytest
from PIL import Image
from pytest import approx

from maf_core import InputError
from reid_pipeline.video.decode import check_hwaccel, decode, open_video
from reid_pipeline.video.segments import find_files, probe
from tests.reid_pipeline.films import cut_off, film, frames_of

COUNT, RATE = 50, 25
H265 = "-c:v libx265 -x265-params log-level=none:keyint=10 -preset ultrafast"
SOUND_FIRST = "-f lavfi -i sine=d=2 -map 1:a -map 0:v"
EXPORTS = {
    "a.mov": "",
    "h265.mp4": H265,
    "raw.h265": H265,
    "raw.264": "-f h264",
    "mjpeg.avi": "-c:v mjpeg",
    "raw.mjpeg": "",
    "mpeg1.mpg": "-c:v mpeg1video -bf 2 -q 2",
    "interlaced.ts": "-c:v mpeg2video -flags +ilme+ildct -q 2",
    "10-bit.mkv": f"{H265} -pix_fmt yuv420p10le",
    "full range.mp4": "-pix_fmt yuvj420p",
    "sound first.mp4": SOUND_FIRST,
    "sound first.ts": SOUND_FIRST,
    "vidéo d'entrée.MKV": "",
}


def picture(number):
    """Red on the left, with a green that tells its number, and blue on the right."""
    pixels = np.full((48, 64, 3), (0, 0, 200), np.uint8)
    pixels[:, :32] = 200, 20 + 4 * number, 0
    return pixels


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return film(tmp_path_factory.mktemp("clean") / "clean.mp4", [picture(n) for n in range(COUNT)], rate=RATE)


def export(clean, path, arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-i", clean, *arguments.split(), path], check=True)
    return path


def images(folder, name="{}.png", count=COUNT):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        Image.fromarray(picture(number)).save(folder / name.format(number))
    return folder


def assert_like_clean(source, rate=RATE):
    (path,) = find_files(str(source))
    frames, segment = frames_of(path), probe(path, UTC)
    assert [frame.time_s for frame in frames] == approx([number / rate for number in range(COUNT)], abs=0.002)
    assert (segment.rate_fps, segment.duration_s) == approx((rate, COUNT / rate), abs=0.15)
    for number, frame in enumerate(frames):
        assert frame.pixels(64, 48)[24, [8, 56]] == approx(picture(number)[24, [8, 56]].astype(int), abs=12)


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_like_the_clean_file(clean, tmp_path, name):
    export(clean, tmp_path / name, EXPORTS[name])
    assert_like_clean(tmp_path)


def test_a_cover_picture_is_not_taken_for_the_video(clean, tmp_path):
    cover = images(tmp_path, count=1) / "0.png"
    arguments = ["-i", cover, "-i", clean, "-map", "0", "-map", "1", "-c", "copy", "-disposition:0", "attached_pic"]
    subprocess.run(["ffmpeg", "-v", "error", *arguments, tmp_path / "a.mp4"], check=True)
    assert_like_clean(tmp_path)


def test_a_cover_picture_that_is_stored_as_the_first_video_is_passed_over(clean, tmp_path):
    Image.new("RGB", (32, 32)).save(cover := tmp_path / "cover.jpg")
    arguments = ["-i", cover, "-i", clean, "-map", "0", "-map", "1", "-c", "copy"]
    subprocess.run(["ffmpeg", "-v", "error", *arguments, tmp_path / "a.mkv"], check=True)
    assert [frame.width for frame in frames_of(tmp_path / "a.mkv")] == [64] * COUNT


def test_sound_with_a_cover_picture_is_no_video(tmp_path):
    arguments = ["-i", images(tmp_path, count=1) / "0.png", "-f", "lavfi", "-i", "sine=d=1", "-c:v", "copy"]
    subprocess.run(["ffmpeg", "-v", "error", *arguments, "-disposition:v", "attached_pic", tmp_path / "a.mp4"])
    with pytest.raises(InputError, match="holds no video"):
        frames_of(tmp_path / "a.mp4")


def test_tags_that_are_not_utf8_do_no_harm(clean, tmp_path):
    path = export(clean, tmp_path / "a.avi", "-c:v mjpeg -metadata title=entree -metadata:s title=entree")
    path.write_bytes(path.read_bytes().replace(b"entree", "entrée".encode("latin-1")))
    assert len(frames_of(path)) == COUNT


def test_grey_night_video_gives_three_equal_channels(clean, tmp_path):
    frame = frames_of(export(clean, tmp_path / "night.mkv", f"{H265} -pix_fmt gray"))[0]
    assert frame.pixels(64, 48)[24, 8].tolist() == approx([72] * 3, abs=6)


def test_a_dahua_file_is_like_the_clean_file(clean, tmp_path):
    """Laid out as FFmpeg's dhav demuxer reads it, since nothing free writes it."""
    with av.open(export(clean, tmp_path / "raw", "-bf 0 -f h264")) as raw, (tmp_path / "a.dav").open("wb") as dav:
        for number, packet in enumerate(packet for packet in raw.demux() if packet.size):
            date = 26 << 26 | 3 << 22 | 1 << 17 | 14 << 12 | 30 << 6 | number // RATE
            extension = bytes([0x80, 0, 64 // 8, 48 // 8, 0x81, 0, 2, RATE])
            kind, length = 0xFD if packet.is_keyframe else 0xFC, 24 + len(extension) + packet.size + 8
            header = struct.pack("<4sB3xIIIHBx", b"DHAV", kind, number, length, date, 40 * number, len(extension))
            dav.write(header + extension + bytes(packet) + struct.pack("<4sI", b"dhav", length))
    frames = frames_of(tmp_path / "a.dav")
    assert [frame.time_s for frame in frames] == approx([number / RATE for number in range(COUNT)])
    assert frames[-1].pixels(64, 48)[24, 8].tolist() == approx(picture(COUNT - 1)[24, 8].tolist(), abs=12)
    assert probe(tmp_path / "a.dav", UTC).duration_s == approx(2, abs=1)


@pytest.mark.parametrize("name", ["{}.png", "l'entrée %d [{:04}].JPG", "{}.bmp", "{}.tif"])
def test_a_folder_of_images_is_one_video_in_natural_order(tmp_path, name):
    folder = images(tmp_path / "côté: l'est", name)
    (folder / "._0.png").write_text("macOS leaves these")
    (folder / "Thumbs.db").touch()
    assert_like_clean(folder)
    assert find_files(str(folder / f"*{name[-4:]}")) == [folder]


def test_a_motchallenge_sequence_has_its_stated_rate(tmp_path):
    images(tmp_path / "img1", "{:06}.jpg")
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\r\nframeRate=14\r\n")
    assert_like_clean(tmp_path, rate=14)


def test_images_start_at_the_time_in_their_first_name(tmp_path):
    segment = probe(images(tmp_path, "20260301_14300{}.jpg", 3), UTC, forced_fps=1)
    assert (segment.start_s, segment.duration_s) == (datetime(2026, 3, 1, 14, 30, tzinfo=UTC).timestamp(), 3)


def test_images_that_are_not_one_sequence_are_refused(tmp_path):
    images(tmp_path, "left{}.png", 2), images(tmp_path, "right{}.jpg", 2)
    with pytest.raises(InputError, match="matches only some images"):
        find_files(str(tmp_path / "left*"))
    with pytest.raises(InputError, match="both JPEG and PNG"):
        probe(tmp_path, UTC)


def test_a_damaged_image_costs_only_itself(tmp_path):
    (images(tmp_path, "{}.jpg") / "7.jpg").write_bytes(b"\0" * 500)
    times = []
    with pytest.raises(InputError, match="cannot be read"), open_video(str(tmp_path)) as video:
        times.extend(frame.time_s for frame in decode(video))
    assert times == approx([number / RATE for number in range(COUNT) if number != 7])


def test_a_given_rate_outranks_the_timestamps(clean):
    with open_video(str(clean)) as video:
        assert [frame.time_s for frame in decode(video, 100, rate_fps=2)][:3] == [100, 100.5, 101]
    assert probe(clean, UTC, forced_fps=2).duration_s == COUNT / 2


def test_an_mp4_that_was_never_finished_is_named_as_that(clean, tmp_path):
    with pytest.raises(InputError, match=r"a\.mp4: has no index, as when a recording is cut off"):
        probe(cut_off(export(clean, tmp_path / "a.mp4", "-c copy"), 0.5), UTC)


def test_frames_past_the_limit_are_refused_also_in_the_middle_of_a_file(tmp_path):
    wide = film(tmp_path / "wide.ts", [np.zeros((16, 8208, 3), np.uint8)] * 2)
    (path := film(tmp_path / "a.ts", 60)).write_bytes(path.read_bytes() + wide.read_bytes())
    for video in wide, path:
        with pytest.raises(InputError, match="over 8192 pixels a side"):
            frames_of(video)


def test_an_unknown_hardware_decoder_is_refused():
    with pytest.raises(InputError, match='hwaccel: this FFmpeg has no "abacus"; use one of'):
        check_hwaccel("abacus")


def test_a_hardware_decoder_that_would_leave_the_work_to_the_cpu_is_refused():
    with pytest.raises(InputError, match=r"hwaccel: (qsv decodes neither|this FFmpeg has no)"):
        check_hwaccel("qsv")
