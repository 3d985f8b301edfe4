"""Print the IDF1 of Ultralytics' ByteTrack with the identity hook, and how many people who return get their old id.

python -m benchmarks.hook DATA DETECTOR
"""

import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import supervision as sv

from benchmarks.replay import (
    CachedEmbedder,
    Row,
    Shot,
    arguments,
    cache,
    read_scene,
    rows_of,
    score,
    table,
    ultralytics_step,
    ultralytics_tracker,
)
from maf_core import Embedder
from reid_pipeline.results.metrics import evaluate
from reid_pipeline.results.mot import corners, read_mot
from reid_pipeline.types import Event
from reid_plugins import IdentityHook, corrected_ids

AWAY_FRAMES = 10  # a person whom the labels miss for longer has left
MATCH_IOU = 0.5


def follow(scene: Path, cameras: dict[str, list[Shot]], embedder: Embedder) -> dict[str, list[Row]]:
    """The tracker's boxes under three kinds of id. Those that have none yet have -1."""
    trackers = {camera: ultralytics_tracker("bytetrack") for camera in cameras}
    own, returned, tracks = [], [], []
    with IdentityHook(config=scene / "cameras.yaml", embedder=embedder) as hook:
        for shot in sorted((shot for shots in cameras.values() for shot in shots), key=lambda shot: shot.time_s):
            people = hook.update(shot.camera, shot.bgr, ultralytics_step(trackers[shot.camera], shot), shot.time_s)
            apart = np.asarray(people.tracker_id) * len(cameras) + list(cameras).index(shot.camera)
            own += rows_of(shot, people.xyxy, apart)
            returned += rows_of(shot, people.xyxy, people.data["global_id"])
            tracks += rows_of(shot, people.xyxy, people.data["track"])
    return {
        "ByteTrack alone": own,
        "ByteTrack and the hook, ids as returned": returned,
        "ByteTrack and the hook, with its events applied": corrected(tracks, hook.take_events()),
    }


def corrected(rows: list[Row], events: list[Event]) -> list[Row]:
    """From rows that hold their track's number in place of an id."""
    cameras, _, times_s, numbers, _ = zip(*rows, strict=True)
    ids = corrected_ids({"camera": cameras, "track": numbers, "time_s": times_s, "global_id": [-1] * len(rows)}, events)
    return [row._replace(identity=identity) for row, identity in zip(rows, ids.tolist(), strict=True)]


def returns(scene: Path, rows: list[Row]) -> Iterator[bool]:
    """For each return in the labels: whether the visit's commonest id is that of the person's visit before."""
    shown = defaultdict(list)
    for row in rows:
        shown[row.camera, row.number].append(row)
    for file in scene.glob("gt/*.txt"):
        truth = read_mot(file)
        for person in np.unique(truth[:, 1]):
            own = truth[truth[:, 1] == person]
            own = own[np.argsort(own[:, 0])]
            visits = np.split(own, np.flatnonzero(np.diff(own[:, 0]) > AWAY_FRAMES) + 1)
            ids = [_commonest_id(visit, [shown[file.stem, frame] for frame in visit[:, 0]]) for visit in visits]
            yield from (before is not None and before == after for before, after in pairwise(ids))


def _commonest_id(visit: np.ndarray, frames: list[list[Row]]) -> int | None:
    votes = Counter(
        row.identity
        for box, rows in zip(corners(visit), frames, strict=True)
        for row in rows
        if sv.box_iou(box, row.xyxy) >= MATCH_IOU
    )
    return votes.most_common(1)[0][0] if votes else None


def pipeline_idf1(scene: Path, detector: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = ["run", f"{scene}/cameras.yaml", "--output", folder, "--set", f"detector.model={detector.resolve()}"]
        subprocess.run([sys.executable, "-m", "reid_pipeline", *command], check=True, stdout=sys.stderr)
        return evaluate(Path(folder), scene)[1].idf1


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--no-run", action="store_true", help="leave out `reid-pipeline run`, the slowest part")
    parser.add_argument("--rate", type=float, default=1000, help="frames a second for ByteTrack; by default all")
    options, embedder = parser.parse_args(), CachedEmbedder()
    lines: dict[str, dict[str, str]] = defaultdict(dict)
    for scene in options.data / "office", options.data / "pets":
        with cache(f"clips-{embedder.fingerprint}") as embedder.known:
            results = follow(scene, read_scene(scene, options.detector, options.rate), embedder)
        for name, rows in results.items():
            named = [row for row in rows if row.identity >= 0]
            lines[name][f"{scene.name}: IDF1"] = f"{score(scene, named)[1].idf1:.1f}"
            if scene.name == "pets":
                kept = list(returns(scene, named))
                lines[name]["pets: returns with the old id"] = f"{sum(kept)} of {len(kept)}"
    if not options.no_run:
        idf1 = pipeline_idf1(options.data / "office", options.detector)
        lines["`reid-pipeline run`"] = dict.fromkeys(lines["ByteTrack alone"], "") | {"office: IDF1": f"{idf1:.1f}"}
    print(table([{"ids from": name} | cells for name, cells in lines.items()]))


if __name__ == "__main__":
    main()
