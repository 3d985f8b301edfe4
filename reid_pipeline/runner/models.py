"""Loading the models that a process's cameras share."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.detection.base import Detector
from reid_pipeline.detection.choose import FILE_KEYS, find_detector, open_detector, refuse_keys
from reid_pipeline.detection.sized import SizedDetector, with_sizes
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
    detectors: Mapping[str, Detector]  # by camera, each at its own sizes
    tracker: OwnTrackerFactory | None
    embed: Embed

    def stages(self, config: Config, camera: CameraConfig) -> CameraStages:
        pace = config.pace_of(camera)
        return CameraStages(camera, pace, self.embed, config.results.crops, config.hwaccel, self.tracker)

    def detector_of(self, camera: CameraConfig, zoom: float = 1) -> Detector | None:
        detector = self.detectors.get(camera.id)
        return replace(detector, zoom=zoom) if isinstance(detector, SizedDetector) else detector


def load_models(
    config: Config, options: Options, frame_sizes: Iterable[tuple[int, int]], callers: int | None = None
) -> Models:
    """`callers` is how many cameras use them at once: by default all."""
    cameras, plugin = config.choose(options.cameras), config.tracker.plugin
    tracker = options.tracker or (load_plugin("tracker.plugin", "trackers", plugin) if plugin else None)
    log.info("Loading the models. Their first use on a machine compiles them, which takes a minute.")
    callers, frame_sizes = callers or len(cameras), list(frame_sizes)
    detectors: dict[str, Detector] = {}
    names, own = [], options.detector and as_detector(options.detector)
    for keys, sharing in config.detectors(cameras).items():
        sizes = config.pace_of(sharing[0]).sizes
        is_sites = (keys.model, keys.plugin) == (config.detector.model, config.detector.plugin)
        if own and is_sites:
            name, detector = "your own", own
        elif keys.plugin:
            refuse_keys(keys, (*FILE_KEYS, "person_class"), "a plugin")
            name, detector = keys.plugin, as_detector(load_plugin("detector.plugin", "detectors", keys.plugin)())
        else:
            name = find_detector(keys.model)
            detector = open_detector(name, sizes, config.model.device, frame_sizes, min(callers, len(sharing)), keys)
        names.append(name)
        detectors |= {camera.id: with_sizes(detector, config.pace_of(camera).sizes) for camera in sharing}
    embedder = find_embedder(config.model, options.embedder).load(callers)
    return Models(", ".join(dict.fromkeys(names)) or None, detectors, tracker, embedder.embed_tracklets)
