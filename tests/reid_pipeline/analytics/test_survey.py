import json

import numpy as np
import pytest
import yaml
from PIL import Image, ImageDraw

from reid_pipeline.analytics.floor import project
from reid_pipeline.analytics.survey import survey
from reid_pipeline.analytics.survey.ground import fit_ground
from reid_pipeline.analytics.survey.walks import View
from reid_pipeline.analytics.survey.walks import Walk as Boxes
from reid_pipeline.config import load_config
from tests.reid_pipeline.analytics.walks import Walk, site, write_results
from tests.reid_pipeline.films import film

TO_HALL = np.array([[0, -1, 420], [1, 0, 30], [0, 0, 1]])  # the hall looks at the lobby's floor from the side
LOOKS = np.random.default_rng(0).normal(size=(40, 64))


def seen_twice(late_s, count=14):
    """Has people wander through both views. Their ids differ between the cameras, as a wrong clock makes them."""
    random, walks = np.random.default_rng(1), []
    for n in range(count):
        spots, start_s = random.uniform(80, 380, (3, 2)), 20 + 4 * n + random.uniform(0, 3)
        in_hall = project(TO_HALL, spots) + random.normal(0, 1, (3, 2))
        walks.append(Walk(n + 1, "lobby", start_s, start_s + 8, spots, LOOKS[n]))
        walks.append(Walk(n + 101, "hall", start_s + late_s, start_s + late_s + 8, in_hall, LOOKS[n]))
    return walks


def along_a_corridor(ways, late_s=0.0):
    """Has people pass one view and then the other at one pace, which a late clock would mimic if all went one way."""
    random, walks = np.random.default_rng(2), []
    for n, way in enumerate(ways):
        start_s, y = 20 + 9 * n + random.uniform(0, 4), random.uniform(100, 300)
        spots = ((50, y), (250, y))[::way]
        for step, camera in enumerate(("lobby", "hall")[::way]):
            at_s = start_s + 10 * step + random.uniform(0, 0.05) + (late_s if camera == "hall" else 0)
            walks.append(Walk(n + 1, camera, at_s, at_s + 4, spots, LOOKS[n]))
    return walks


def surveyed(folder, walks, config=None, **keys):
    with write_results(folder, walks, config or site(), **keys) as reader:
        return survey(reader)


@pytest.mark.parametrize(("offset_s", "late_s"), [(0, 7), (2, -3600)])
def test_people_in_both_views_give_the_overlap_the_whole_offset_and_a_floor(tmp_path, offset_s, late_s):
    found = surveyed(tmp_path, seen_twice(late_s), site(["lobby", {"id": "hall", "offset_s": offset_s}, "yard"]))
    lobby, hall, yard = found.config["cameras"]
    assert found.config["overlaps"] == [["lobby", "hall"]]
    assert (lobby["offset_s"], yard) == (0, {"id": "yard", "offset_s": 0})
    assert hall["offset_s"] == pytest.approx(offset_s - late_s, abs=0.1)
    spots = np.array([[120, 150], [300, 330], [200, 250]])
    on_floor = project(lobby["homography"], spots)
    assert np.abs(project(hall["homography"], project(TO_HALL, spots)) - on_floor).max() < 0.2 < np.ptp(on_floor[:, 0])


def test_a_given_homography_stays_and_lends_its_floor(tmp_path):
    config = site(["lobby", {"id": "hall", "homography": np.diag([0.02, 0.02, 1]).tolist()}])
    lobby, hall = surveyed(tmp_path, seen_twice(0), config).config["cameras"]
    assert hall == {"id": "hall", "offset_s": 0}
    assert project(lobby["homography"], np.array([[200, 250]]))[0] == pytest.approx([3.4, 4.6], abs=0.1)


@pytest.mark.parametrize("walks", [along_a_corridor([1] * 16), seen_twice(7, count=2)], ids=["one way", "two people"])
def test_too_little_evidence_changes_no_clock_and_says_so(tmp_path, walks):
    found = surveyed(tmp_path, walks)
    assert found.config["cameras"] == [{"id": "lobby", "offset_s": 0}, {"id": "hall", "offset_s": 0}]
    assert "overlaps" not in found.config
    assert "too little" in found.evidence[0]


def test_views_apart_get_a_transit_time_and_no_overlap(tmp_path):
    found = surveyed(tmp_path, along_a_corridor([1, -1] * 8))
    assert "overlaps" not in found.config
    assert found.config["transits"] == [{"between": ["lobby", "hall"], "max_s": 8}]
    assert not any("clocks differ" in advice for advice in found.advice)


def test_a_walk_that_is_shorter_one_way_hints_at_the_clocks(tmp_path):
    found = surveyed(tmp_path, along_a_corridor([1, -1] * 8, late_s=4))
    assert "add about -4.0 s" in found.advice[0]


def with_clock(path, start_s, seed):
    pictures = []
    for number in range(120):
        picture = Image.fromarray(
            np.random.default_rng([seed, number // 7]).integers(256, size=(12, 16, 3), dtype="u1")
        )
        draw = ImageDraw.Draw(picture := picture.resize((192, 144)))
        draw.rectangle((0, 0, 192, 16), "black")
        minutes, seconds = divmod(round(start_s + number / 10, 1), 60)
        draw.text((4, 2), f"10:{minutes:02.0f}:{int(seconds):02d}", "white", font_size=12, stroke_width=0.4)
        pictures.append(np.asarray(picture))
    return str(film(path, pictures))


@pytest.mark.parametrize(("hall_starts_s", "offset_s"), [(21.4, -3.1), (21.4 - 20, 0), (21.4 + 600, 0)])
def test_a_clock_in_both_pictures_gives_the_offset_only_if_all_of_it_agrees(tmp_path, hall_starts_s, offset_s):
    starts_s = {"lobby": 24.5, "hall": hall_starts_s}
    config = site([{"id": c, "source": with_clock(tmp_path / f"{c}.mp4", s, len(c))} for c, s in starts_s.items()])
    walks = [Walk(1, "lobby", 4, 8, look=LOOKS[0]), Walk(2, "hall", 7, 11, look=LOOKS[0])]
    walks += [Walk(n, ("lobby", "hall")[n % 2], 1, 3, look=LOOKS[n]) for n in range(3, 13)]
    found = surveyed(tmp_path, walks, config, origin_s=0)
    assert found.config["cameras"][1]["offset_s"] == pytest.approx(offset_s, abs=0.1)
    assert ("overlaps" in found.config) == bool(offset_s)


def test_peoples_heights_give_the_floor_in_metres():
    def pixels(spots_m, z_m):  # of a camera 4 m up, tilted down by 30 degrees
        forward, up = np.array([0, 0.866, -0.5]), np.array([0, 0.5, 0.866])
        rays = np.column_stack([spots_m, np.full(len(spots_m), z_m - 4)])
        return [320, 240] + 640 * np.column_stack([rays[:, 0], -rays @ up]) / (rays @ forward)[:, None]

    spots_m = np.random.default_rng(3).uniform([-2, 4], [2, 12], (60, 2))
    (x, bottom), top = pixels(spots_m, 0).T, pixels(spots_m, 1.7)[:, 1]
    boxes = np.column_stack([np.arange(60), x - 10, top, x + 10, bottom, np.ones((60, 2))])
    floor = fit_ground(View("lobby", (640, 480), [Boxes(part, None) for part in np.split(boxes, 10)]))
    assert project(floor, pixels(spots_m, 0)) == pytest.approx(spots_m, abs=0.05)


def test_advice_names_what_holds_each_camera_back(tmp_path):
    walks = [Walk(1, "lobby", 10 * n, 10 * n + 5, confidence=0.55) for n in range(9)]
    walks += [Walk(2, "hall", 10 * n, 10 * n + 5, spots=((50, 50), (50, 50))) for n in range(9)]
    said = [advice.split(":")[:2] for advice in surveyed(tmp_path, walks, site(["lobby", "hall", "yard"])).advice]
    expected = [
        "lobby too small",
        "lobby doubtful",
        "hall too small",
        "hall cut off",
        "hall nothing moves",
        "yard nobody",
    ]
    assert len(said) == len(expected)
    for (camera, advice), words in zip(said, expected, strict=True):
        assert words.removeprefix(f"{camera} ") in advice


def test_the_printed_text_is_a_config_that_keeps_each_cameras_keys(cli, tmp_path):
    till = {"=till #1": [[0, 0], [90, 0], [90, 90]]}
    config = site([{"id": "lobby", "zones": till, "start": "2026-03-01 12:00"}, "hall", "010"])
    write_results(tmp_path, seen_twice(7), config)
    (tmp_path / "pasted.yaml").write_text(text := cli("survey", tmp_path).stdout)
    pasted, printed = load_config(tmp_path / "pasted.yaml"), json.loads(cli("survey", tmp_path, "--json").stdout)
    for own, new, entry in zip(config.cameras, pasted.cameras, printed["config"]["cameras"], strict=True):
        assert new == type(own).model_validate(own.model_dump() | entry)
    assert yaml.safe_load(text)["overlaps"] == printed["config"]["overlaps"] == [["lobby", "hall"]]
