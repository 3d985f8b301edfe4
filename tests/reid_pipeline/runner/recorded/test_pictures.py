"""A camera's one size, and blur, in the results, in annotated video and on the page."""

import base64
from contextlib import ExitStack
from io import BytesIO

import numpy as np
import pytest
import supervision as sv
from PIL import Image

from reid_pipeline.analytics.footage import recorded_view
from reid_pipeline.analytics.reader import reading
from reid_pipeline.analytics.seek import Seeker
from reid_pipeline.config import load_config
from reid_pipeline.embedding import FoundEmbedder
from reid_pipeline.runner.recorded.render import write_annotated
from reid_pipeline.runner.recorded.run import RecordedRun
from reid_pipeline.runner.session import Options
from tests.reid_pipeline.films import film, frames_of, pictures_of
from tests.reid_pipeline.runner.live.test_run import SameLook
from tests.reid_pipeline.sites import query, write_config

RATE_FPS = 10
LEFT_HALF = [[[0, 0], [160, 0], [160, 120], [0, 120]]]


def figure(left, zoom=1):
    """Returns a blue room with a person in red and yellow stripes, who is 20 by 60 pixels."""
    picture = np.full((120, 320, 3), (0, 0, 90), np.uint8)
    picture[30:90, left : left + 20] = np.array([[250, 0, 0]] * 2 + [[250, 250, 0]] * 2, np.uint8)[np.arange(20) % 4]
    return picture.repeat(zoom, 0).repeat(zoom, 1)


def stripes(picture, left):
    """Returns the contrast that is left of that person's stripes."""
    green = picture[50:80, left + 4 : left + 16, 1].astype(float)
    return np.abs(green[:, 2:] - green[:, :-2]).mean()


def detector(bgr):
    rows, columns = np.nonzero(bgr[..., 2] > 150)
    xyxy = [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]] if len(rows) else np.empty((0, 4))
    return sv.Detections(np.array(xyxy, float), confidence=np.full(len(xyxy), 0.9))


@pytest.fixture
def process(tmp_path, monkeypatch):
    """Runs a camera with these keys and writes its video. Returns the config."""
    monkeypatch.setattr(FoundEmbedder, "load", SameLook)

    def process(camera, output="results", **options):
        config = load_config(write_config(tmp_path, [{"id": "yard", **camera}], results={"blur": True}))
        with ExitStack() as resources:
            run = RecordedRun(config, tmp_path / output, Options(**{"detector": detector} | options), resources)
            list(run.events())
            write_annotated(config, run.database, tmp_path / output)
        return config

    return process


def shown(tmp_path, config, time_s):
    with reading(tmp_path / "results", config) as reader:
        picture = recorded_view(reader, "yard", time_s, Seeker()).picture
    return picture and np.asarray(Image.open(BytesIO(base64.b64decode(picture.partition(",")[2]))))


class NoTracks:
    def update(self, detections, frame, timestamp):
        return sv.Detections.empty()


@pytest.mark.parametrize(
    ("keys", "options", "speed"),
    [
        ({}, {}, 2),
        ({}, {"period": (1.5, 2.7)}, 2),
        ({"ignore": LEFT_HALF}, {}, 2),
        ({}, {"tracker": NoTracks}, 2),
        ({}, {"tracker": NoTracks}, 10),
        ({"boxes": "boxes.txt"}, {}, 7),
        ({"boxes": "boxes.txt", "ignore": LEFT_HALF}, {}, 7),
    ],
    ids=["tracked", "outside the period", "ignored", "on no track", "running", "few own boxes", "few and ignored"],
)
def test_nobody_is_recognisable_in_any_frame(process, tmp_path, keys, options, speed):
    lefts = [speed * number for number in range(30)]
    source = film(tmp_path / "a.mp4", list(map(figure, lefts)), rate=RATE_FPS)
    (tmp_path / "boxes.txt").write_text("".join(f"{n + 1},1,{lefts[n]},30,20,60,1\n" for n in (0, 9, 18)))
    config = process({"source": source, **keys}, **options)
    written = pictures_of(tmp_path / "results/video/yard.mp4")
    views = [(shown(tmp_path, config, number / RATE_FPS), left) for number, left in enumerate(lefts)]
    assert min(map(stripes, pictures_of(source), lefts)) > 120
    assert len(written) >= 27 and max(map(stripes, written, lefts)) < 50
    assert max(stripes(view, left) for view, left in views if view is not None) < 50


def test_the_room_stays_sharp_where_it_is_known_to_be_empty(process, tmp_path):
    wall = figure(200)[..., ::-1]  # blue and turquoise stripes are nobody
    process({"source": film(tmp_path / "a.mp4", [wall] * 25, rate=RATE_FPS)})
    assert min(stripes(picture, 200) for picture in pictures_of(tmp_path / "results/video/yard.mp4")) > 150


def test_results_that_lack_the_boxes_inside_ignore_are_hidden_whole(process, tmp_path):
    config = process({"source": film(tmp_path / "a.mp4", [figure(40)] * 15, rate=RATE_FPS), "ignore": LEFT_HALF})
    query(tmp_path / "results", "DELETE FROM boxes")
    query(tmp_path / "results", "DELETE FROM meta WHERE key = 'coordinates'")
    assert stripes(shown(tmp_path, config, 0.5), 40) < 50


def test_files_of_another_size_are_read_in_the_first_ones_pixels(process, tmp_path):
    def boxes(output):
        return np.array(query(tmp_path / output, "SELECT x1, y1, x2, y2 FROM boxes"))

    for name, zoom in ("1", 1), ("2", 2):
        film(tmp_path / f"yard/{name}.mp4", [figure(40, zoom)] * 12, rate=RATE_FPS)
        rows = (f"{frame},1,{40 * zoom},{30 * zoom},{20 * zoom},{60 * zoom},1\n" for frame in range(1, 13))
        (tmp_path / f"yard/{name}.txt").write_text("".join(rows))
    config = process({"source": "yard"})
    process({"source": "yard", "boxes": "yard"}, "own")
    process(
        {"source": "yard", "size": [640, 240]}, "reused", reuse_boxes=tmp_path / "results", detector=lambda _: 1 / 0
    )
    for output, zoom in ("results", 1), ("own", 1), ("reused", 2):
        assert np.abs(boxes(output) / zoom - [40, 30, 60, 90]).max() <= 2
    assert (view := shown(tmp_path, config, 1.8)).shape == (120, 320, 3) and stripes(view, 40) < 50


def test_annotated_video_keeps_each_files_timing(process, tmp_path):
    for name in "12":
        film(tmp_path / f"yard/{name}.mkv", [figure(40)] * 5, stamps_ms=[0, 100, 200, 700, 800])
    process({"source": "yard"})
    times_s = [frame.time_s for frame in frames_of(tmp_path / "results/video/yard.mp4")]
    assert times_s == pytest.approx([0, 0.1, 0.2, 0.7, 0.8, 0.9, 1, 1.1, 1.6, 1.7])


def test_only_a_camera_with_motion_and_no_people_is_named(process, tmp_path, caplog):
    moving = film(tmp_path / "a.mp4", [figure(9 * number) for number in range(30)], rate=RATE_FPS)
    still, nobody = film(tmp_path / "b.mp4", [figure(0)] * 30, rate=RATE_FPS), lambda _: sv.Detections.empty()
    process({"source": moving}, "people")
    process({"source": still}, "still", detector=nobody)
    assert "shows motion" not in caplog.text
    process({"source": moving}, "missed", detector=nobody)
    assert "yard shows motion, but no people were found" in caplog.text
