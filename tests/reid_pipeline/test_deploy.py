"""The deployment files cannot be run here, but the command lines in them must be ones that the program takes."""

import json
import re
from pathlib import Path

import pytest
import yaml
from typer.main import get_command

from reid_pipeline import load_config
from reid_pipeline.cli import app

CONFIGS = Path(__file__).parents[2] / "configs"
COMMANDS = {
    "reid-pipeline.service": lambda text: re.search(r"^ExecStart=\S+ (.*)", text, re.MULTILINE)[1].split(),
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
