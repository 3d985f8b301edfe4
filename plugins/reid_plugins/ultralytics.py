"""Ultralytics' `model.track` with MAF: as an object, or as an ONNX file with a tracker YAML."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import supervision as sv
import yaml

from maf_core import Embedder, InputError
from maf_core.weights import find_weights
from reid_pipeline.detection.yolo import import_ultralytics
from reid_plugins.encoder import BoxEncoder
from reid_plugins.extras import extra

with extra("ultralytics"):
    import_ultralytics()
    import lap  # noqa: F401 (the host's trackers need it, and would try to install it)
    from ultralytics.utils import ROOT

__all__ = ["export_tracker", "use_maf"]

# appearance_thresh is the least (1 + cosine) / 2 that counts, and proximity_thresh the least IoU.
TUNED = {
    "tracktrack": {"iou_weight": 0.3, "reid_weight": 0.7},
    "botsort": {"appearance_thresh": 0.7, "proximity_thresh": 0.1},
    "deepocsort": {"appearance_thresh": 0.85, "proximity_thresh": 0.1},
}


def use_maf(model: Any, *, embedder: Embedder | None = None, **settings: float) -> Any:
    """Make `model.track` use MAF, and return the model. `settings` replace the tuned ones."""
    encoder = TrackerEncoder(embedder, settings)
    callbacks = model.callbacks["on_predict_batch_start"]  # by then the trackers exist
    callbacks[:] = [call for call in callbacks if not isinstance(getattr(call, "__self__", None), TrackerEncoder)]
    callbacks.append(encoder.join_predictor)
    return model


def export_tracker(folder: str | Path, tracker: str = "tracktrack", *, weights: str | Path | None = None) -> Path:
    """Write `maf.onnx` and a YAML for `model.track(tracker=...)`, whose path is returned."""
    from maf_core.export import export_onnx

    tuned, found = _tuned(tracker), find_weights(weights)
    network, config = Path(folder, "maf.onnx").resolve(), Path(folder, f"maf-{tracker}.yaml")
    try:
        network.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; give a folder that can be written") from None
    export_onnx(found, network)
    settings = _stock(tracker) | tuned | {"with_reid": True, "model": str(network)}
    config.write_text(yaml.safe_dump(settings, sort_keys=False), encoding="utf-8")
    return config


class TrackerEncoder:
    """What the host's trackers call for embeddings."""

    def __init__(self, embedder: Embedder | None, settings: dict[str, float]) -> None:
        known = sorted({name for tuned in TUNED.values() for name in tuned})
        if unknown := sorted(settings.keys() - known):
            raise InputError(f"{unknown[0]}: not one of {', '.join(known)}; other settings go in the tracker's YAML")
        self._encoder, self._settings = BoxEncoder(embedder), settings

    def __call__(self, bgr: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """Each row of `boxes` is a centre, a size and last an index."""
        return self._encoder.get_features(sv.xcycwh_to_xyxy(boxes[:, :4]), bgr)

    def join_predictor(self, predictor: Any) -> None:
        if predictor.args.mode == "track":
            for tracker in predictor.trackers:
                self.join(tracker)

    def join(self, tracker: Any) -> None:
        kind = tracker.args.tracker_type
        tuned = _tuned(kind)
        if unused := sorted(self._settings.keys() - tuned.keys()):
            raise InputError(f"{unused[0]}: {kind} has no such setting; its own are {', '.join(tuned)}")
        if tracker.encoder is not None and not isinstance(tracker.encoder, TrackerEncoder):
            raise InputError("tracker: its YAML turns on another ReID model; set with_reid: False there")
        tracker.encoder = self
        tracker.args.with_reid, tracker.args.model = True, "maf"  # under "auto" it would not be shown the frame
        for name, value in tuned.items():
            in_yaml = getattr(tracker.args, name, stock := _stock(kind)[name])
            setattr(tracker, name, self._settings.get(name, value if in_yaml == stock else in_yaml))


@cache
def _stock(tracker: str) -> dict[str, Any]:
    """Returns the settings that the host ships. Where a user's YAML differs from them, the user chose it."""
    return yaml.safe_load((ROOT / "cfg" / "trackers" / f"{tracker}.yaml").read_bytes())


def _tuned(tracker: str) -> dict[str, float]:
    if tracker not in TUNED:
        raise InputError(f"tracker: {tracker} takes no appearance model; use one of {', '.join(TUNED)}")
    return TUNED[tracker]
