"""Runs the Dockerfile's own steps with no container engine: python scripts/run_dockerfile.py DIR [ARG=VALUE ...]

Each stage gets a folder in DIR that stands for its root, and the paths in its steps are moved there. The environment
that runs this stands in for the base image and for the stages that only install tools. Nothing is isolated.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

REPOSITORY = Path(__file__).parents[1]
DOCKERFILE = REPOSITORY / "configs/deploy/Dockerfile"
PROVIDED = "tools", "full"
OWN_PATHS = re.compile(r"(?<![\w./-])/(opt/reid-pipeline|models|source|data|config)\b")

Step = tuple[str, str]


@dataclass
class Stage:
    root: Path
    environment: dict[str, str]
    commands: dict[str, list[str]] = field(default_factory=dict)  # ENTRYPOINT, CMD and HEALTHCHECK

    def moved(self, text: str) -> str:
        return OWN_PATHS.sub(lambda path: f"{self.root}{path[0]}", text)


def read_stages(arguments: dict[str, str]) -> dict[str, tuple[str, list[Step]]]:
    """Returns each stage's base and steps. The last stage is named "image"."""
    lines = re.sub(r"(?m)^#.*\n", "", DOCKERFILE.read_text()).replace("\\\n", "").splitlines()
    stages, steps, defaults = {}, None, {}
    for word, _, rest in (line.partition(" ") for line in lines if line):
        if word == "FROM":
            base, _, name = Template(rest).substitute(defaults | arguments).partition(" AS ")
            stages[name or "image"] = base, (steps := [])
        elif steps is None:
            defaults.update([rest.split("=")])
        else:
            steps.append((word, rest))
    return stages


def copy_context(target: Path) -> None:
    """Copies what the ignore file lets into a build. It shuts out everything, and then names what may pass."""
    lines = DOCKERFILE.with_suffix(".dockerignore").read_text().splitlines()
    for path in (REPOSITORY / line[1:] for line in lines if line.startswith("!")):
        (copy := target / path.relative_to(REPOSITORY)).parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            (shutil.copytree if path.is_dir() else shutil.copy)(path, copy)


def build(folder: Path, arguments: dict[str, str]) -> Stage:
    """Returns the last stage, having built those that it needs."""
    arguments = {"OWNER": f"{os.getuid()}:{os.getgid()}"} | arguments
    stages, built = read_stages(arguments), {}
    host = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    host["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{host['PATH']}"

    def stage_named(name: str) -> Stage:
        if name not in built:
            base, steps = stages[name]
            if base in stages and base not in PROVIDED:
                stage = stage_named(base)
            else:
                # A virtual environment cannot move, so it is made where the image will have it.
                stage = Stage(folder / ("runtime" if name == "install" else name), dict(host))
                stage.root.mkdir(parents=True, exist_ok=True)
                if base == "full" and "PYTHONPATH" in os.environ:
                    stage.environment["PYTHONPATH"] = os.environ["PYTHONPATH"]
            run_steps(stage, steps)
            built[name] = stage
        return built[name]

    def run_steps(stage: Stage, steps: list[Step]) -> None:
        variables = {}
        for word, rest in steps:
            print(word, rest, flush=True)
            if word == "ARG":
                name, _, default = rest.partition("=")
                variables[name] = arguments.get(name, default)
            elif word == "ENV":
                for name, _, value in (pair.partition("=") for pair in shlex.split(rest)):
                    stage.environment[name] = Template(stage.moved(value)).substitute(stage.environment)
            elif word == "RUN":
                if (command := rest.removeprefix("--mount=target=/source ")) != rest:
                    copy_context(stage.root / "source")
                subprocess.run(
                    ["sh", "-c", stage.moved(command)], cwd=stage.root, env=stage.environment | variables, check=True
                )
                shutil.rmtree(stage.root / "source", ignore_errors=True)
            elif word == "COPY":
                origin, source, target = rest.removeprefix("--from=").split()
                if (source := stage_named(origin).root / source[1:]) != stage.root / target[1:]:
                    shutil.copytree(source, stage.root / target[1:], dirs_exist_ok=True)
            elif word in ("ENTRYPOINT", "CMD", "HEALTHCHECK"):
                stage.commands[word] = list(map(stage.moved, json.loads(rest[rest.index("[") :])))
            elif word not in ("USER", "WORKDIR", "VOLUME"):  # these mean something only to an engine
                raise NotImplementedError(word)

    return stage_named("image")


if __name__ == "__main__":
    image = build(Path(sys.argv[1]).resolve(), dict(pair.split("=", 1) for pair in sys.argv[2:]))
    print(f"The image's files are in {image.root}")
