"""IDF1 of `run` and `batch` on labelled scenes, and what each cue adds.

python -m benchmarks.accuracy DATA --detector yolo11n-pose.pt --work DIR [--market DIR] [--cues] [--cross-check]

DATA holds one folder for each scene, with its cameras.yaml and gt/<camera>.txt. Each scene's video is processed once
into the work folder. Every figure then comes from linking those stored observations again.
"""

import argparse
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
from PIL import Image

from maf_core import Embedder
from reid_pipeline import load_config, run
from reid_pipeline.config import Config
from reid_pipeline.maintenance.relink import relink
from reid_pipeline.maintenance.sites import open_site
from reid_pipeline.results import folder, metrics
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.types import BOX, Clip, Observation

WITHOUT = {
    "camera centring": {"space.UNSEEN_PEOPLE": 1e9},
    "whitening": {"space.WHITENING": 0},
    "look-alikes": {"likeness.LOOK_ALIKES": -100},
    "continuity": {"geometry.continuity": lambda earlier, later: 0.0},
    "floor position": {"geometry.floor": lambda a, b: 0.0},
    "transit times": {"routes.Routes.transit": lambda self, left, arrived: 0.0},
    "learnt overlaps": {"routes.AT_ONCE": 0},
    "the online review": {"linker.REVIEW_S": 1e9},
}
GRID = {"likeness.LOOK_ALIKES": (-4, -3.5, -3), "evidence.RETURNING": (0, 0.6), "geometry.SAME_TRACK": (2, 3)}


class Scene:
    def __init__(self, labels: Path, results: Path, overrides: Sequence[str]) -> None:
        self.name, self.labels = labels.name, labels
        self.config = load_config(labels / "cameras.yaml", overrides)
        for _ in run(self.config, results):
            pass
        with closing(folder.open_results(results)) as database:
            self.observations = list(database.observations.all())
            self.sources = [source for camera in self.config.cameras for source in database.sources(camera.id)]

    def score(
        self,
        offline: bool,
        config: Config | None = None,
        changes: dict[str, Any] | None = None,
        earlier: Iterable[Observation] = (),
    ) -> metrics.Scores:
        """`changes` replaces constants of the linker. `earlier` fills the gallery first."""
        with ExitStack() as stack:
            for name, value in (changes or {}).items():
                stack.enter_context(patch(f"reid_pipeline.identity.{name}", value))
            output = Path(stack.enter_context(TemporaryDirectory()))
            database = stack.enter_context(closing(ResultsDatabase(output / folder.DATABASE)))
            database.set_meta(settings={"model": {"weights": ""}})
            for source in self.sources:
                database.add_source(source.camera, source.startup, (source.start_s, source.end_s))
            config = config or self.config
            with open_site(config, output, database) as site:
                for observation in (*earlier, *self.observations):
                    site.add(observation)
                if offline:
                    relink(config, database, site, threading.Event())
            return metrics.evaluate(output, self.labels)[1]


def market_people(market: Path, weights: str | None) -> list[Observation]:
    """One clip of each test person, two seconds apart, ending just before time 0."""
    people = defaultdict(list)
    for path in sorted((market / "bounding_box_test").glob("*.jpg")):
        people[path.name.partition("_")[0]].append(path)
    del people["-1"], people["0000"]
    cameras = [paths[0].name.split("_")[1][:2] for paths in people.values()]
    views = zip(cameras, people.values(), strict=True)
    clips = ([np.asarray(Image.open(p)) for p in paths if f"_{camera}" in p.name][:4] for camera, paths in views)
    embeddings = Embedder(weights, optimise=True).embed_tracklets(clips)
    observations = []
    for number, (camera, embedding) in enumerate(zip(cameras, embeddings, strict=True), start=1):
        time_s, left = 2.0 * (number - len(people) - 1), 500 * (number % 8)
        box = np.array([(number, number, time_s, (left, 0, left + 64, 128), 1, False, True)], BOX)
        clip = Clip(number, time_s, embedding, 1.0)
        observations.append(Observation(f"market-{camera}", 1, number, time_s, box, (clip,), (number,)))
    return observations


def cross_check(scenes: Sequence[Scene]) -> None:
    """Each scene's `batch` IDF1 under the constants that are best for the others."""
    grid = [dict(zip(GRID, values, strict=True)) for values in product(*GRID.values())]
    scores = np.array(
        [
            [scene.score(True, changes={**changes, **WITHOUT["the online review"]}).idf1 for scene in scenes]
            for changes in grid
        ]
    )
    for column, scene in enumerate(scenes):
        best = np.delete(scores, column, axis=1).mean(1).argmax()
        spread = f"{scores[:, column].min():.1f} to {scores[:, column].max():.1f} over the grid"
        print(f"{scene.name}: {scores[best, column]:.1f} with {grid[best]}; {spread}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--detector", required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--weights")
    parser.add_argument("--scenes", nargs="+", default=["office", "terrace", "pets"])
    parser.add_argument("--market", type=Path, help="also with Market-1501's test people already in the gallery")
    parser.add_argument("--cues", action="store_true", help="also without each cue in turn")
    parser.add_argument("--cross-check", action="store_true", help="also with constants chosen on the other scenes")
    arguments = parser.parse_args()
    overrides = [f"detector.model={arguments.detector}", f"model.weights={arguments.weights or 'null'}"]
    scenes = [Scene(arguments.data / name, arguments.work / name, overrides) for name in arguments.scenes]

    def row(title: str, scene: Scene, **how: Any) -> None:
        batch, online = (scene.score(offline, **how) for offline in (True, False))
        ids = f"{batch.ids} ids for {batch.people} people"
        print(
            f"{scene.name}{title}: batch {batch.idf1:.1f} (HOTA {batch.hota:.1f}, {ids}), run {online.idf1:.1f}",
            flush=True,
        )

    for scene in scenes:
        row("", scene)
        if any(camera.homography for camera in scene.config.cameras):
            flat = tuple(camera.model_copy(update={"homography": None}) for camera in scene.config.cameras)
            row(" without homographies", scene, config=scene.config.model_copy(update={"cameras": flat}))
        final = load_config(scene.labels / "cameras.yaml", ["identity.revise=false"])
        print(f"{scene.name} with identity.revise=false: run {scene.score(False, final).idf1:.1f}", flush=True)
    if arguments.market:
        row(" after Market's people", scenes[0], earlier=market_people(arguments.market, arguments.weights))
    for (cue, changes), scene in product(WITHOUT.items() if arguments.cues else (), scenes):
        print(f"{scene.name} without {cue}: run {scene.score(False, changes=changes).idf1:.1f}", flush=True)
    if arguments.cross_check:
        cross_check(scenes)


if __name__ == "__main__":
    main()
