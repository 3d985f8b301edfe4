import ast
import json
import os
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PYTHONS = [line.rpartition(" ")[2] for line in PROJECT["classifiers"] if " :: Python :: 3." in line]
NEEDED = [Requirement(line) for line in PROJECT["dependencies"]]
EXTRAS = {extra: list(map(Requirement, lines)) for extra, lines in PROJECT["optional-dependencies"].items()}
PACKAGES = {"maf_core", "maf_training", "reid_pipeline", "reid_plugins"}


@pytest.fixture(scope="module")
def wheel_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def wheel(wheel_file):
    with zipfile.ZipFile(wheel_file) as wheel:
        return set(wheel.namelist())


def lower_bound(requirement):
    (bound,) = (clause.version for clause in requirement.specifier if clause.operator == ">=")
    return Version(bound)


def imported_names(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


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
    assert top == PACKAGES


def test_whatever_the_wheel_imports_is_a_declared_dependency(wheel_file):
    with zipfile.ZipFile(wheel_file) as wheel:
        names = {name for file in wheel.namelist() if file.endswith(".py") for name in imported_names(wheel.read(file))}
    optional = [requirement for extra in EXTRAS.keys() - {"dev"} for requirement in EXTRAS[extra]]
    declared = {canonicalize_name(requirement.name) for requirement in NEEDED + optional}
    declared.add("pydantic-core")  # pydantic fixes its version
    providers = packages_distributions()
    foreign = names - sys.stdlib_module_names - PACKAGES
    assert {name for name in foreign if declared.isdisjoint(map(canonicalize_name, providers[name]))} == set()


def test_every_dependency_has_a_lower_bound_and_a_pin_within_its_bounds():
    lines = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
    assert not [line for line in lines if "://" in line]
    pins = list(map(Requirement, lines))
    for requirement in NEEDED + [one for extra in EXTRAS.values() for one in extra if one.name != PROJECT["name"]]:
        name = canonicalize_name(requirement.name)
        versions = [Version(clause.version) for pin in pins if pin.name == name for clause in pin.specifier]
        assert versions, f"{name} has no pin; run `make pins`"
        assert all(version in requirement.specifier for version in versions), f"{name}: run `make pins`"
        assert lower_bound(requirement) <= min(versions)


def test_the_runtime_list_has_the_same_pins_and_every_dependency_that_it_does_not_omit():
    def lines(name):
        return {line for line in (ROOT / name).read_text().splitlines() if not line.startswith("#")}

    runtime = {(pin.name, str(pin.specifier)) for pin in map(Requirement, lines("configs/deploy/runtime.txt"))}
    tested = {(pin.name, str(pin.specifier)) for pin in map(Requirement, lines("constraints.txt"))}
    assert {name for name, _ in runtime - tested} == {"opencv-python-headless"}, "run `make pins`"
    needed = {canonicalize_name(one.name) for one in NEEDED} - lines("configs/deploy/runtime-omits.txt")
    assert needed <= {name for name, _ in runtime}, "run `make pins`"


@pytest.mark.install
@pytest.mark.parametrize(
    ("python", "versions"),
    [
        *(pytest.param(python, "newest", id=f"older_python-{python}") for python in PYTHONS[:-1]),
        pytest.param(PYTHONS[-1], "newest", id=f"newest_python-{PYTHONS[-1]}"),
        pytest.param(PYTHONS[0], "lowest", id="lower_bounds"),
    ],
)
def test_the_installed_wheel_gives_site_wide_ids(python, versions, wheel_file, scene, labelled, detector):
    """The wheel gets its real dependencies and no others, and runs outside the checkout with no compiled model."""
    provide = ["sh", "scripts/provide.sh", "python", python]
    interpreter = subprocess.check_output(provide, cwd=ROOT, text=True).splitlines()[-1]
    with tempfile.TemporaryDirectory() as folder:  # not tmp_path, which would keep the 6 GB
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        environment["REID_PIPELINE_CACHE"] = f"{folder}/cache"

        def run(*command):
            return subprocess.check_output(command, cwd=folder, env=environment, text=True)

        uv, program = (sys.executable, "-m", "uv"), "venv/bin/reid-pipeline"
        bounds = [f"{one.name}=={lower_bound(one)}" for one in NEEDED if versions == "lowest"]
        run(*uv, "venv", "--python", interpreter, "venv")
        # Behind some package mirrors, uv's cache grows by another copy of torch with each install.
        run(*uv, "pip", "install", "--no-cache", "--python", "venv", wheel_file, *bounds)
        run(program, "run", scene / "cameras.yaml", "--set", f"detector.model={detector}", "--video")
        site = json.loads(run(program, "evaluate", "results", scene, "--json"))["site"]
        assert (site["ids"], site["people"]) == (2, 2)
        assert site["idf1"] > 80
        run(program, "report", "results")
        run(program, "batch", labelled, "--output", "own-boxes")
        run("venv/bin/python", "-c", "import maf_training.retrieval, reid_pipeline.web.server, reid_plugins.hook")
