"""Cases small enough to work out on paper. IDF1 is twice the matched boxes over all boxes of both sides."""

import math

import pytest
from pytest import approx

from maf_core import InputError
from reid_pipeline.results.metrics import Scores, evaluate


def rows(*identities, left=0, flag=1):
    """One box, with this id on each frame from 1."""
    return "".join(f"{frame},{identity},{left},0,100,100,{flag}\n" for frame, identity in enumerate(identities, 1))


@pytest.fixture
def score(tmp_path):
    def score(**cameras):
        for camera, texts in cameras.items():
            for name, text in zip(("gt", "mot"), texts, strict=True):
                (tmp_path / name).mkdir(exist_ok=True)
                (tmp_path / name / f"{camera}.txt").write_text(text)
        return evaluate(tmp_path, tmp_path)

    return score


@pytest.mark.parametrize(
    ("ours", "idf1", "hota", "ids"),
    [
        (rows(9, 9, 9, 9), 100, 100, 1),
        (rows(8, 8, 9, 9), 50, 100 * math.sqrt(1 / 2), 2),
        (rows(9, 9), 100 * 4 / 6, 50, 1),
        (rows(9, 9, 9, 9, 9, 9, 9, 9), 100 * 8 / 12, 50, 1),
        (rows(9, 9, 9, 9, left=40), 0, 100 * 8 / 19, 1),  # an IoU of 3/7 passes 8 of HOTA's 19 thresholds
        ("", 0, 0, 0),
    ],
    ids=["perfect", "switched", "missed", "invented", "shifted", "nobody"],
)
def test_one_camera(score, ours, idf1, hota, ids):
    assert score(a=(rows(1, 1, 1, 1), ours))[1] == Scores(approx(idf1), approx(hota), ids, people=1)


def test_a_missed_handover_costs_only_across_cameras(score):
    cameras, site = score(a=(rows(1, 1, 1), rows(8, 8, 8)), b=(rows(1), rows(9)))
    assert (cameras["a"].idf1, cameras["b"].idf1, site.idf1) == approx((100, 100, 75))


def test_a_camera_that_saw_nobody_costs_nothing(score):
    assert score(a=(rows(1), rows(9)), b=("", ""))[1].idf1 == 100


def test_a_label_flagged_0_need_not_be_found(score):
    assert score(a=(rows(1) + rows(2, left=500, flag=0), rows(9)))[1] == Scores(100, 100, 1, 1)


def labelled(identity, left, flag, kind):
    return f"1,{identity},{left},0,100,100,{flag},{kind},1\n"


@pytest.mark.parametrize(
    ("camera", "kind", "is_excused"),
    [
        *[("a", kind, True) for kind in (2, 7, 8, 12)],
        *[("a", kind, False) for kind in (1, 3, 6, 9)],
        ("MOT20-01", 6, True),
    ],
)
def test_a_box_on_a_distractor_is_no_error(score, camera, kind, is_excused):
    truth = labelled(1, 0, 1, 1) + labelled(2, 500, 0, kind)
    assert score(**{camera: (truth, rows(8) + rows(9, left=500))})[1].idf1 == approx(100 if is_excused else 200 / 3)


def test_a_distractor_excuses_one_box_and_none_that_fits_a_person_better(score):
    truth = labelled(1, 0, 1, 1) + labelled(2, 20, 0, 7) + labelled(3, 500, 0, 7)
    assert score(a=(truth, rows(7) + rows(8, left=500) + rows(9, left=505)))[1].idf1 == approx(200 / 3)


def test_a_labelled_car_need_not_be_found(score):
    assert score(a=(labelled(1, 0, 1, 1) + labelled(2, 500, 1, 3), rows(9)))[1] == Scores(100, 100, 1, 1)


def test_cvats_list_says_which_class_is_a_person(score, tmp_path):
    (tmp_path / "gt").mkdir()
    (tmp_path / "gt" / "labels.txt").write_text("car\nperson\n")
    assert score(a=(labelled(1, 500, 1, 1) + labelled(2, 0, 1, 2), rows(9)))[1] == Scores(100, 100, 1, 1)


def test_long_ids_stay_apart_across_cameras(score):
    assert score(a=(rows(2**63 + 1), rows(8)), b=(rows(2**63 + 2), rows(9)))[1] == Scores(100, 100, 2, 2)


def test_detections_are_no_labels(score):
    with pytest.raises(InputError, match=r"a\.txt: has boxes with no id"):
        score(a=(rows(-1), rows(9)))


def test_a_folder_with_no_labels_is_refused(score):
    with pytest.raises(InputError, match="holds no labels"):
        score()
