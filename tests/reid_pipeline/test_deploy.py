"""No container engine or systemd runs here. What the deployment files would start is read out of them, and tried."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import redis
import yaml
from redis.backoff import ConstantBackoff
from redis.retry import Retry
from typer.main import get_command

from reid_pipeline import load_config
from reid_pipeline.cli import app

CONFIGS = Path(__file__).parents[2] / "configs"
PROGRAM = "/opt/reid-pipeline/bin/reid-pipeline"
PASSWORDS = ["pa$word$$x", "a${b", "'open", '"both"', "back\\slash\\", "a #b;c", " spaced ", "--a=`b`%s*é@/?:"]


def unit_command(text):
    """Returns the words of ExecStart, as systemd joins and unescapes them."""
    return shlex.split(re.search(r"^ExecStart=(.*)", text.replace("\\\n", " "), re.MULTILINE)[1].replace("$$", "$"))


COMMANDS = {
    "reid-pipeline.service": lambda text: (words := unit_command(text))[words.index(PROGRAM) + 1 :],
    "Dockerfile": lambda text: json.loads(re.search(r"^CMD (.*)", text, re.MULTILINE)[1]),
    "compose.yaml": lambda text: yaml.safe_load(text.replace("$$", "$"))["services"]["pipeline"]["command"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_deployments_command_suits_the_live_example(name, monkeypatch):
    monkeypatch.setenv("REDIS_PASSWORD", "p@ss")
    command, *arguments = COMMANDS[name]((CONFIGS / "deploy" / name).read_text())
    given = get_command(app).commands[command].make_context(command, arguments).params
    assert given["metrics"].endswith("9464")
    assert load_config(CONFIGS / "live.yaml", given["overrides"] or ()).store in (None, "redis://:p%40ss@redis:6379/0")


@pytest.mark.parametrize("password", PASSWORDS)
def test_the_unit_passes_a_password_on_whole(password, tmp_path):
    text = (CONFIGS / "deploy/reid-pipeline.service").read_text()
    credential = re.search(r"^LoadCredential=(\w+):%E/reid-pipeline/secrets$", text, re.MULTILINE)[1]
    (tmp_path / credential).write_text(f"# OLD=no\nFIRST={password}\n\nLAST={password}")
    words = unit_command(text)
    show = [
        sys.executable,
        "-c",
        "import json, os; print(json.dumps([os.getenv(n) for n in ('OLD', 'FIRST', 'LAST')]))",
    ]
    said = subprocess.check_output([*words[: words.index(PROGRAM)], *show], env={"CREDENTIALS_DIRECTORY": tmp_path})
    assert json.loads(said) == [None, password, password]


def compose(folder, secrets, password):
    """Returns the services as the real Compose resolves them, and its warnings."""
    if not shutil.which("docker-compose"):
        pytest.fail("docker-compose is not on PATH; `make test` installs it")
    shutil.copy(CONFIGS / "deploy/compose.yaml", folder)
    (folder / secrets).write_text(f"REDIS_PASSWORD={password}\nCAMERA_PASSWORD={password}\n")
    done = subprocess.run(["docker-compose", "config", "--format=json"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.replace("$$", "$"))["services"], done.stderr  # it prints each $ escaped


@pytest.mark.parametrize("password", PASSWORDS)
def test_compose_gives_the_pipeline_and_redis_the_same_whole_password(password, tmp_path, monkeypatch):
    services, warnings = compose(tmp_path, "secrets", password)
    assert not warnings
    assert services["pipeline"]["environment"] == {"REDIS_PASSWORD": password, "CAMERA_PASSWORD": password}
    monkeypatch.setenv("REDIS_PASSWORD", services["pipeline"]["environment"]["REDIS_PASSWORD"])
    override = next(word for word in services["pipeline"]["command"] if word.startswith("--set="))
    store = load_config(CONFIGS / "live.yaml", [override.removeprefix("--set=")]).store

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (entrypoint := tmp_path / "docker-entrypoint.sh").write_text(f'#!/bin/sh\nexec "$@" --bind 127.0.0.1 --port {port}')
    entrypoint.chmod(0o700)
    environment = services["redis"]["environment"] | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    url, retry = store.replace("@redis:6379", f"@127.0.0.1:{port}"), Retry(ConstantBackoff(0.05), retries=600)
    with subprocess.Popen(services["redis"]["command"], env=environment, cwd=tmp_path) as server:
        try:
            with redis.Redis.from_url(url, protocol=2, retry=retry, decode_responses=True) as client:
                assert client.config_get("requirepass") == {"requirepass": password}
        finally:
            server.kill()


def test_compose_does_not_cut_a_password_in_a_dot_env_file(tmp_path):
    services, _ = compose(tmp_path, ".env", "pa$word")
    assert {service["environment"]["REDIS_PASSWORD"] for service in services.values()} == {"pa$word"}


def test_redis_does_not_start_without_a_password(tmp_path):
    service = compose(tmp_path, "secrets", "")[0]["redis"]
    done = subprocess.run(service["command"], env=service["environment"], capture_output=True, text=True)
    assert done.returncode
    assert "REDIS_PASSWORD: set it in the file named secrets" in done.stderr


def test_systemd_accepts_the_unit():
    """It exits with 0 over a key that it does not know, so it must also have nothing to say."""
    verify = ["systemd-analyze", "verify", "--man=no", CONFIGS / "deploy/reid-pipeline.service"]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "reid-pipeline" in line]) == (0, [])


def test_compose_builds_the_image_with_the_models_of_the_config_that_it_mounts(tmp_path):
    (folder := tmp_path / "configs/deploy").mkdir(parents=True)
    service = compose(folder, "secrets", "word")[0]["pipeline"]
    config = service["build"]["args"]["PREPARE"]
    assert Path(service["build"]["context"], config) == Path(service["volumes"][0]["source"])
    assert f"!{config}" in (CONFIGS / "deploy/Dockerfile.dockerignore").read_text().splitlines()
