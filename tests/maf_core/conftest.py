import pytest
import torch

from maf_core.checkpoint import save_checkpoint
from maf_core.config import MAFConfig
from maf_core.network.maf import MAF


@pytest.fixture
def network():
    torch.manual_seed(0)
    config = MAFConfig(
        image_size=(32, 16),
        patch=8,
        width=32,
        heads=2,
        encoder_layers=1,
        adapter_queries=4,
        motion_layers=1,
        fusion_layers=1,
        map_size=(8, 4),
    )
    return MAF(config).eval()


@pytest.fixture
def checkpoint(network, tmp_path):
    save_checkpoint(network, path := tmp_path / "model.safetensors", steps=7, splits={"prid2011": 3})
    return path


@pytest.fixture
def clips():
    """Three clips, of frames that each have their own colour."""
    random = torch.Generator().manual_seed(0)
    return torch.rand(3, 4, 3, 1, 1, generator=random) * torch.rand(3, 4, 3, 32, 16, generator=random)
