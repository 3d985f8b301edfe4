"""Frames out of recordings, and users' photos."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from maf_core import InputError
from reid_pipeline.analytics import seek
from reid_pipeline.analytics.photo import read_picture
from tests.reid_pipeline.films import film, frames_of


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"])
def test_seeking_finds_the_frame_that_the_run_saw_at_that_time(tmp_path, name):
    path, seeker = film(tmp_path / name, 120), seek.Seeker()
    frames = frames_of(path)
    for index in 73, 75, 12, 0, 119, 40:
        with seeker.frame(str(path), frames[index].time_s) as frame:
            assert np.array_equal(frame.pixels(64, 48), frames[index].pixels(64, 48)), index
    with seeker.frame(str(path), 13) as frame:
        assert np.array_equal(frame.pixels(64, 48), frames[-1].pixels(64, 48))


@pytest.mark.parametrize("name", ["a.mp4", "images"])
def test_seeking_keeps_to_a_declared_rate(tmp_path, name):
    path = film(tmp_path / "a.mp4", 120)
    pictures = [frame.pixels(64, 48) for frame in frames_of(path)]
    if name == "images":
        (path := tmp_path / name).mkdir()
        for index, picture in enumerate(pictures):
            Image.fromarray(picture).save(path / f"{index:03}.png")
    for index in 110, 13, 0, 77:
        with seek.Seeker().frame(str(path), index / 4, rate_fps=4) as frame:
            assert np.array_equal(frame.pixels(64, 48), pictures[index]), index
            assert frame.number <= 26


def test_seeking_skips_what_lies_before_the_key_frame(tmp_path):
    with seek.Seeker().frame(str(film(tmp_path / "a.mp4", 120)), 10.5) as frame:
        assert frame.number <= 10  # it counts the frames that were decoded


def saved(image, kind="PNG", **options):
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def test_a_photo_is_read_as_people_see_it():
    sideways = Image.Exif()
    sideways[0x0112] = 6
    assert read_picture(saved(Image.new("RGB", (40, 20)), "JPEG", exif=sideways), "a").size == (20, 40)
    assert read_picture(saved(Image.new("RGBA", (2, 2))), "a").getpixel((0, 0)) == (255, 255, 255)
    assert read_picture(saved(Image.new("I;16", (2, 2), 100 << 8)), "a").getpixel((0, 0)) == (100, 100, 100)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is not a whole JPEG"),
        (saved(Image.effect_noise((99, 99), 50), "JPEG")[:900], "is not a whole JPEG"),
        (saved(Image.new("1", (9000, 9000))), "over 64 megapixels"),
    ],
    ids=["empty", "cut off", "huge"],
)
def test_a_bad_photo_is_refused(data, message):
    with pytest.raises(InputError, match=f"me.jpg: .*{message}"):
        read_picture(data, "me.jpg")
