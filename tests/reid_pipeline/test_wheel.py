import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, ROOT], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        return set(wheel.namelist())


def test_the_wheel_carries_what_a_run_needs_outside_a_checkout(wheel):
    recipes = {f"maf_training/recipes/{path.name}" for path in ROOT.glob("configs/recipes/*.yaml")}
    assert recipes
    assert wheel >= {"maf_core/maf-small.safetensors", "reid_pipeline/results/schema.sql", *recipes}
    assert any(name.endswith("licenses/LICENSE") for name in wheel)


def test_the_wheel_carries_the_page_and_the_reports_templates(wheel):
    for folder in "web/page", "analytics/templates":
        files = {path.relative_to(ROOT).as_posix() for path in (ROOT / "reid_pipeline" / folder).rglob("*.*")}
        assert files
        assert wheel >= files


def test_the_wheel_installs_no_generic_name(wheel):
    top = {name.partition("/")[0] for name in wheel if ".dist-info/" not in name}
    assert top == {"maf_core", "maf_training", "reid_pipeline", "reid_plugins"}
