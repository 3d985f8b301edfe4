"""The identity hook's results folder. It is that of a live run, since the hook's frames are in no file."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from maf_core import InputError
from maf_core.settings import validate_settings
from reid_pipeline.analytics.overview import HOOK
from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.maintenance.sites import ORDER_WAIT_S, live_chore, open_site
from reid_pipeline.results import folder
from reid_pipeline.results.coordinates import Coordinates, read_coordinates, write_coordinates
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.resuming import can_resume, open_database, settings_of
from reid_pipeline.sinks.delivery import delivering, open_outlets

REPEAT_S = 1.0  # a camera that starts this much before the end of its results is being played again


class HookResults:
    """Holds the folder until `resources` is closed."""

    def __init__(self, config: Config, output: Path, fingerprint: str, overwrite: bool, resources: ExitStack) -> None:
        self.output = output
        # The hook takes its times as they are given, so `relink` and `survey` must count from no offset.
        cameras = tuple(camera.model_copy(update={"offset_s": 0}) for camera in config.cameras)
        config = config.model_copy(update={"cameras": cameras})
        outlets = open_outlets(config, output)
        resources.enter_context(folder.locked(output))
        settings = settings_of(config, fingerprint)
        earlier = {} if overwrite else _settings_in(output)
        # A hook that had no config and no frame has left no camera, and nothing else either.
        resume = bool(earlier.get("cameras")) and can_resume(output, settings, live=True)
        if resume and not cameras:
            settings["cameras"] = earlier["cameras"]
            is_configured = any(known["source"] != HOOK for known in earlier["cameras"])
            if is_configured or any(earlier[key] != settings[key] for key in ("retention", "results")):
                raise InputError(f"{output}: was made with a config, which says what it keeps; give that as config")
        database = resources.enter_context(closing(open_database(output, resume, settings, None)))
        database.set_meta(live=True)
        resources.enter_context(delivering(outlets, config, output, is_live=True))
        wait_s = ORDER_WAIT_S if config.store else 0  # without Redis the order is that of the calls
        self.site = resources.enter_context(open_site(config, output, database, wait_s=wait_s))
        self.chore = live_chore(config, output, database, self.site)

    def meet(self, own: CameraConfig, size: tuple[int, int], time_s: float | None) -> tuple[int, int]:
        """Enters a camera at its first frame, and returns the size in whose pixels its boxes are kept."""
        camera = own.id
        with folder.explained(self.output), closing(ResultsDatabase(self.output / folder.DATABASE)) as database:
            end_s = max((source.end_s for source in database.sources(camera)), default=None)
            if time_s is not None and end_s is not None and time_s < end_s - REPEAT_S:
                raise InputError(
                    f'{self.output}: holds "{camera}" until time_s={end_s:.1f}, so from {time_s:.1f} its people would '
                    "count twice; give later times, another output, or overwrite=True"
                )
            settings = database.meta()["settings"]
            if camera not in (known["id"] for known in settings["cameras"]):
                new = validate_settings(CameraConfig, {"id": camera, "source": HOOK}, "camera")
                settings["cameras"].append(new.model_dump(mode="json"))
                validate_settings(Config, {"cameras": settings["cameras"]}, str(self.output))
                database.set_meta(settings=settings)
            kept = (None if own.size else read_coordinates(database.connection, camera)) or Coordinates(*size)
            write_coordinates(database.connection, {camera: kept})
            return kept.width, kept.height


def _settings_in(output: Path) -> dict[str, Any]:
    if not (output / folder.DATABASE).is_file():
        folder.check_unused(output)
        return {}
    with folder.reading_results(output) as database:
        return database.meta().get("settings", {})
