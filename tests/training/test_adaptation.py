import json
from itertools import count

import numpy as np
import pytest
import torch

from maf_core import Embedder, InputError
from maf_core.checkpoint import load_network
from maf_core.weights import find_weights
from maf_training.adaptation import Adaptation
from maf_training.datasets import read_dataset
from maf_training.datasets.types import Tracklet
from maf_training.recipe import load_recipe
from maf_training.trainer import Trainer
from maf_training.verdict import hold_back, judge
from tests.training import trees
from tests.training.test_cli import maf

SMALL = ["image_batch.people=2", "video_batch.people=2", "precision=no"]
TWO_STEPS = [*SMALL, "finetune.epochs=null", "finetune.steps=2"]


def draw_site(root, people, tracks=("door/0", "hall/0")):
    for person in range(people):
        for track in tracks:
            for frame in range(1, 6):
                trees.draw(root / str(person) / track / f"{frame}.png", person)
    return root


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = draw_site(tmp_path_factory.mktemp("site"), 6)
    (root / "dataset.json").write_text(json.dumps({"version": 1, "labels": "model-labelled", "complete": True}))
    return root


def sets(overrides):
    return [f"--set={override}" for override in overrides]


def test_adapt_writes_new_weights_with_a_verdict_and_leaves_the_old(site, trained, tmp_path):
    old = (trained / "model.safetensors").read_bytes()
    command = "adapt", site, "--weights", trained, "--output", tmp_path, *sets(TWO_STEPS)
    output = maf(*command)
    assert "2 steps taken" in output and "2 held-back people, by model-labelled links" in output
    assert "Keep the old weights" in output
    verdict, new = json.loads((tmp_path / "verdict.json").read_text()), find_weights(tmp_path).fingerprint
    assert verdict["new_weights"] == new != verdict["old_weights"] == find_weights(trained).fingerprint
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.safetensors", "verdict.json"]
    assert "holds weights already" in maf(*command, status=2)
    assert "holds weights already" in maf("adapt", site, "--weights", trained, "--output", trained, status=2)
    assert (trained / "model.safetensors").read_bytes() == old


def test_the_budget_ends_training_and_leaves_time_for_the_second_test(site, trained, tmp_path):
    ticks = count()
    adaptation = Adaptation(site, tmp_path, str(trained), SMALL)
    adaptation.run(10, clock=lambda: next(ticks))
    assert 1 < adaptation.steps < 10 and next(ticks) <= 11


def test_held_back_people_are_never_trained_on(site, trained, tmp_path, monkeypatch):
    from maf_training import curriculum

    read, drawn = curriculum.read_picture, set()
    monkeypatch.setattr(curriculum, "read_picture", lambda path: drawn.add(path.parts[-4]) or read(path))
    Adaptation(site, tmp_path, str(trained), [*TWO_STEPS, "image_batch.people=8", "video_batch.people=8"]).run(60)
    held = {tracklet.person for tracklet in hold_back(read_dataset("folder", site).train, "").held}
    assert len(held) == 2 and drawn == set("012345") - held


def test_a_site_needs_no_weights_but_the_encoders(site, tiny_model, tmp_path):
    model, encoder = f"model={json.dumps(tiny_model)}", tmp_path / "encoder.safetensors"
    maf("encoder", encoder, "--set", model)
    maf("encoder", again := tmp_path / "again.safetensors", "--set", model)
    assert Embedder(encoder).fingerprint == Embedder(again).fingerprint
    assert "exists already" in maf("encoder", encoder, status=2)
    maf("adapt", site, "--from-encoder", "--weights", encoder, "--output", tmp_path, *sets([model, *TWO_STEPS]))
    assert (find_weights(encoder).config.fusion_layers, find_weights(tmp_path).config.fusion_layers) == (0, 1)
    recipe = load_recipe("own-tracks")
    assert (recipe.start_from, recipe.model.encoder, list(recipe.datasets)) == (None, "facebook/dinov2-small", ["site"])


def test_the_saved_weights_keep_a_share_of_the_start(site, trained, tmp_path):
    def weights(keep):
        model = find_weights(trained).config.model_dump_json()
        recipe = load_recipe("adapt", [f"model={model}", f"start_from={trained}", f"keep_start={keep}", *TWO_STEPS])
        list(Trainer(recipe, site, tmp_path / str(keep)).run())
        return load_network(find_weights(tmp_path / str(keep))).neck.running_mean

    start, free = load_network(find_weights(trained)).neck.running_mean, weights(0)
    assert not torch.allclose(start, free)
    assert torch.allclose(weights(0.25), 0.25 * start + 0.75 * free, atol=1e-6)


@pytest.mark.parametrize(
    ("gains", "advice"),
    [
        ([5, 7, 4, 6, 8], "Switch"),
        ([-5, -7, -4, -6, 1], "Keep the old weights: adapting did not help"),
        ([0.5] * 9, "Keep the old weights: adapting did not help"),
        ([40, -10, 0, -5, 0], "Keep the old weights: on 5 people, a gain of 5.0 points may be chance"),
        ([9, 9], "Keep the old weights: on 2 people"),
    ],
)
def test_only_a_clear_gain_on_enough_people_is_a_reason_to_switch(gains, advice):
    old = np.full(len(gains), 50.0)
    verdict = judge(old, old + gains)
    assert verdict.advice.startswith(advice) and verdict.switch == (advice == "Switch")


@pytest.mark.parametrize("tracks", [("door/0", "hall/0"), ("door/0", "door/1")], ids=["two cameras", "one camera"])
def test_weights_that_tell_people_apart_beat_weights_that_cannot(tmp_path, tracks):
    split, random = (
        hold_back(read_dataset("folder", draw_site(tmp_path, 20, tracks)).train, ""),
        np.random.default_rng(0),
    )
    blind = split.precisions(lambda clips: np.array([random.normal(size=6) for _ in clips]))
    by_colour = split.precisions(lambda clips: np.array([clip[0][[0, -1]].mean(1).ravel() for clip in clips]))
    assert by_colour.tolist() == [100] * 5
    assert judge(blind, by_colour).switch and not judge(by_colour, blind).switch


def test_too_little_footage_is_refused():
    with pytest.raises(InputError, match="has 9 people, 0 of them with more than one track"):
        hold_back([Tracklet(str(person), "door", ()) for person in range(9)], "dataset")


def test_bad_input_is_refused_before_anything_is_written(site, trained, tmp_path):
    command = "adapt", "--weights", trained, "--output", tmp_path / "new"
    assert "no such folder" in maf(*command, tmp_path / "none", status=2)
    assert "unknown key" in maf(*command, site, "--set", "optimiser.rate=1", status=2)
    assert "DATASET alone" in maf(*command, site, "--set", "datasets.more={format: folder, path: x}", status=2)
    assert not (tmp_path / "new").exists()


def test_eval_says_that_an_export_is_model_labelled(site, trained):
    assert "model-labelled" in maf("eval", "folder", site, "--weights", trained)
