"""Opening a results folder for writing: what it keeps of the config, and whether it can go on with another."""

import logging
import math
from pathlib import Path
from typing import Any

from maf_core import InputError
from reid_pipeline.addresses import redact
from reid_pipeline.config import Config, ModelConfig
from reid_pipeline.config.places import CameraPlaces
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.settings import differences, is_among, results_config

# On recordings only the keys that change no id may be edited. A live site may change all but its gallery, as sites do.
FREE = (
    "floor_plan",
    "retention",
    "rules",
    "hwaccel",
    "results.blur",
    "results.fixtures",
    *(f"cameras.N.{key}" for key in CameraPlaces.model_fields),
)
FIXED_LIVE = "model", "store", "store_prefix", "identity.revise"

log = logging.getLogger(__name__)


def settings_of(
    config: Config, fingerprint: str, period: tuple[float, float] = (-math.inf, math.inf)
) -> dict[str, Any]:
    """Returns the config as the results keep it, with no password in it."""
    settings = config.model_dump(mode="json")
    for camera in settings["cameras"]:
        camera["source"] = redact(camera["source"])
    return settings | {
        "model": model_settings(config.model, fingerprint),
        "store": config.store and redact(config.store),
        "period": [time_s if math.isfinite(time_s) else None for time_s in period],
    }


def model_settings(model: ModelConfig, fingerprint: str) -> dict[str, Any]:
    """The fingerprint says which model it was. The keys that named it let a search by photo find it again."""
    named = model.model_dump(mode="json", exclude={"device"}, exclude_none=True)
    return {"weights": fingerprint} | ({"named": named} if named else {})


def can_resume(output: Path, settings: dict[str, Any], *, live: bool) -> bool:
    """Returns True for results made with these settings, and False for none. Any other results are refused."""
    if not (output / folder.DATABASE).is_file():
        folder.check_unused(output)
        return False
    with folder.reading_results(output) as database:
        meta, has_results = database.meta(), database.version and database.observations.any()
    # Retention may have left a live site no observation, and its gallery and counts must still stay.
    if not (has_results or meta.get("live")):
        return False
    if meta.get("live", False) != live:
        raise InputError(f"{output}: holds results of {'recordings' if live else 'live cameras'}; {folder.REMEDY}")
    # A key that an older release did not store has its default, which the config fills in.
    changed = set(differences(results_config(output).model_dump(mode="json"), settings))
    for key in differences(meta["settings"], settings):
        if is_among(key, ["model.named"]) or not (key in changed or key.startswith(("model", "period"))):
            continue
        if is_among(key, FIXED_LIVE) if live else not is_among(key, FREE):
            remedy = (
                f"move them with `reid-pipeline reembed`, {folder.REMEDY}" if key == "model.weights" else folder.REMEDY
            )
            raise InputError(f"{output}: holds results made with another config ({key} differs); {remedy}")
    return True


def open_database(output: Path, resume: bool, settings: dict[str, Any], detector: str | None) -> ResultsDatabase:
    """Call it only when nothing is left to refuse, since earlier results go unless they are resumed."""
    if not resume:
        folder.clear(output)
    database = ResultsDatabase(output / folder.DATABASE)
    if (before := database.meta().get("detector", detector)) != detector:
        log.warning("These results were made with the detector %s, and go on with %s.", before, detector)
    database.set_meta(settings=settings, detector=detector)
    return database
