"""CMC and mAP."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from maf_core import InputError
from maf_core.config import CLIP_FRAMES
from maf_training.datasets.types import Tracklet, Trial
from maf_training.occlusion import Occlusion

MAX_RANK = 50

Embed = Callable[[Iterable[Sequence[np.ndarray]]], np.ndarray]
"""Tracklets of crops -> unit rows."""

Watch = Callable[[Sequence[Any]], Iterable[Any]]
"""Yields the items that it is given, and may show progress."""


@dataclass(frozen=True)
class Scores:
    cmc: np.ndarray  # (MAX_RANK,); cmc[0] is rank-1
    mean_ap: float
    queries: int  # those with a match to find, over all trials


class Match(NamedTuple):
    tracklet: Tracklet
    similarity: float


def check_trials(trials: Sequence[Trial], place: str, remedy: str = "choose another dataset") -> None:
    """Find out before any embedding whether there is something to score."""
    if not trials or not all(trial.has_matches for trial in trials):
        raise InputError(f"{place}: has no test people whom two cameras saw, so it cannot be scored; {remedy}")


def evaluate(
    embed: Embed,
    trials: Sequence[Trial],
    frames: int | None = None,
    occlusion: Occlusion | None = None,
    watch: Watch = iter,
) -> Scores:
    """The mean over a protocol's trials. `frames` takes so many evenly spaced frames, in place of all."""
    queries = list(dict.fromkeys(tracklet for trial in trials for tracklet in trial.queries))
    gallery = [tracklet for trial in trials for tracklet in trial.gallery]
    whole = list(dict.fromkeys(gallery if occlusion else queries + gallery))
    as_query = as_entry = dict(zip(whole, embed(tracklet.crops(frames) for tracklet in watch(whole)), strict=True))
    if occlusion:
        pairs = zip(watch(queries), occlusion.bystanders(queries), strict=True)
        hidden = embed(occlusion.hide(query.crops(frames), bystander) for query, bystander in pairs)
        as_query = dict(zip(queries, hidden, strict=True))
    return mean_scores(trials, as_query, as_entry)


def mean_scores(
    trials: Sequence[Trial], as_query: Mapping[Tracklet, np.ndarray], as_entry: Mapping[Tracklet, np.ndarray]
) -> Scores:
    """Returns the mean over the trials, given each tracklet's embedding as a query and as a gallery entry."""
    results = [
        score(np.stack([as_query[t] for t in trial.queries]) @ np.stack([as_entry[t] for t in trial.gallery]).T, trial)
        for trial in trials
    ]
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


def best_matches(embed: Embed, query: Tracklet, gallery: Sequence[Tracklet], watch: Watch = iter) -> list[Match]:
    """The gallery, the most similar first, judged by one clip of each tracklet."""
    embeddings = embed(tracklet.crops(CLIP_FRAMES) for tracklet in watch([query, *gallery]))
    matches = map(Match, gallery, (embeddings[1:] @ embeddings[0]).tolist())
    return sorted(matches, key=lambda match: -match.similarity)
