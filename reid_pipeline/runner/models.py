"""Loading the models that a process's cameras share."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.detection.base import Detector
from reid_pipeline.detection.choose import find_detector, open_detector
from reid_pipeline.detection.sized import with_size
from reid_pipeline.embedding import find_embedder
from reid_pipeline.modelfiles.plugins import load_plugin
from reid_pipeline.runner.extensions import OwnTrackerFactory, as_detector
from reid_pipeline.runner.pipeline import CameraStages
from reid_pipeline.runner.session import Options
from reid_pipeline.tracking.observer import Embed

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Models:
    """Shared by all of a process's cameras."""

    detector_name: str | None  # there is none if every camera comes with its boxes
    detector: Detector | None
    tracker: OwnTrackerFactory | None
    embed: Embed

    def stages(self, config: Config, camera: CameraConfig) -> CameraStages:
        return CameraStages(camera, config.pace, self.embed, config.results.crops, config.hwaccel, self.tracker)

    def detector_of(self, camera: CameraConfig, zoom: float = 1) -> Detector | None:
        """Returns the detector at a camera's own size."""
        return self.detector and with_size(self.detector, camera.detector.size if camera.detector else None, zoom)


def load_models(
    config: Config, options: Options, frame_sizes: Iterable[tuple[int, int]], callers: int | None = None
) -> Models:
    """`callers` is how many cameras use them at once: by default all."""
    config = config.model_copy(update={"cameras": config.choose(options.cameras)})
    plugin = config.tracker.plugin
    tracker = options.tracker or (load_plugin("tracker.plugin", "trackers", plugin) if plugin else None)
    log.info("Loading the models. Their first use on a machine compiles them, which takes a minute.")
    callers = callers or len(config.cameras)
    detector = _detector(config, options, frame_sizes, callers)
    embedder = find_embedder(config.model, options.embedder).load(callers)
    return Models(*detector, tracker, embedder.embed_tracklets)


def _detector(
    config: Config, options: Options, frame_sizes: Iterable[tuple[int, int]], callers: int
) -> tuple[str | None, Detector | None]:
    if all(camera.boxes for camera in config.cameras):
        return None, None
    if options.detector:
        return "your own", as_detector(options.detector)
    if plugin := config.detector.plugin:
        return plugin, as_detector(load_plugin("detector.plugin", "detectors", plugin)())
    model = find_detector(config.detector.model)
    return model, open_detector(model, config.pace.sizes, config.model.device, frame_sizes, callers)
