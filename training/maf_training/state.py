"""The file that a run goes on from, and the rules for going on."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from maf_core import InputError
from maf_core.settings import validate_settings
from maf_core.weights import HUB_FILE
from maf_training.curriculum import Curriculum
from maf_training.recipe import Recipe

STATE_FILE = "state.pt"
STATE_VERSION = 1

PACE = {"compile", "loader_workers", "save_every_steps", "validation.every_steps"}  # these change at most rounding
LENGTH = {f"{phase}.{key}" for phase in ("pretrain", "finetune") for key in ("steps", "epochs", "decay_share")}

State = dict[str, Any]


def write_state(output: Path, state: State) -> None:
    torch.save({"version": STATE_VERSION, **state}, unfinished := output / f"{STATE_FILE}.partial")
    unfinished.replace(output / STATE_FILE)


def read_state(output: Path, recipe: Recipe) -> State | None:
    """What the folder holds of a run of this recipe, or None if a run can start there."""
    path = output / STATE_FILE
    if not path.exists():
        if (output / HUB_FILE).exists():
            raise InputError(f"{output}: has a {HUB_FILE} but no {STATE_FILE} to go on from; choose another --output")
        return None
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        version = state["version"]
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, TypeError):
        raise InputError(f"{path}: not a whole training state; restore it, or choose another --output") from None
    if version != STATE_VERSION:
        raise InputError(
            f"{path}: state format {version}, but this version reads {STATE_VERSION}; "
            f"go on with the version that wrote it, or set start_from to its {HUB_FILE} and choose another --output"
        )
    saved = validate_settings(Recipe, state["recipe"], str(path))
    for key, old, new in differences(saved.model_dump(mode="json"), recipe.model_dump(mode="json")):
        if key not in PACE | LENGTH:
            raise InputError(
                f"{output}: was trained with {key}={old}, not {new}; set it back, or choose another --output"
            )
    return state


def check_length(output: Path, steps_taken: int, before: Curriculum, now: Curriculum) -> None:
    """A run may get longer or shorter if each step taken keeps its phase and its learning rate."""
    for step in range(steps_taken):
        if step >= len(now) or (now.phase_number(step), now.rate(step)) != (
            before.phase_number(step),
            before.rate(step),
        ):
            raise InputError(
                f"{output}: has taken {steps_taken} steps, and this length would change step {step + 1}; "
                f"set it back, or set start_from to its {HUB_FILE} and choose another --output"
            )


def differences(old: Any, new: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each dotted key at which two nested dictionaries differ, with its two values."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield key, old, new
