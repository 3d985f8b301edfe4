from io import BytesIO

import numpy as np
import pytest
import torch
from PIL import Image

from maf_core import InputError
from maf_training.curriculum import Curriculum
from maf_training.datasets.types import Dataset, Tracklet
from maf_training.recipe import load_recipe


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


def test_a_persons_views_are_flipped_together(recipe_file):
    datasets = {"site": Dataset("site", people_with_a_bright_left_side(), [])}
    changes = "pretrain=null", "finetune.images=[site]", "validation={held_out_people: 0}", "augmentation={erase: 0}"
    curriculum = Curriculum(load_recipe(str(recipe_file), changes), datasets)
    lefts = torch.cat([curriculum[step].clips[:, 0, 0, 0, 0].view(-1, 2) for step in range(3)])
    assert torch.equal(lefts[:, 0], lefts[:, 1]) and set(lefts.flatten().tolist()) == {0, 255}


def people_with_a_bright_left_side():
    pixels = np.zeros((32, 16, 3), np.uint8)
    pixels[:, :8] = 255
    Image.fromarray(pixels).save(picture := BytesIO(), "PNG")
    return [Tracklet(person, camera, (picture.getvalue(),)) for person in "abc" for camera in "12"]


def test_a_batch_of_one_site_is_classified_among_that_sites_people(make_trainer):
    changes = "pretrain=null", "finetune.images=[market, site]", "finetune.steps=12", "image_batch.one_site=true"
    curriculum = make_trainer(*changes).curriculum
    batches = [curriculum[step] for step in range(12)]
    assert all(batch.rivals[batch.labels].all() for batch in batches)
    assert {tuple(batch.rivals.tolist()) for batch in batches} == {
        (True,) * 4 + (False,) * 3,
        (False,) * 4 + (True,) * 3,
    }


def test_holding_everyone_out_is_refused(make_trainer):
    with pytest.raises(InputError, match="fewer than two people"):
        make_trainer("validation.held_out_people=50")
