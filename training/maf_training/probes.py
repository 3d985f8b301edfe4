"""Two tests of whether MAF's own modules do any work: swapped tokens, and covered frames."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from maf_core import InputError
from maf_core.config import CLIP_FRAMES
from maf_core.network.maf import MAF, Tokens
from maf_core.runtime import TorchRuntime
from maf_core.tracklets import embed_tracklets, resize
from maf_training.datasets.types import Tracklet, Trial
from maf_training.occlusion import Occlusion
from maf_training.retrieval import Scores, Watch, mean_scores

OWN = "own tokens"
SWAPPED = "another's tokens"
SWAPPED_VISUAL = "another's visual tokens"
SWAPPED_MOTION = "another's motion tokens"
COVERED_CLIP = "two frames covered, as a clip"
COVERED_MEAN = "two frames covered, mean of single frames"

COVER = 0.6  # of the height; were it all, nothing would tell whose clip it is
COVERED_FRAMES = slice(1, 3)


@torch.inference_mode()
def probe(network: MAF, trials: Sequence[Trial], seed: int = 0, watch: Watch = iter) -> dict[str, Scores]:
    """Returns the scores of the queries under each change, against an unchanged gallery.

    The covered-frames test is left out unless every query has a clip's worth of frames.
    """
    if network.fusion is None:
        raise InputError("these weights are a plain encoder, which has no tokens to swap; give weights with MAF")
    runtime = TorchRuntime(network, "cpu")

    def embed(tracklets: Iterable[Sequence[np.ndarray]]) -> np.ndarray:
        return embed_tracklets(runtime, network.config, tracklets)

    queries = list(dict.fromkeys(query for trial in trials for query in trial.queries))
    gallery = list(dict.fromkeys(entry for trial in trials for entry in trial.gallery))
    as_entry = dict(zip(gallery, embed(entry.crops(CLIP_FRAMES) for entry in watch(gallery)), strict=True))
    occlusion = Occlusion(COVER, seed, COVERED_FRAMES)
    has_clips = all(len(query.frames) >= CLIP_FRAMES for query in queries)
    rows: dict[str, dict[Tracklet, np.ndarray]] = {}
    for query, bystander in zip(watch(queries), occlusion.bystanders(queries), strict=True):
        embeddings = _swap(network, query, bystander)
        if has_clips:
            crops = occlusion.hide(query.crops(CLIP_FRAMES), bystander)
            clip, *frames = embed([crops, *([crop] for crop in crops)])
            embeddings |= {COVERED_CLIP: clip, COVERED_MEAN: np.mean(frames, axis=0)}
        for name, embedding in embeddings.items():
            rows.setdefault(name, {})[query] = embedding
    return {name: mean_scores(trials, as_query, as_entry) for name, as_query in rows.items()}


def _swap(network: MAF, query: Tracklet, bystander: Tracklet) -> dict[str, np.ndarray]:
    """Returns the query's embeddings when the fusion encoder gets the bystander's tokens. All else stays its own."""
    features = _encode(network, query)
    own, other = network.tokens(features), network.tokens(_encode(network, bystander))
    swaps = {OWN: own, SWAPPED: other}
    if own.motion is not None:
        swaps |= {SWAPPED_VISUAL: Tokens(other.visual, own.motion), SWAPPED_MOTION: Tokens(own.visual, other.motion)}
    return {
        name: F.normalize(network.neck(network.fuse(features, tokens)))[0].numpy() for name, tokens in swaps.items()
    }


def _encode(network: MAF, tracklet: Tracklet) -> Tensor:
    frames = np.stack([resize(crop, network.config.image_size) for crop in tracklet.crops(CLIP_FRAMES)])
    return network.encode(torch.from_numpy(frames).permute(0, 3, 1, 2)[None] / 255)
