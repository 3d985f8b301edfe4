import numpy as np
import pytest
import supervision as sv

from reid_pipeline.config import PACES
from reid_pipeline.tracking.clips import ClipCutter
from reid_pipeline.tracking.observer import Observer
from reid_pipeline.tracking.quality import crop_quality
from reid_pipeline.tracking.tracker import BoxTracker
from reid_pipeline.types import Frame

WHOLE_CLIPS = PACES["balanced"]._replace(clip_crops=4)


def frame(index, rate=5):
    return Frame(
        index + 1, index / rate, 640, 360, lambda width, height: np.full((height, width, 3), index % 256, np.uint8)
    )


def people(lefts, score=0.9):
    xyxy = np.array([[left, 100, left + 50, 250] for left in lefts.values()], float).reshape(-1, 4)
    return sv.Detections(xyxy, confidence=np.full(len(xyxy), score), tracker_id=np.array(list(lefts), int))


def observe(script, pace=WHOLE_CLIPS, **options):
    """The observations, and for each clip the frames of its crops."""
    embedded = []

    def embed(clips):
        embedded.extend([int(crop[0, 0, 0]) for crop in clip] for clip in clips)
        return np.ones((len(clips), 4), np.float32) / 2

    observer = Observer("hall", 1, embed, pace, keep_crops=True, **options)
    seen = [observer.see(frame(index), people(lefts)) for index, lefts in enumerate(script)]
    return [observation for observation in [*seen, observer.finish()] if observation], embedded


def cuts(observations):
    boxes = np.concatenate([observation.boxes for observation in observations])
    return boxes[boxes["cut"]][["track", "frame"]].tolist()


def test_a_clip_is_four_crops_in_order_and_clips_grow_rarer():
    observations, clips = observe([{7: 100}] * 100)
    assert clips[0] == [0, 1, 2, 3]
    assert {len(clip) for clip in clips} == {4}
    assert (np.diff([clip[0] for clip in clips], n=2) > 0).all()
    assert [observation.sequence for observation in observations] == list(range(1, 21))


@pytest.mark.parametrize(("speed", "kept"), [("balanced", [1, 3]), ("accurate", [0, 1, 2, 3])])
def test_only_a_clips_best_crops_are_kept_in_order_of_time(speed, kept):
    cutter = ClipCutter(PACES[speed])
    *waiting, clip = (
        cutter.offer(n / 5, quality, lambda: np.empty(0), 0) for n, quality in enumerate([0.6, 0.7, 0.6, 0.8])
    )
    assert not any(waiting)
    assert [5 * crop.time_s for crop in clip] == kept


def test_of_equally_good_crops_the_first_and_the_last_are_kept():
    assert observe([{7: 100}] * 4, PACES["balanced"])[1] == [[0, 3]]


def test_a_crowd_gets_fewer_clips_for_each_person_but_everybody_gets_one_at_once():
    _, alone = observe([{7: 100}] * 40)
    _, crowd = observe([{key: 100 * key for key in range(5)}] * 40)
    assert len(alone) == 3
    assert crowd == [[0, 1, 2, 3]] * 5


def test_a_track_of_one_frame_still_gets_a_clip_and_ends():
    observations, clips = observe([{7: 100}] + [{}] * 12)
    assert clips == [[0]]
    assert [observation.ended for observation in observations] == [(), (1,), ()]


def test_tracks_are_cut_where_two_people_part_and_are_looked_at_again():
    observations, clips = observe([{1: 100 + 10 * step, 2: 400 - 10 * step} for step in range(30)])
    assert cuts(observations) == [(1, 18), (2, 18)]
    assert clips.count([17, 18, 19, 20]) == 2


def test_a_track_is_cut_after_a_gap_but_not_after_a_flicker():
    script = [{1: 100}] * 5 + [{}] + [{1: 100}] * 5 + [{}] * 3 + [{1: 100}] * 2
    assert cuts(observe(script)[0]) == [(1, 15)]


@pytest.mark.parametrize(("step", "expected"), [(75, []), (200, [(1, 6)])])
def test_a_track_is_cut_where_it_jumps_but_not_where_its_person_runs(step, expected):
    assert cuts(observe([{1: 100}] * 5 + [{1: 100 + step}] * 5)[0]) == expected


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("size", "expected"), [((50, 60), []), ((20, 150), []), ((20, 60), [(1, 2)])])
def test_a_track_is_cut_where_it_slides_to_somebody_further_away_but_not_where_it_is_covered(size, expected, order):
    observer = Observer("hall", 1, lambda clips: np.ones((len(clips), 4)), WHOLE_CLIPS, keep_crops=False)
    for index, (width, height) in enumerate([(50, 150), size][::order]):
        xyxy = np.array([[100.0, 100, 100 + width, 100 + height]])
        observer.see(frame(index), sv.Detections(xyxy, tracker_id=np.array([1])))
    assert cuts([observer.finish()]) == expected


def test_a_resumed_observer_embeds_only_what_is_new():
    script = [{1: 100 + step} for step in range(40)]
    (whole, all_clips), (rest, clips) = observe(script), observe(script, skip=3)
    assert [o.boxes.tobytes() for o in rest] == [o.boxes.tobytes() for o in whole[3:]]
    assert clips == all_clips[2:]


@pytest.mark.parametrize("poor", [[300, 100, 315, 145], [0, 100, 50, 250], [300, 100, 420, 220], [510, 90, 560, 240]])
def test_tiny_cut_off_squat_and_covered_crops_count_for_less(poor):
    clear, worse, in_front = crop_quality(
        np.array([[100, 100, 150, 250], poor, [500, 100, 550, 250]], float), np.ones(3), 640
    )
    assert clear == 1
    assert worse < min(0.7, in_front)


def test_the_tracker_numbers_a_late_arrival_at_once_and_starts_no_track_on_a_weak_box():
    tracker = BoxTracker(rate_fps=5)
    tracker(people({0: 100}), frame(0))
    tracker(people({0: 120}), frame(1))
    assert tracker(people({0: 140, 1: 400}), frame(2)).tracker_id.tolist() == [0, 1]
    weak = tracker(people({0: 155, 1: 400, 2: 560}, score=0.3), frame(3))
    assert dict(zip(weak.xyxy[:, 0], weak.tracker_id, strict=True)) == {155: 0, 400: 1, 560: -1}


@pytest.mark.parametrize(("hurry", "first"), [(False, 5), (True, 3)])
def test_only_a_hurried_first_clip_takes_poor_crops(hurry, first):
    cutter, qualities = ClipCutter(WHOLE_CLIPS, hurry), [0.1, 0.2, 0.9, 0.9, 0.9, 0.9]
    clips = [cutter.offer(0.2 * n, quality, lambda: np.empty(0), 0) for n, quality in enumerate(qualities)]
    assert [(n, len(clip)) for n, clip in enumerate(clips) if clip] == [(first, 4)]


def test_a_hurried_first_clip_does_not_wait_for_somebody_who_is_missed():
    observer = Observer("hall", 1, lambda clips: np.ones((len(clips), 1)), WHOLE_CLIPS, keep_crops=True, hurry=True)
    clips = []
    for index, lefts in enumerate([{7: 100}, {}, {7: 100}, {}] + [{7: 100}] * 5):
        observer.see(frame(index), people(lefts))
        if observation := observer.hurry():
            clips += [(index, clip.time_s) for clip in observation.clips]
    assert clips == [(3, 0.4), (7, 1.4)]
