import json
from itertools import product

import pytest

from maf_core import InputError
from maf_core.config import PRESETS
from maf_training.recipe import load_recipe
from maf_training.trainer import Trainer

TARGETS = {
    "paper": "market",
    "paper-mars": "mars",
    "paper-ls-vid": "ls-vid",
    "paper-ilids-vid": "ilids-vid",
    "paper-prid2011": "prid2011",
}


@pytest.fixture
def run(data, tiny_model, tmp_path):
    """One step of each phase of a bundled recipe, shrunk. The first is on video, where there is any."""

    def run(name, *overrides):
        shrink = [f"model={json.dumps(tiny_model)}", "loader_workers=0", "validation.held_out_people=0"]
        shrink += ["image_batch.people=2", "video_batch.people=2", "pretrain.video_share=1"]
        shrink += [f"{phase}.{key}" for phase in ("pretrain", "finetune") for key in ("epochs=null", "steps=1")]
        trainer = Trainer(load_recipe(name, [*shrink, *overrides]), data, tmp_path)
        reports = list(trainer.run())
        assert [report.figures["gradient_norm"] > 0 for report in reports] == [True, True]
        return trainer, reports[-1].figures

    return run


@pytest.mark.parametrize("name", TARGETS)
def test_paper_recipes_have_the_papers_settings_and_train(run, name):
    recipe = load_recipe(name)
    assert recipe.model == PRESETS["paper"]
    assert recipe.finetune.images + recipe.finetune.videos == (TARGETS[name],)
    assert recipe.training_datasets == sorted(TARGETS.values())
    assert (recipe.finetune.epochs, recipe.loss.motion.weight, recipe.optimiser.weight_decay) == (120, 0.5, 0.005)
    assert recipe.loss.motion.concentration and recipe.loss.motion.separation
    run(name)


def test_the_small_recipe_trains_the_small_preset_and_on_no_test_set():
    recipe = load_recipe("small")
    assert recipe.model == PRESETS["small"]
    assert not {"ward", "cuhk01-even"} & set(recipe.training_datasets)


@pytest.mark.parametrize(("task", "adapter", "transformer"), list(product([True, False], repeat=3)))
def test_each_row_of_table_6_trains(run, task, adapter, transformer):
    switches = {"loss.motion.weight=0": task, "model.adapter_queries=0": adapter, "model.motion_layers=0": transformer}
    trainer, figures = run("paper", *(off for off, kept in switches.items() if not kept))
    present = "loss/consistency" in figures, trainer.average.adapter is not None, trainer.average.motion is not None
    assert present == (task, adapter, transformer)


@pytest.mark.parametrize("length", [128, 256, 512])
def test_each_adapter_length_of_table_7_trains(run, length):
    trainer, _ = run("paper-mars", f"model.adapter_queries={length}")
    assert trainer.average.adapter.queries.shape[1] == length


@pytest.mark.parametrize("parts", [2, 4, 6, 8, 10, 16, 32])
def test_each_number_of_parts_of_table_8_trains(run, parts):
    _, figures = run("paper", f"model.motion_queries={parts}")
    assert sum(name.startswith("parts/entropy") for name in figures) == parts


def test_table_9_pretrains_without_video(run):
    trainer, _ = run("paper", "pretrain.videos=[]")
    assert trainer.curriculum[0].clips.shape[1] == 1


def test_a_plain_encoder_trains(run):
    off = "model.adapter_queries=0", "model.motion_layers=0", "model.fusion_layers=0", "loss.motion.weight=0"
    assert run("paper", *off)[0].average.fusion is None


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("datasets.mars.format=marz", 'datasets.mars: unknown dataset format "marz"'),
        ("datasets.mars.split=1", "mars has one fixed split"),
        ("datasets.prid2011.split=null", "datasets.prid2011.split: missing"),
        ("datasets.again={format: prid2011, path: prid2011, split: 1}", "datasets.again.split: must be 0"),
        ("finetune.images=[duke]", '"duke" is not under datasets'),
        ("finetune.steps=5", "either steps or epochs"),
        ("optimiser.frozen_layers=13", "the encoder has only 12"),
        ("model.preset=huge", 'unknown preset "huge"'),
    ],
)
def test_a_recipe_that_cannot_run_says_why(override, message):
    with pytest.raises(InputError, match=message):
        load_recipe("paper", [override])
