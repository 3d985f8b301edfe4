import numpy as np
import pytest
import torch

from maf_core import InputError
from maf_training.augment import augment
from maf_training.curriculum import Curriculum
from maf_training.recipe import Augmentation


def market_people(curriculum):
    return {person for population, person in curriculum.labels if population == "market"}


def test_the_targets_test_people_are_left_out_of_both_phases(make_trainer):
    on_market = make_trainer("validation.held_out_people=0").curriculum
    assert market_people(on_market) == {"0001", "0002", "0003", "0004", "0005", "0006"}
    on_mars = make_trainer("validation.held_out_people=0", "finetune.images=[]", "finetune.videos=[mars]").curriculum
    assert market_people(on_mars) == {"0001", "0002", "0005", "0006", "0007", "0009"}


def test_held_out_people_are_in_no_phase(make_trainer):
    curriculum = make_trainer().curriculum
    assert {tracklet.person for tracklet in curriculum.held_out} == {"0001", "0004"}
    assert market_people(curriculum) == {"0002", "0003", "0005", "0006"}


def test_pretraining_mixes_images_and_clips(make_trainer):
    curriculum = make_trainer("pretrain.steps=12").curriculum
    assert {curriculum[step].clips.shape[1] for step in range(12)} == {1, 4}
    assert {curriculum[step].clips.shape[1] for step in range(12, 15)} == {1}


def test_a_persons_views_come_from_different_cameras(make_trainer):
    sampler = make_trainer().curriculum.stages[0].images
    for seed in range(10):
        views = [(s.label, s.frames[0].name[5:7]) for s in sampler.draw(np.random.default_rng(seed))]
        assert (len(set(views)), len({label for label, _ in views})) == (6, 3)


def test_each_process_draws_its_own_batch(make_trainer):
    first = make_trainer().curriculum
    second = Curriculum(first.recipe, first.datasets, rank=1, processes=2)
    assert torch.equal(first[4].clips, first[4].clips)
    assert not torch.equal(first[4].clips, second[4].clips)


def test_the_rate_warms_up_holds_and_falls(make_trainer):
    curriculum = make_trainer("pretrain=null", "finetune.steps=8", "finetune.warmup_steps=1").curriculum
    rates = [curriculum.rate(step) for step in range(8)]
    assert rates == pytest.approx([0.5, 1, 1, 1, 1, 0.854, 0.5, 0.146], abs=1e-3)


def test_one_augmentation_serves_a_whole_clip():
    crop, other = np.random.default_rng(0).integers(256, size=(2, 32, 16, 3), dtype=np.uint8)
    never = dict.fromkeys(Augmentation.model_fields, 0)
    for name in never:
        clip = augment([crop] * 2, (32, 16), Augmentation(**never | {name: 1}), lambda: other, np.random.default_rng(0))
        assert np.array_equal(*clip) and not np.array_equal(clip[0], crop), name


def test_other_legs_keeps_the_upper_half_and_puts_the_bystanders_rows_in_their_own_place():
    crop, other = np.random.default_rng(0).integers(256, size=(2, 32, 16, 3), dtype=np.uint8)
    chances = Augmentation(flip=0, erase=0, other_legs=1)
    for seed in range(10):
        (frame,) = augment([crop], (32, 16), chances, lambda: other, np.random.default_rng(seed))
        assert np.array_equal(frame[:16], crop[:16]) and np.array_equal(frame[24:], other[24:])


def test_holding_everyone_out_is_refused(make_trainer):
    with pytest.raises(InputError, match="fewer than two people"):
        make_trainer("validation.held_out_people=50")
