import numpy as np

from reid_pipeline.results.annotate import annotate, hide
from reid_pipeline.types import BOX, Frame

NOISE = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)


def detail(pixels):
    return np.abs(np.diff(pixels.astype(int), axis=1)).mean()


def test_hiding_takes_the_detail_out_of_the_boxes_alone_wherever_they_lie():
    hidden = hide(NOISE, np.array([[20, 10, 60, 110], [150, -20, 200, 40], [300, 0, 340, 80], [5, 5, 5, 5]], float))
    assert max(detail(hidden[10:110, 20:60]), detail(hidden[:40, 150:])) < detail(NOISE) / 20
    assert np.array_equal(hidden[:, 70:140], NOISE[:, 70:140])
    assert np.array_equal(hide(NOISE, np.empty((0, 4))), NOISE)


def test_somebody_with_no_id_is_blurred_also_between_two_detections():
    frames = [Frame(number, time_s, 160, 120, lambda *_: NOISE) for number, time_s in [(2, 100.1), (30, 103.0)]]
    detections = np.array([(0, 1, 100.0, (20, 10, 60, 110), 0.2, False, True)], BOX)
    near, later = annotate(frames, np.empty((0, 7)), detections)
    assert detail(near[10:110, 20:60]) < detail(NOISE) / 20
    assert np.array_equal(later, NOISE)
