"""`check`."""

from datetime import datetime

from maf_core.errors import InputError
from reid_pipeline.cli.console import Cameras, Overrides, counted, out


def check(cameras: Cameras, overrides: Overrides = None) -> None:
    """Validate the config, and try each source and the store. It writes nothing and loads no model."""
    from maf_core.weights import find_weights
    from reid_pipeline.addresses import redact
    from reid_pipeline.config import load_config
    from reid_pipeline.detection.names import check_detector_name
    from reid_pipeline.runner.footage import find_footage, read_users_boxes
    from reid_pipeline.store import open_store

    config = load_config(cameras, overrides or ())
    footage = find_footage(config)
    if footage.problems:
        raise InputError("\n".join(footage.problems))
    read_users_boxes(config, footage)
    check_detector_name(config.detector.model)
    weights = find_weights(config.model.weights)
    open_store(config.store, ":memory:", weights.fingerprint).close()

    for camera, segments in footage.segments.items():
        first, duration_s = segments[0], sum(segment.duration_s for segment in segments)
        start = datetime.fromtimestamp(first.span[0], config.timezone).isoformat(" ", "seconds")
        picture = f"{first.width}x{first.height} at {first.rate_fps:.4g} frames/s"
        period = f"{duration_s:,.0f} s from {start if first.start_s else 'an unknown time'}"
        out.print(f"{camera}: {counted(len(segments), 'file')}, {picture}, {period}")
    out.print(f"weights: {config.model.weights or 'bundled'} ({weights.fingerprint})")
    out.print(f"store: {redact(config.store or 'embedded')}")
    out.print(f"{cameras} is ready to run.", style="green")
