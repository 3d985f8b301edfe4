import json
import shutil
from itertools import count

import pytest

from maf_core import InputError
from maf_core.weights import find_weights
from maf_training.datasets import read_dataset
from scripts import gpu_job
from tests.training import trees


@pytest.fixture
def toy(tiny_model):
    """The overrides that shrink both networks and put the made-up datasets in place of the real ones."""
    datasets = {"site": {"format": "folder", "path": "site"}, "street": {"format": "mot", "path": "street"}}
    return [
        f"model={json.dumps(tiny_model | {'pooled_tokens': True})}",
        f"datasets={json.dumps(datasets)}",
        *(f"{phase}.{mix}" for phase in ("pretrain", "finetune") for mix in ("images=[site]", "videos=[site, street]")),
        "validation.datasets=[site]",
        "loader_workers=0",
    ]


def test_the_job_needs_only_its_kit_and_does_no_stage_twice(toy, tmp_path):
    trees.folder(tmp_path / "data/site")
    trees.mot(tmp_path / "data/street", "1,1,5,10,30,60\n1,2,60,10,30,60")
    gpu_job.pack(tmp_path / "data", tmp_path / "kit", toy)
    shutil.rmtree(tmp_path / "data")
    gpu_job.run(tmp_path / "kit", work := tmp_path / "work", 0, toy)
    report, result = json.loads((work / "report.json").read_text()), find_weights(work / "maf-small.safetensors")
    assert report["agrees"] and report["student on site"]["rank-1"] == 1
    assert (
        result.fingerprint == find_weights(work / "student").fingerprint != find_weights(work / "teacher").fingerprint
    )
    gpu_job.run(tmp_path / "kit", work, 0, toy)
    assert find_weights(work / "maf-small.safetensors") == result


def test_the_first_phases_pace_sets_the_length_of_the_second(toy, data, tmp_path):
    settings = [*toy, "pretrain.videos=[]", "finetune.videos=[]"]
    datasets = {"site": read_dataset("folder", data / "site")}
    gpu_job.train_for(20, "student", settings, datasets, tmp_path, clock=count().__next__)
    assert find_weights(tmp_path).steps == 20


def test_the_teacher_has_the_papers_sizes():
    teacher, student = (gpu_job.recipe_for(role, []).model for role in ("teacher", "student"))
    assert (teacher.width, teacher.fusion_layers, student.width) == (768, 6, 384)


def test_a_folder_that_is_no_kit_is_refused(tmp_path):
    with pytest.raises(InputError, match="give the folder that `pack` wrote"):
        gpu_job.run(tmp_path, tmp_path / "work", 1)
