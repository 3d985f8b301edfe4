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
    changes = "pretrain=null", "finetune.steps=40", "optimiser.classifier_rate=0.02", "augmentation={erase: 0}"
    reports = list(make_trainer(*changes).run())
    losses = [report.figures["loss/cross_entropy"] for report in reports]
    assert sum(losses[-5:]) < 0.8 * sum(losses[:5])
    assert {"validation/site_rank1", "validation/held_out_mAP"} <= reports[-1].figures.keys()


@pytest.mark.parametrize("killed_at", [3, 5])
def test_a_resumed_run_equals_an_unbroken_one(make_trainer, trained, killed_at):
    take(make_trainer("save_every_steps=2"), killed_at)
    resumed = make_trainer()
    assert [report.step for report in resumed.run()] == list(range(killed_at, 7))
    assert fingerprint(resumed.output) == fingerprint(trained)


def test_a_run_with_look_alikes_resumes_exactly_between_their_renewals(make_trainer, monkeypatch):
    monkeypatch.setattr("maf_training.trainer.LOOK_ALIKE_STEPS", 3)
    changes = "image_batch.look_alikes=1", "video_batch.look_alikes=1", "save_every_steps=1"
    take(make_trainer(*changes), 4)
    resumed, unbroken = make_trainer(*changes), make_trainer(*changes, output="unbroken")
    assert resumed.curriculum.look_alikes is not None
    for trainer in (resumed, unbroken):
        list(trainer.run())
    assert fingerprint(resumed.output) == fingerprint(unbroken.output)


def test_the_average_starts_anew_with_each_phase(make_trainer):
    take(trainer := make_trainer(), 4)
    torch.testing.assert_close(
        trainer.average.state_dict()["fusion.class_token"], trainer.objective.network.fusion.class_token, atol=0, rtol=0
    )


def test_frozen_layers_stay_and_the_others_learn(make_trainer):
    trainer = make_trainer("optimiser.frozen_layers=1")
    encoder = trainer.objective.network.encoder
    before = copy.deepcopy(encoder.state_dict())
    list(trainer.run())
    assert {name for name, now in encoder.state_dict().items() if not torch.equal(now, before[name])} == {
        "norm.weight",
        "norm.bias",
    }


def test_encoder_from_takes_the_encoder_of_a_network_with_other_modules(make_trainer, trained):
    network = make_trainer(f"encoder_from={trained}", "model.motion_queries=6").objective.network
    torch.testing.assert_close(network.encoder.state_dict(), load_network(find_weights(trained)).encoder.state_dict())
    with pytest.raises(InputError, match=r"encoder_from: .* has model\.heads=2, not 4"):
        make_trainer(f"encoder_from={trained}", "model.heads=4")


def test_keep_start_draws_only_the_encoder_back_to_encoder_from_also_after_resuming(make_trainer, trained):
    settings = f"encoder_from={trained}", "keep_start=0.25", "optimiser.encoder_rate=0.01"
    list(make_trainer(*settings).run(budget_s=0))
    list((trainer := make_trainer(*settings)).run())
    start, saved = (load_network(find_weights(path)) for path in (trained, trainer.output))
    old, new = start.encoder.norm.weight, trainer.average.encoder.norm.weight
    assert not torch.allclose(old, new, atol=2e-4)
    torch.testing.assert_close(saved.encoder.norm.weight, 0.25 * old + 0.75 * new)
    torch.testing.assert_close(saved.fusion.state_dict(), trainer.average.fusion.state_dict())


def test_a_teacher_of_another_size_pulls_the_student_toward_its_similarities(make_trainer, trained):
    def late_gap(weight):
        changes = (
            "pretrain=null",
            "finetune.steps=30",
            "model.image_size=[16, 16]",
            "optimiser.head_rate=0.003",
            "augmentation={erase: 0}",
        )
        trainer = make_trainer(f"teacher={trained}", f"loss.distillation={weight}", *changes, output=str(weight))
        return sum(report.figures["loss/distillation"] for report in list(trainer.run())[-10:])

    assert late_gap(10) < 0.8 * late_gap(0)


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


def test_start_from_keeps_the_wiring_of_its_checkpoint(make_trainer, trained):
    trainer = make_trainer(f"start_from={trained}", "model.pooled_tokens=false", "model.encoder_skip=true")
    list(trainer.run(budget_s=0))
    assert find_weights(trainer.output).config == find_weights(trained).config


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
