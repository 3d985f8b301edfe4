"""The runtime install, made by the Dockerfile's own steps. `make test-runtime` runs these."""

import json
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import httpx
import pytest
from PIL import Image

from scripts.run_dockerfile import build
from tests.reid_pipeline.sites import write_config
from tests.reid_pipeline.webcams import until

pytestmark = pytest.mark.install

# Python reads this at every start. It stops whatever would leave the machine, and notes it.
OFFLINE = """
import os, sys
def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        if host != "127.0.0.1":
            open(os.path.expanduser("~/tried-the-network"), "a").write(f"{host}\\n")
            raise OSError("no network")
sys.addaudithook(watch)
"""
HOOK = """
import numpy as np, supervision as sv
from reid_plugins import IdentityHook
frame = np.random.default_rng(0).integers(256, size=(240, 320, 3), dtype=np.uint8)
person = sv.Detections(np.array([[100.0, 20, 170, 220]]), confidence=np.ones(1), tracker_id=np.array([1]))
with IdentityHook() as hook:
    print([hook.update("door", frame, person, time_s=step / 5).data["global_id"][0] for step in range(30)][-1])
"""


@pytest.fixture(scope="module")
def image(detector):
    """Its detector was made from a file that is gone, so a config can only mean the prepared one."""
    with tempfile.TemporaryDirectory() as folder:  # not tmp_path, which would keep it
        source = Path(shutil.copy(detector, folder))
        image = build(Path(folder), {"PREPARE": f"--set detector.model={source}"})
        source.unlink()
        image.detector = f"--set=detector.model={source}"
        (next(image.root.glob("opt/*/lib/*/site-packages")) / "sitecustomize.py").write_text(OFFLINE)
        image.environment["REID_PIPELINE_CACHE"] = str(cache := image.root / "data/cache")
        yield image
        assert not (image.root / "data/tried-the-network").exists()
        assert not cache.exists()


def start(image, *command):
    pipes = {"stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(list(map(str, command)), cwd=image.root / "data", env=image.environment, **pipes)


def run(image, *command):
    with start(image, *command) as process:
        said = process.stdout.read()
    assert process.returncode == 0
    return said


def test_it_is_under_a_gigabyte_with_its_models_and_has_no_torch_or_research_only_checkpoint(image):
    files = [path for top in ("opt", "models") for path in (image.root / top).rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 1e9
    assert not {"torch", "ultralytics", "transformers"} & {path.name for path in image.root.glob("opt/*/lib/*/*/*")}
    assert not [path for path in files if path.suffix == ".safetensors"]


def test_it_links_recordings_and_shows_them(image, scene):
    run(image, "reid-pipeline", "batch", scene / "cameras.yaml", image.detector, "--output", "batch", "--video")
    site = json.loads(run(image, "reid-pipeline", "evaluate", "batch", scene, "--json"))["site"]
    assert (site["ids"], site["people"]) == (2, 2)
    assert site["idf1"] > 80
    Image.new("RGB", (20, 50), "grey").save(photo := image.root / "data/photo.png")
    with start(image, "reid-pipeline", "serve", "batch", "--port", 0) as server:
        try:
            url = server.stdout.readline().removeprefix("Page: ").strip()
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as page:
                for path in "", "main.js", "api/site", "api/people/1", "api/counts", "api/cameras/entrance/view":
                    page.get(path).raise_for_status()
                assert page.post("api/search/photo", content=photo.read_bytes()).raise_for_status().json()
        finally:
            server.terminate()
    assert server.returncode == 0


def test_its_own_command_watches_a_camera_and_passes_its_health_check(image, webcam):
    (folder := image.root / "config").mkdir()
    write_config(folder, [{"id": "door", "source": webcam.url}])
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command, health = (
        [word.replace("0.0.0.0:9464", address).replace("127.0.0.1:9464", address) for word in words]
        for words in (image.commands["ENTRYPOINT"] + image.commands["CMD"], image.commands["HEALTHCHECK"])
    )
    with start(image, *command, image.detector) as service:
        try:
            while not webcam.requests:  # a start has no deadline, since it takes as long as the machine is slow
                with pytest.raises(subprocess.TimeoutExpired):
                    service.wait(0.2)
            until(lambda: subprocess.run(health, env=image.environment, capture_output=True).returncode == 0)
        finally:
            service.terminate()
    assert service.returncode == 0


def test_the_hook_gives_ids(image):
    assert run(image, "python", "-c", HOOK).strip() == "1"


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        (["reid-pipeline", "batch", "{scene}/cameras.yaml", "--output", "unprepared"], "`reid-pipeline prepare`"),
        (["maf", "train", "small", "--data", ".", "--output", "trained"], 'pip install ".[train]"'),
    ],
)
def test_what_it_cannot_do_names_the_remedy(image, scene, command, remedy):
    words, folder = [word.format(scene=scene) for word in command], image.root / "data"
    done = subprocess.run(words, cwd=folder, env=image.environment, capture_output=True, text=True)
    assert (done.returncode, remedy in done.stderr) == (2, True), done.stderr
