"""CMC and mAP."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from maf_core import InputError
from maf_training.datasets.types import Tracklet, Trial, read_picture

MAX_RANK = 50

Embed = Callable[[Iterable[Sequence[np.ndarray]]], np.ndarray]
"""Tracklets of crops -> unit rows."""


@dataclass(frozen=True)
class Scores:
    cmc: np.ndarray  # (MAX_RANK,); cmc[0] is rank-1
    mean_ap: float
    queries: int  # those with a match to find, over all trials


def evaluate(embed: Embed, trials: Sequence[Trial], frames: int | None = None) -> Scores:
    """The mean over a protocol's trials. `frames` takes so many evenly spaced frames, in place of all."""
    tracklets = list(dict.fromkeys(tracklet for trial in trials for tracklet in trial.queries + trial.gallery))
    embeddings = dict(zip(tracklets, embed(_crops(tracklet, frames) for tracklet in tracklets), strict=True))
    results = []
    for trial in trials:
        queries, gallery = (np.stack([embeddings[t] for t in side]) for side in (trial.queries, trial.gallery))
        results.append(score(queries @ gallery.T, trial))
    return Scores(
        np.mean([result.cmc for result in results], axis=0),
        float(np.mean([result.mean_ap for result in results])),
        sum(result.queries for result in results),
    )


def score(similarity: np.ndarray, trial: Trial) -> Scores:
    """Rank the gallery by similarity (Q, G). Entries with the query's person and camera are left out."""
    people = np.array([tracklet.person for tracklet in trial.gallery])
    cameras = np.array([tracklet.camera for tracklet in trial.gallery])
    first_hits, precisions = [], []
    for query, row in zip(trial.queries, similarity, strict=True):
        same = people == query.person
        kept = ~(same & (cameras == query.camera))
        ranks = np.flatnonzero(same[kept][np.argsort(-row[kept], kind="stable")]) + 1
        if len(ranks):
            first_hits.append(ranks[0])
            precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    if not first_hits:
        raise InputError("no query has a match in another camera; scoring needs people seen by two cameras")
    cmc = (np.array(first_hits)[:, None] <= np.arange(1, MAX_RANK + 1)).mean(0)
    return Scores(cmc, float(np.mean(precisions)), len(first_hits))


def _crops(tracklet: Tracklet, frames: int | None) -> list[np.ndarray]:
    count = len(tracklet.frames)
    chosen = np.linspace(0, count - 1, min(frames or count, count)).round().astype(int)
    return [read_picture(tracklet.frames[index]) for index in chosen]
