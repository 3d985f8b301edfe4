"""What recorded and live runs do alike before they start: taking their options and opening the results."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maf_core import InputError
from reid_pipeline.addresses import redact
from reid_pipeline.config import Config
from reid_pipeline.config.places import CameraPlaces
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.settings import differences, is_among, results_config
from reid_pipeline.runner.extensions import OwnDetector, OwnTrackerFactory
from reid_pipeline.runner.recorded.footage import ALWAYS

# On recordings only the keys that change no id may be edited. A live site may change all but its gallery, as sites do.
FREE = (
    "floor_plan",
    "retention",
    "hwaccel",
    "results.blur",
    "results.fixtures",
    *(f"cameras.N.{key}" for key in CameraPlaces.model_fields),
)
FIXED_LIVE = "model", "store", "store_prefix", "identity.revise"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OnRay:
    address: str
    piece_s: int = 0  # of a recording, for one task; 0 keeps files whole
    group: int = 1  # live cameras for one actor


@dataclass(frozen=True)
class Options:
    """What a run is told besides its config."""

    overwrite: bool = False
    skip_damaged: bool = False  # otherwise a file that cannot be opened stops the run before it starts
    period: tuple[float, float] = ALWAYS
    reuse_boxes: Path | None = None  # another results folder
    detector: OwnDetector | None = None
    tracker: OwnTrackerFactory | None = None
    cameras: Sequence[str] | None = None  # the ids of those that this process runs; by default all
    ray: OnRay | None = None


def settings_of(config: Config, options: Options, fingerprint: str) -> dict[str, Any]:
    """The config as the results keep it, with no password in it."""
    settings = config.model_dump(mode="json")
    for camera in settings["cameras"]:
        camera["source"] = redact(camera["source"])
    period = [time_s if math.isfinite(time_s) else None for time_s in options.period]
    return settings | {
        "model": {"weights": fingerprint},
        "store": config.store and redact(config.store),
        "period": period,
    }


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
    for key in (
        key for key in differences(meta["settings"], settings) if key in changed or key.startswith(("model", "period"))
    ):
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
