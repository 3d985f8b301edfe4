"""Rank-1 and mAP of weights on Market-1501, whole and with its queries occluded, and on WARD.

python -m benchmarks.weights DATA [--weights FILE]

DATA is the `small` recipe's data folder. The figures are those of `maf eval`, with the gallery embedded only once.
"""

import argparse
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from maf_core import Embedder
from maf_core.config import CLIP_FRAMES
from maf_training.datasets import read_dataset
from maf_training.datasets.types import Trial
from maf_training.occlusion import Occlusion
from maf_training.recipe import load_recipe
from maf_training.retrieval import Embed, evaluate

TESTS = {"Market-1501": ("market", None), "occluded": ("market", Occlusion(0.4)), "WARD": ("ward", None)}


def remembering(embed: Embed) -> Embed:
    """Embeds the same crops only once."""
    known: dict[bytes, np.ndarray] = {}

    def embed_new(tracklets: Iterable[Sequence[np.ndarray]]) -> np.ndarray:
        keyed = [(hashlib.sha256(b"".join(crop.tobytes() for crop in crops)).digest(), crops) for crops in tracklets]
        if new := {key: crops for key, crops in keyed if key not in known}:
            known.update(zip(new, embed(new.values()), strict=True))
        return np.stack([known[key] for key, _ in keyed])

    return embed_new


def thinned(trial: Trial, every_person: int) -> Trial:
    """A smaller test, which is also an easier one. Unless it stays whole, it loses its distractors."""
    if every_person == 1:
        return trial
    people = set(sorted({query.person for query in trial.queries})[::every_person])
    return Trial(*([image for image in side if image.person in people] for side in (trial.queries, trial.gallery)))


def report(data: Path, weights: Path | None, every_person: int = 1) -> None:
    """`every_person` thins Market-1501 only."""
    embed, specs = remembering(Embedder(weights).embed_tracklets), load_recipe("small").datasets
    for title, (name, occlusion) in TESTS.items():
        trials = read_dataset(specs[name].format, data / specs[name].path).trials
        if name == "market":
            trials = [thinned(trial, every_person) for trial in trials]
        scores = evaluate(embed, trials, CLIP_FRAMES, occlusion)
        print(f"{title}: rank-1 {scores.cmc[0]:.1%}, mAP {scores.mean_ap:.1%}, {scores.queries:,} queries", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--weights", type=Path, help="in place of the bundled ones")
    arguments = parser.parse_args()
    report(arguments.data, arguments.weights)


if __name__ == "__main__":
    main()
