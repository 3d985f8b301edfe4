import copy
import shutil

import pytest
import torch

from maf_core import InputError
from maf_core.checkpoint import load_network
from maf_core.weights import find_weights
from maf_training.recipe import load_recipe
from maf_training.trainer import Trainer
from tests.training import trees


def take(trainer, steps):
    """Stop with no warning, as a kill does."""
    for report in trainer.run():
        if report.step == steps:
            break


def fingerprint(folder):
    return find_weights(folder).fingerprint


def test_after_a_few_steps_every_parameter_has_moved(make_trainer):
    trainer = make_trainer("optimiser.weight_decay=0")
    before = copy.deepcopy(dict(trainer.objective.named_parameters()))
    list(trainer.run())
    assert [name for name, now in trainer.objective.named_parameters() if torch.equal(now, before[name])] == []


def test_training_lowers_the_loss_and_validates(make_trainer):
    reports = list(make_trainer("pretrain=null", "finetune.steps=40", "optimiser.classifier_rate=0.02").run())
    losses = [report.figures["loss/cross_entropy"] for report in reports]
    assert sum(losses[-5:]) < 0.8 * sum(losses[:5])
    assert {"validation/site_rank1", "validation/held_out_mAP"} <= reports[-1].figures.keys()


@pytest.mark.parametrize("killed_at", [3, 5])
def test_a_resumed_run_equals_an_unbroken_one(make_trainer, trained, killed_at):
    take(make_trainer("save_every_steps=2"), killed_at)
    resumed = make_trainer()
    assert [report.step for report in resumed.run()] == list(range(killed_at, 7))
    assert fingerprint(resumed.output) == fingerprint(trained)


def test_a_run_out_of_time_saves_its_last_step(make_trainer):
    list(make_trainer().run(budget_s=0))
    assert make_trainer().step == 1


def test_a_run_may_grow_while_its_rate_still_holds(make_trainer):
    take(make_trainer("save_every_steps=1"), 4)
    runs = make_trainer("finetune.steps=5"), make_trainer("finetune.steps=5", output="unbroken")
    for trainer in runs:
        list(trainer.run())
    assert fingerprint(runs[0].output) == fingerprint(runs[1].output)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("loss.motion.weight=0", "trained with loss.motion.weight=0.5, not 0.0"),
        ("datasets.ilids.split=3", "datasets.ilids.split=2, not 3"),
        ("finetune.steps=9", "would change step 6"),
        ("finetune.steps=0", "would change step 4"),
        ("pretrain.steps=4", "would change step 2"),
    ],
)
def test_another_recipe_does_not_resume(make_trainer, trained, override, message):
    with pytest.raises(InputError, match=message):
        make_trainer(override, output=trained)


def test_other_data_does_not_resume(recipe_file, data, trained, tmp_path):
    shutil.copytree(data, tmp_path / "data")
    trees.draw(tmp_path / "data/Market-1501-v15.09.15/bounding_box_train/0050_c1s1_000001_00.jpg", 50)
    with pytest.raises(InputError, match="people, but the data now has"):
        Trainer(load_recipe(str(recipe_file)), tmp_path / "data", trained)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: torch.save({"version": 2}, path), "state format 2"),
        (lambda path: path.write_bytes(path.read_bytes()[:1000]), "not a whole training state"),
        (lambda path: path.unlink(), "no state.pt to go on from"),
    ],
)
def test_weights_without_a_usable_state_are_not_overwritten(make_trainer, trained, tmp_path, spoil, message):
    spoil(shutil.copytree(trained, tmp_path / "run") / "state.pt")
    with pytest.raises(InputError, match=message):
        make_trainer()


def test_start_from_takes_the_weights_and_remembers_their_split(make_trainer, trained):
    trainer = make_trainer(f"start_from={trained}", "pretrain=null")
    torch.testing.assert_close(trainer.objective.network.state_dict(), load_network(find_weights(trained)).state_dict())
    list(trainer.run(budget_s=0))
    assert find_weights(trainer.output).splits == {"ilids-vid": 2}


@pytest.mark.parametrize(
    ("override", "message"),
    [("model.motion_queries=6", "has model.motion_queries=10, not 6"), ("datasets.ilids.split=0", "split 2 of")],
)
def test_start_from_must_agree_with_the_recipe(make_trainer, trained, override, message):
    with pytest.raises(InputError, match=message):
        make_trainer(f"start_from={trained}", override)


def test_a_validation_that_cannot_score_is_refused_before_training(make_trainer):
    with pytest.raises(InputError, match=r"take it out of validation\.datasets"):
        make_trainer("datasets.site={format: market1501-clips, path: Market-1501-v15.09.15}")


def test_a_diverged_run_keeps_its_last_save(make_trainer):
    list((trainer := make_trainer("save_every_steps=1")).run(budget_s=0))
    trainer.objective.classifier.weight.data.fill_(torch.nan)
    with pytest.raises(InputError, match="step 2: the gradient is not finite"):
        list(trainer.run())
    assert find_weights(trainer.output).steps == 1


@pytest.mark.parametrize("workers", [0, 1])
def test_a_broken_picture_is_named_in_one_line(recipe_file, tmp_path, workers):
    for path in trees.folder(tmp_path / "site").glob("ann/*/*/*"):
        path.write_text("broken")
    changes = ["pretrain=null", "finetune.images=[site]", "validation.held_out_people=0", f"loader_workers={workers}"]
    with pytest.raises(InputError, match=r"\A\S+png: cannot be read as an image.*\Z"):
        list(Trainer(load_recipe(str(recipe_file), changes), tmp_path, tmp_path / "run").run())
