"""A live run's site as a process of its own, fed by made-up cameras, so that no model or video is needed.

    python -m benchmarks.faults.worker FOLDER SCENE ORIGIN_S SPEED CAMERA...

FOLDER has cameras.yaml. There the worker leaves its results, `spooled.txt` with a line for each observation that the
site has accepted, and `health.json`. When it is started again it goes on after that file's last line, so what the
site has lost stays lost. SIGUSR1 freezes it at the worst moment: as linker, with a commit in its hand.
"""

import json
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict
from itertools import count, islice
from pathlib import Path

import numpy as np

from benchmarks.simulation import Simulation
from reid_pipeline.addresses import redact
from reid_pipeline.config import Config, load_config
from reid_pipeline.linking.background import Background
from reid_pipeline.maintenance.sites import live_site
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.store.protocol import Commit, LeaseLost
from reid_pipeline.store.redis import RedisStore
from reid_pipeline.types import BOX, Clip, Observation

MOST_WAITING = 200  # observations; on a busy machine the cameras slow down, or a check would never end
TWIN_PERIOD_S, TWIN_S = 10, 3


def crowd() -> Iterator[Observation]:
    return Simulation(people=10**9, cameras=6, arrivals_per_s=0.3).observations()


def twins() -> Iterator[Observation]:
    """Every ten seconds a stranger steps into the view of c0 and c1 at once. Track N shows stranger N in both."""
    random = np.random.default_rng(0)
    for second in count():
        number, age = second // TWIN_PERIOD_S + 1, second % TWIN_PERIOD_S
        if age == 0:
            look = random.normal(size=384)
        for camera in "c0", "c1":
            view = look + 0.5 * random.normal(size=len(look))
            boxes = [(number, second + 1, second, (50 * age, 0, 50 * age + 40, 100), 0.9, False, True)] * (age < TWIN_S)
            clips = (Clip(number, second, (view / np.linalg.norm(view)).astype(np.float32), 0.7),) * (age < TWIN_S)
            yield Observation(
                camera, 1, second + 1, second, np.array(boxes, BOX), clips, (number,) * (age == TWIN_S - 1)
            )


SCENES = {"crowd": crowd, "twins": twins}


def open_site(resources: ExitStack, config: Config, output: Path) -> Background:
    resources.enter_context(folder.locked(output))
    database = resources.enter_context(closing(ResultsDatabase(output / folder.DATABASE)))
    stored = {"model": {"weights": "simulated"}, "store": config.store and redact(config.store)}
    database.set_meta(settings=config.model_dump(mode="json") | stored)
    return resources.enter_context(live_site(config, output, database))


def freeze_before_next_commit(*_: object) -> None:
    commit = RedisStore.commit

    def frozen(store: RedisStore, held: Commit) -> None:
        RedisStore.commit = commit
        logging.warning("freezing")
        signal.pthread_kill(threading.get_ident(), signal.SIGSTOP)
        try:
            commit(store, held)
        except LeaseLost:
            logging.warning("thawed: the commit was refused")
            raise
        logging.warning("thawed: the commit was written")

    RedisStore.commit = frozen


def report(site: Background, home: Path) -> int:
    """Returns how many observations wait to be linked."""
    health = site.health()
    folder.write_lines(home / "health.json", [json.dumps(asdict(health) | {"pid": os.getpid()})])
    return health.spooled + health.backlog


def main(home: str, scene: str, origin_s: str, speed: str, *cameras: str) -> None:
    stop, journal = threading.Event(), Path(home, "spooled.txt")
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    signal.signal(signal.SIGUSR1, freeze_before_next_commit)
    with ExitStack() as resources:
        site = open_site(resources, load_config(Path(home, "cameras.yaml")), Path(home, "results"))
        spooled = resources.enter_context(journal.open("a", buffering=1))
        own = (observation for observation in SCENES[scene]() if observation.camera in cameras)
        for observation in islice(own, len(journal.read_text().splitlines()), None):
            while report(site, Path(home)) > MOST_WAITING and not stop.wait(0.1):
                site.take_events()
            if stop.wait(float(origin_s) + observation.time_s / float(speed) - time.time()):
                break
            site.add(observation)
            spooled.write(f"{observation.camera} {observation.sequence}\n")
        site.drain()


if __name__ == "__main__":
    main(*sys.argv[1:])
