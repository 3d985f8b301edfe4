"""Rank-1 and mAP of weights on Market-1501, on sites that they never saw, and between the sightings of two scenes.

python -m benchmarks.weights DATA [--weights FILE] [--tests NAME...] [--every-person N]

DATA is the `small` recipe's data folder, with the scenes `office` and `terrace` beside the datasets. The figures are
those of `maf eval --frames 4`, with each picture embedded only once. `cuhk01-odd` runs only if --tests names it: it
stays blind only while no choice is made by it.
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
from maf_training.retrieval import Embed, evaluate

MARKET = "Market-1501-v15.09.15"
TESTS = {  # format, folder and occlusion
    "market": ("market1501", MARKET, None),
    "market-occluded": ("market1501", MARKET, Occlusion(0.4)),
    "cuhk01-even": ("folder", "cuhk01-even", None),
    "cuhk01-odd": ("folder", "cuhk01-odd", None),
    "ward": ("folder", "ward", None),
    "office": ("mot-sightings", "office", None),
    "terrace": ("mot-sightings", "terrace", None),
    "terrace-covered": ("mot-covered", "terrace", None),
}
OPEN_TESTS = tuple(name for name in TESTS if name != "cuhk01-odd")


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


def report(data: Path, weights: Path | None, every_person: int = 1, tests: Sequence[str] = OPEN_TESTS) -> None:
    """`every_person` thins Market-1501 only."""
    embed = remembering(Embedder(weights).embed_tracklets)
    for title in tests:
        format, folder, occlusion = TESTS[title]
        trials = read_dataset(format, data / folder).trials
        if folder == MARKET:
            trials = [thinned(trial, every_person) for trial in trials]
        scores = evaluate(embed, trials, CLIP_FRAMES, occlusion)
        print(f"{title}: rank-1 {scores.cmc[0]:.1%}, mAP {scores.mean_ap:.1%}, {scores.queries:,} queries", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--weights", type=Path, help="in place of the bundled ones")
    parser.add_argument("--tests", nargs="+", choices=TESTS, default=OPEN_TESTS)
    parser.add_argument("--every-person", type=int, default=1, help="score on fewer of Market-1501's people")
    report(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
