import numpy as np
import pytest

from maf_core import InputError
from reid_pipeline.analytics.calibration import calibrate
from reid_pipeline.analytics.floor import project
from tests.reid_pipeline.analytics.walks import site

TRUTH = np.array([[0.012, 0.001, -3.8], [0, 0.031, -6.2], [0, 0.0016, 1]])
PIXELS = np.array([[100.0, 300], [1100, 320], [1200, 700], [50, 650], [600, 500], [300, 420]])
METRES = project(TRUTH, PIXELS)


def test_the_fit_is_a_cameras_homography():
    homography = site([{"id": "lobby", "homography": calibrate(PIXELS, METRES).homography}]).cameras[0].homography
    assert project(homography, PIXELS + 37) == pytest.approx(project(TRUTH, PIXELS + 37), abs=1e-3)


def test_a_misplaced_point_has_the_largest_error_and_four_points_claim_none():
    slipped = METRES + np.outer(np.arange(6) == 4, [0.5, 0])
    fit = calibrate(PIXELS, slipped)
    assert np.argmax(fit.errors_m) == 4
    assert 0.1 < fit.error_m < 0.5
    assert calibrate(PIXELS[:4], slipped[:4]).error_m is None


def test_another_camera_lends_its_metres():
    theirs = np.array([[-0.011, 0.002, 9.4], [0, -0.018, 14.1], [0, 0.0014, 1]])
    calibrated, plain = site([{"id": "a", "homography": theirs.tolist()}, "b"]).cameras
    matches = project(np.linalg.inv(theirs), METRES)
    fit = calibrate(PIXELS, matches, calibrated)
    assert project(fit.homography, PIXELS) == pytest.approx(METRES, abs=1e-3)
    assert np.array(fit.fitted) == pytest.approx(matches, abs=0.1)
    with pytest.raises(InputError, match="calibrate it on the floor first"):
        calibrate(PIXELS, matches, plain)


@pytest.mark.parametrize(
    ("pixels", "metres", "message"),
    [
        (PIXELS[:3], METRES[:3], "give 4 to 30 points"),
        (PIXELS, METRES[:5], "each with its match"),
        (np.array([[0.0, 0], [100, 100], [200, 201], [0, 300]]), METRES[:4], "in a line"),
        (PIXELS[:4], np.zeros((4, 2)), "in a line"),
        (PIXELS[:4], METRES[[1, 0, 2, 3]], "in the same order"),
    ],
)
def test_points_that_fix_no_floor_are_refused(pixels, metres, message):
    with pytest.raises(InputError, match=message):
        calibrate(pixels, metres)
