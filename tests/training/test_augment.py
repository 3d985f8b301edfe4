import numpy as np
import pytest

from maf_training.augment import augment
from maf_training.recipe import Augmentation

CROP, OTHER = np.random.default_rng(0).integers(256, size=(2, 32, 16, 3), dtype=np.uint8)


def augmented(name, frames, seed=0, flip=False):
    chances = Augmentation(**{"erase": 0, name: 1})
    return augment([CROP] * frames, (32, 16), chances, lambda: OTHER, np.random.default_rng(seed), flip=flip)


@pytest.mark.parametrize("name", ["erase", "box_jitter", "top_crop", "occluder", "other_legs", "colour", "degrade"])
def test_one_draw_serves_a_whole_clip(name):
    clip, _ = augmented(name, 2)
    assert np.array_equal(*clip) and not np.array_equal(clip[0], CROP)


def test_a_crop_of_one_pixel_survives_being_cut():
    chances = Augmentation(erase=0, top_crop=1, box_jitter=1)
    for random in map(np.random.default_rng, range(20)):
        assert (augment([CROP[:1, :1]], (32, 16), chances, lambda: OTHER, random, flip=False).clip == CROP[0, 0]).all()


def test_a_clips_frames_share_their_light_but_not_their_noise():
    first, second = augmented("light", 2).clip.astype(int)
    assert 0 < np.abs(first - second).mean() < 0.5 * np.abs(first - CROP).mean()


def test_other_legs_keeps_the_upper_third_and_puts_the_bystanders_rows_in_their_own_place():
    for seed in range(10):
        (frame,) = augmented("other_legs", 1, seed).clip
        assert np.array_equal(frame[:10], CROP[:10]) and np.array_equal(frame[24:], OTHER[24:])


def test_a_passer_by_covers_some_frames_and_never_all():
    counts = {int(augmented("passer_by", 4, seed).covered.any((1, 2)).sum()) for seed in range(30)}
    assert counts == {1, 2, 3}
    assert not augmented("passer_by", 1).covered.any()


@pytest.mark.parametrize("name", ["erase", "occluder", "other_legs", "passer_by"])
def test_the_mask_says_what_was_pasted_over_also_after_a_flip(name):
    for seed in range(10):
        clip, covered = augmented(name, 4, seed, flip=True)
        assert np.array_equal((clip != CROP[:, ::-1]).any(-1), covered)
