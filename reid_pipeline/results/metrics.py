"""IDF1 and HOTA against MOTChallenge labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import supervision as sv
from trackers.eval import compute_hota_metrics, compute_identity_metrics

from maf_core import InputError
from reid_pipeline.results.folder import MOT
from reid_pipeline.results.mot import corners, read_mot

LabelledFrame = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A frame's true ids (T,), our ids (P,), and the IoU of their boxes (T, P)."""


@dataclass(frozen=True)
class Scores:
    idf1: float  # in percent, like HOTA
    hota: float
    ids: int
    people: int


def evaluate(results: Path, labels: Path) -> tuple[dict[str, Scores], Scores]:
    """Scores for each camera that has labels, and across all of them as if they were one long video."""
    results, labels = (_inner(*choice) for choice in ((results, MOT), (labels, "gt")))
    label_files = sorted(file for file in labels.glob("*.txt") if not file.name.startswith("."))
    if not label_files:
        raise InputError(f"{labels}: holds no labels; give a folder with one <camera id>.txt for each camera")
    cameras = {file.stem: _paired(_with_ids(file), _with_ids(results / file.name)) for file in label_files}
    site = [frame for frames in cameras.values() for frame in frames]
    return {camera: _score(frames) for camera, frames in cameras.items()}, _score(site)


def _inner(folder: Path, name: str) -> Path:
    return folder / name if (folder / name).is_dir() else folder


def _with_ids(path: Path) -> np.ndarray:
    rows = read_mot(path)
    if (rows[:, 1] < 0).any():
        raise InputError(f"{path}: has boxes with no id, as a detector writes them; give a file of tracks")
    return rows


def _paired(truth: np.ndarray, ours: np.ndarray) -> list[LabelledFrame]:
    truth = truth[truth[:, 6] != 0]  # MOTChallenge's flag for a box that does not count
    frames = np.union1d(truth[:, 0], ours[:, 0])
    return [
        (true[:, 1].astype(int), found[:, 1].astype(int), sv.box_iou_batch(corners(true), corners(found)))
        for true, found in zip(_by_frame(truth, frames), _by_frame(ours, frames), strict=False)
    ]


def _by_frame(rows: np.ndarray, frames: np.ndarray) -> list[np.ndarray]:
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    return np.split(rows, np.searchsorted(rows[:, 0], frames[1:]))


def _score(frames: Sequence[LabelledFrame]) -> Scores:
    true, ours, overlaps = (list(side) for side in zip(*frames, strict=True))
    return Scores(
        idf1=100 * float(compute_identity_metrics(true, ours, overlaps)["IDF1"]),
        hota=100 * float(compute_hota_metrics(true, ours, overlaps)["HOTA"]),
        ids=len(np.unique(np.concatenate(ours))),
        people=len(np.unique(np.concatenate(true))),
    )
