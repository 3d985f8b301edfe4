import pytest
import torch
import yaml
from accelerate.state import AcceleratorState
from safetensors.torch import save_file

from maf_core.config import MAFConfig
from maf_core.network.encoder import VisualEncoder
from maf_training.recipe import load_recipe
from maf_training.trainer import Trainer
from tests.training import trees

TINY = {
    "image_size": [32, 16],
    "patch": 8,
    "width": 16,
    "heads": 2,
    "encoder_layers": 1,
    "adapter_queries": 4,
    "motion_layers": 1,
    "fusion_layers": 1,
    "map_size": [8, 4],
}


@pytest.fixture(scope="package", autouse=True)
def _one_thread():
    """Tiny tensors are quicker without a thread pool."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(autouse=True)
def _own_precision():
    """accelerate keeps a process's first precision for good. `maf` trains once a process, but the tests do not."""
    AcceleratorState._reset_state()  # a wider fixture may just have trained
    yield
    AcceleratorState._reset_state()


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Every dataset of the `paper` recipes, and a folder of crops."""
    root = tmp_path_factory.mktemp("data")
    trees.market(root / "Market-1501-v15.09.15")
    trees.mars(root / "mars")
    trees.lsvid(root / "LS-VID")
    trees.ilids_vid(root / "iLIDS-VID")
    trees.prid(root / "prid2011")
    trees.folder(root / "site")
    return root


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A recipe's `model`, with a random encoder to start from."""
    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    encoder = VisualEncoder(MAFConfig(**TINY | {"image_size": (16, 16)}))
    save_file(encoder.state_dict(), folder / "model.safetensors")
    return TINY | {"encoder": str(folder)}


@pytest.fixture(scope="session")
def recipe_file(tmp_path_factory, tiny_model):
    """Six steps, with every augmentation and loss on."""
    recipe = {
        "model": tiny_model | {"layer_scale": 0.1, "pooled_tokens": True, "maps_read_patches": True},
        "datasets": {
            "market": {"format": "market1501", "path": "Market-1501-v15.09.15"},
            "mars": {"format": "mars", "path": "mars"},
            "ilids": {"format": "ilids-vid", "path": "iLIDS-VID", "split": 2},
            "site": {"format": "folder", "path": "site"},
        },
        "pretrain": {"images": ["market"], "videos": ["mars", "ilids"], "steps": 3, "warmup_steps": 1},
        "finetune": {"images": ["market"], "steps": 3, "warmup_steps": 0, "decay_share": 0.5},
        "image_batch": {"people": 3, "views": 2},
        "video_batch": {"people": 2, "views": 2},
        "augmentation": dict.fromkeys(
            ["box_jitter", "top_crop", "occluder", "passer_by", "colour", "light", "degrade"], 0.5
        ),
        "loss": {"encoder_share": 0.3, "visibility": 1, "motion": {"concentration": 1, "separation": 1}},
        "validation": {"held_out_people": 2, "datasets": ["site"]},
    }
    (path := tmp_path_factory.mktemp("recipe") / "tiny.yaml").write_text(yaml.safe_dump(recipe))
    return path


@pytest.fixture
def make_trainer(recipe_file, data, tmp_path):
    def make(*overrides, output="run"):
        return Trainer(load_recipe(str(recipe_file), overrides), data, tmp_path / output)

    return make


@pytest.fixture(scope="package")
def trained(recipe_file, data, tmp_path_factory, _one_thread):
    """The folder of a finished run. Another number of threads would round differently."""
    output = tmp_path_factory.mktemp("trained")
    list(Trainer(load_recipe(str(recipe_file)), data, output).run())
    return output
