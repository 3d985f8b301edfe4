"""`check`."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from maf_core.errors import InputError
from reid_pipeline.cli.console import Cameras, Only, Overrides, camera_ids, counted, out

if TYPE_CHECKING:
    from reid_pipeline.config import CameraConfig, Config

LARGE_PX = 1920 * 1080  # beyond this, a camera's substream is worth a hint


def check(cameras: Cameras, overrides: Overrides = None, only: Only = None) -> None:
    """Validate the config, and try each source and the store. It writes nothing, and downloads no detector."""
    from reid_pipeline.addresses import redact
    from reid_pipeline.config import load_config
    from reid_pipeline.embedding import find_embedder
    from reid_pipeline.runner.live.streams import are_live
    from reid_pipeline.sinks.delivery import open_outlets
    from reid_pipeline.store import open_store

    config = load_config(cameras, overrides or ())
    own = config.choose(camera_ids(only))
    lines = (_streams if are_live(own) else _recordings)(config, own)
    lines += _detectors(config, own)
    lines += [f"sink: {outlet.name}, not tried" for outlet in open_outlets(config, Path())]
    if config.floor_plan and not Path(config.floor_plan.image).is_file():
        raise InputError(f"floor_plan.image: {config.floor_plan.image}: no such file; give a picture of the floor")
    weights = find_embedder(config.model)
    open_store(config.store, ":memory:", weights.fingerprint, config.store_prefix).close()

    out.print("\n".join(lines))
    out.print(f"weights: {weights.name} ({weights.fingerprint})")
    out.print(f"store: {redact(config.store or 'embedded')}")
    out.print(f"{cameras} is ready to run.", style="green")


def _detectors(config: "Config", cameras: Sequence["CameraConfig"]) -> list[str]:
    """Tries the plugins and the detectors' files, and says how each file will be read."""
    from reid_pipeline.detection.names import check_detector_name
    from reid_pipeline.modelfiles.files import graph_file
    from reid_pipeline.modelfiles.plugins import load_plugin
    from reid_pipeline.modelfiles.prepared import prepared_file

    if config.tracker.plugin:
        load_plugin("tracker.plugin", "trackers", config.tracker.plugin)
    lines = []
    for keys in config.detectors(cameras):
        if keys.plugin:
            load_plugin("detector.plugin", "detectors", keys.plugin)
        elif file := prepared_file("detector", keys.model) or graph_file(keys.model):
            from reid_pipeline.detection.exported.detector import ExportedDetector
            from reid_pipeline.modelfiles.graph import Graph

            lines.append(f"detector: {file}, {ExportedDetector(Graph(file, 'detector.model'), keys)}")
        else:
            check_detector_name(keys.model)
    return lines


def _streams(config: "Config", cameras: Sequence["CameraConfig"]) -> list[str]:
    from reid_pipeline.config.places import check_places
    from reid_pipeline.runner.live.streams import sample_streams

    samples = sample_streams(config, cameras)
    for camera in cameras:
        size = camera.size or (samples[camera.id].width, samples[camera.id].height)
        check_places(camera, *size, f"cameras[{config.cameras.index(camera)}]")
    return [
        f"{camera}: live, {sample.width}x{sample.height} at {sample.rate_fps:.0f} frames/s"
        + ("; its substream would be cheaper to decode" if sample.width * sample.height > LARGE_PX else "")
        for camera, sample in samples.items()
    ]


def _recordings(config: "Config", cameras: Sequence["CameraConfig"]) -> list[str]:
    from reid_pipeline.runner.recorded.boxes import read_users_boxes
    from reid_pipeline.runner.recorded.footage import find_footage

    footage = find_footage(config, cameras)
    if footage.problems:
        raise InputError("\n".join(footage.problems))
    read_users_boxes(config, footage)
    lines = []
    for camera in cameras:
        segments = footage.segments[camera.id]
        first, duration_s = segments[0], sum(segment.duration_s for segment in segments)
        start = datetime.fromtimestamp(first.span[0], config.timezone).isoformat(" ", "seconds")
        picture = f"{first.width}x{first.height} at {first.rate_fps:.4g} frames/s"
        period = f"{duration_s:,.0f} s from {'an unknown time' if camera.id in footage.undated else start}"
        lines.append(f"{camera.id}: {counted(len(segments), 'file')}, {picture}, {period}")
    return lines
