"""The config that results were made with, for the commands that open them again."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from maf_core import InputError
from maf_core.settings import apply_overrides, validate_settings
from reid_pipeline.config import Config, load_config
from reid_pipeline.results.folder import reading_results

# The keys on which each kind of work acts.
STORE = "store", "store_prefix"
MODEL = ("model",)
COUNTING = "timezone", "cameras.N.zones", "cameras.N.lines"
EXPORTING = *COUNTING, "rules", "results.blur"
SHOWING = *COUNTING, *MODEL, "store", "cameras.N.homography", "cameras.N.playback", "floor_plan", "results.blur"
LINKING = *STORE, "cameras.N.offset_s", "cameras.N.homography", "overlaps", "transits", "identity.match_window"
RELINKING = *LINKING, "results.fixtures", "retention"


def results_config(
    folder: Path, overrides: Sequence[str] = (), acts_on: Sequence[str] = STORE, cameras: Path | None = None
) -> Config:
    """Returns the run's config, or a cameras.yaml that has been edited since. An override with no effect is refused."""
    with reading_results(folder) as database:
        if (settings := database.meta().get("settings")) is None:
            raise InputError(f"{folder}: its run never started; run it again")
    ran = {camera["id"] for camera in settings["cameras"]}

    def overridden(overrides: Sequence[str]) -> Config:
        if cameras:
            return load_config(cameras, overrides)
        stored = {key: value for key, value in deepcopy(settings).items() if key not in ("period", "model")}
        if not any(each.startswith(("model.weights=", "model.plugin=")) for each in overrides):
            stored["model"] = deepcopy(settings.get("model", {}).get("named"))
        apply_overrides(stored, overrides)
        return validate_settings(Config, stored, str(folder))

    config = overridden(overrides)
    for key in differences(overridden(()).model_dump(), config.model_dump()) if overrides else ():
        if not is_among(key, acts_on):
            raise InputError(f"--set {key}: this command would not act on it; it takes {', '.join(acts_on)}")
    if missing := sorted(ran - {camera.id for camera in config.cameras}):
        raise InputError(f'{cameras}: lacks the camera "{missing[0]}" of {folder}; keep the run\'s ids')
    return config


def differences(old: Any, new: Any, key: str = "") -> Iterator[str]:
    """Yields each key whose value differs."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{key}[{index}]")
    elif old != new:
        yield key


def is_among(key: str, keys: Sequence[str]) -> bool:
    """Returns whether a key is one of these, or lies under one. N stands for any number in a list."""
    return (re.sub(r"\[\d+]", ".N", key) + ".").startswith(tuple(f"{known}." for known in keys))
