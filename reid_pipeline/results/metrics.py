"""IDF1 and HOTA against MOTChallenge labels, by the rules of TrackEval (Luiten and Hoffhues, 2020)."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from trackers.eval import box_iou, compute_hota_metrics, compute_identity_metrics

from maf_core import InputError
from reid_pipeline.boxfiles.people import CLASS_LIST, DISTRACTORS, NON_MOTORISED_VEHICLE
from reid_pipeline.boxfiles.read import Boxes, read_boxes
from reid_pipeline.results.folder import MOT
from reid_pipeline.tracking.ids import UNTRACKED

MATCH_IOU = 0.5 - np.finfo(float).eps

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
    label_files = sorted(file for file in labels.glob("[!.]*.txt") if file.name != CLASS_LIST)
    if not label_files:
        raise InputError(f"{labels}: holds no labels; give a folder with one <camera id>.txt for each camera")
    cameras = {file.stem: _paired(file, results / file.name) for file in label_files}
    site = [frame for frames in cameras.values() for frame in frames]
    return {camera: _score(frames) for camera, frames in cameras.items()}, _score(site)


def _inner(folder: Path, name: str) -> Path:
    return folder / name if (folder / name).is_dir() else folder


def _paired(labels: Path, results: Path) -> list[LabelledFrame]:
    truth, ours = read_boxes(labels), read_boxes(results)
    ours = ours.select(ours.is_person)
    for path, ids in (labels, truth.ids[truth.counts]), (results, ours.ids):
        if (ids == UNTRACKED).any():
            raise InputError(f"{path}: has boxes with no id, as a detector writes them; give a file of tracks")
    distractors = [*DISTRACTORS.values(), *[NON_MOTORISED_VEHICLE] * labels.name.upper().startswith("MOT20")]
    frames = np.union1d(truth.frames, ours.frames)
    return [
        _without_distractors(true, found, distractors)
        for true, found in zip(_by_frame(truth, frames), _by_frame(ours, frames), strict=True)
    ]


def _without_distractors(true: Boxes, found: Boxes, distractors: list[int]) -> LabelledFrame:
    """Our boxes are matched with labels of every class. One that falls to a distractor is neither right nor wrong."""
    overlaps = box_iou(true.xywh, found.xywh, "xywh")
    rows, columns = linear_sum_assignment(np.where(overlaps >= MATCH_IOU, -overlaps, 0))
    excused = columns[(overlaps[rows, columns] >= MATCH_IOU) & np.isin(true.classes[rows], distractors)]
    return true.ids[true.counts], np.delete(found.ids, excused), np.delete(overlaps[true.counts], excused, axis=1)


def _by_frame(boxes: Boxes, frames: np.ndarray) -> list[Boxes]:
    order = np.argsort(boxes.frames, kind="stable")
    return [boxes.select(rows) for rows in np.split(order, np.searchsorted(boxes.frames[order], frames[1:]))]


def _score(frames: Sequence[LabelledFrame]) -> Scores:
    true, ours, overlaps = (list(side) for side in zip(*frames, strict=True))
    return Scores(
        idf1=100 * float(compute_identity_metrics(true, ours, overlaps)["IDF1"]),
        hota=100 * float(compute_hota_metrics(true, ours, overlaps)["HOTA"]),
        ids=len(np.unique(np.concatenate(ours))),
        people=len(np.unique(np.concatenate(true))),
    )
