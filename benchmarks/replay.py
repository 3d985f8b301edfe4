"""What the plugins' benchmarks share: scenes with cached detections, cached networks, and scoring."""

import argparse
import hashlib
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import supervision as sv

from maf_core import Embedder
from maf_core.compiled import cache_folder
from reid_pipeline.config import CameraConfig, Config, load_config
from reid_pipeline.detection.choose import open_detector
from reid_pipeline.detection.gate import MotionGate
from reid_pipeline.detection.yolo import import_ultralytics
from reid_pipeline.results.folder import write_lines
from reid_pipeline.results.metrics import Scores, evaluate
from reid_pipeline.runner.pipeline import at_rate
from reid_pipeline.video.decode import decode, open_video

RATE_FPS = 5
LONGEST_FILL_S = 1.05  # the pipeline fills no longer gap in a track


class Shot(NamedTuple):
    """A frame and its detections."""

    camera: str
    number: int
    time_s: float
    bgr: np.ndarray
    people: sv.Detections


class Row(NamedTuple):
    """A box that a tracker gave an id."""

    camera: str
    number: int
    time_s: float
    identity: int
    xyxy: np.ndarray


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a folder of scenes, each with cameras.yaml and gt/")
    parser.add_argument("detector", type=Path, help="an Ultralytics .pt file")
    return parser


@contextmanager
def cache(name: str, *files: Path) -> Iterator[dict[Any, Any]]:
    """A dictionary that is kept between runs, for as long as these files stay the same."""
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
    path = cache_folder() / "benchmarks" / f"{name}-{digest}.pickle"
    values = pickle.loads(path.read_bytes()) if path.exists() else {}
    known = len(values)
    yield values
    if len(values) > known:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(values))


def read_scene(scene: Path, detector: Path, rate_fps: float = RATE_FPS) -> dict[str, list[Shot]]:
    """Each camera's shots, with what the pipeline's own detection finds in them."""
    config = load_config(scene / "cameras.yaml")
    return {camera.id: list(_shots(config, camera, detector, rate_fps)) for camera in config.cameras}


def _shots(config: Config, camera: CameraConfig, detector: Path, rate_fps: float) -> Iterator[Shot]:
    with cache(f"boxes-{config.detector.size}-{rate_fps:g}", Path(camera.source), detector) as found:
        detect = None if found else MotionGate(open_detector(str(detector), config.pace.sizes, None))
        with open_video(camera.source) as video:
            for frame in at_rate(decode(video), rate_fps):
                if detect:
                    people = detect(frame)
                    found[frame.number] = people.xyxy, people.confidence
                if frame.number in found:
                    xyxy, scores = found[frame.number]
                    people = sv.Detections(xyxy, confidence=scores)
                    yield Shot(camera.id, frame.number, frame.time_s, frame.bgr(), people)


def recall(known: dict[bytes, Any], items: Sequence[Any], compute: Callable[[list[Any]], Iterable[Any]]) -> list[Any]:
    """`compute(items)`, done only for the items whose pixels are new."""
    keys = [hashlib.sha1(b"".join(np.ascontiguousarray(part).tobytes() for part in item)).digest() for item in items]
    if new := {key: item for key, item in zip(keys, items, strict=True) if key not in known}:
        known.update(zip(new, compute(list(new.values())), strict=True))
    return [known[key] for key in keys]


class CachedEmbedder(Embedder):
    """Embeds each clip once, however many trackers ask for it."""

    def __init__(self) -> None:
        super().__init__(optimise=True)
        self.known: dict[bytes, np.ndarray] = {}

    def embed_tracklets(self, tracklets: Iterable[Sequence[np.ndarray]]) -> np.ndarray:
        return np.array(recall(self.known, list(tracklets), super().embed_tracklets)).reshape(-1, self.dimension)


def ultralytics_tracker(name: str, **settings: Any) -> Any:
    """With its stock settings, but without compensation of camera motion: these cameras are fixed."""
    import_ultralytics()
    from ultralytics.trackers.track import TRACKER_MAP
    from ultralytics.utils import ROOT, YAML, IterableSimpleNamespace

    stock = YAML.load(ROOT / "cfg" / "trackers" / f"{name}.yaml")
    return TRACKER_MAP[name](IterableSimpleNamespace(**stock | {"gmc_method": "none"} | settings))


def ultralytics_step(tracker: Any, shot: Shot, features: np.ndarray | None = None) -> sv.Detections:
    """What `model.track` does with a frame's detections."""
    from ultralytics.engine.results import Boxes

    tracks = tracker.update(Boxes(packed(shot.people), shot.bgr.shape[:2]), shot.bgr, feats=features).reshape(-1, 8)
    return unpacked(tracks)


def packed(people: sv.Detections) -> np.ndarray:
    """Rows of corners, score and class."""
    return np.column_stack([people.xyxy, np.asarray(people.confidence), np.zeros(len(people))]).astype(np.float32)


def unpacked(tracks: np.ndarray) -> sv.Detections:
    """From rows that begin with corners, id and score."""
    return sv.Detections(tracks[:, :4], confidence=tracks[:, 5], tracker_id=tracks[:, 4].astype(int))


def rows_of(shot: Shot, xyxy: np.ndarray, ids: Any) -> list[Row]:
    return [Row(shot.camera, shot.number, shot.time_s, int(i), box) for i, box in zip(ids, xyxy, strict=True)]


def score(scene: Path, rows: Iterable[Row]) -> tuple[dict[str, Scores], Scores]:
    """By camera and across cameras, on every frame: an id's boxes are interpolated between the shots."""
    paths: dict[str, dict[int, dict[int, Row]]] = {file.stem: defaultdict(dict) for file in scene.glob("gt/*.txt")}
    for row in rows:
        paths[row.camera][row.identity].setdefault(row.number, row)
    with tempfile.TemporaryDirectory() as folder:
        for camera, by_id in paths.items():
            lines = (line for path in by_id.values() for line in _mot_lines(list(path.values())))
            write_lines(Path(folder, f"{camera}.txt"), lines)
        return evaluate(Path(folder), scene)


def _mot_lines(path: list[Row]) -> Iterator[str]:
    for row, after in pairwise([*path, path[-1]]):
        frames = max(after.number - row.number, 1) if after.time_s - row.time_s <= LONGEST_FILL_S else 1
        for step in range(frames):
            left, top, right, bottom = row.xyxy + step / frames * (after.xyxy - row.xyxy)
            yield f"{row.number + step},{row.identity},{left},{top},{right - left},{bottom - top},1"


def table(rows: Sequence[Mapping[str, str]]) -> str:
    """In Markdown."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
