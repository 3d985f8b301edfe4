"""How many cameras one linker on Redis keeps up with.

    python -m benchmarks.capacity [--cameras 10 50 200 500] [--people 5] [--seconds 30]

It needs redis-server on PATH. Each camera always has so many people in view, who stay 10 to 30 s and then go on to the
next camera or leave. Boxes and clips come at the default pace. The load is the time that a second of footage takes,
once every camera has been through its first people: up to 1, the linker keeps up.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import numpy as np

from benchmarks.faults.rig import PASSWORD, RedisServer
from reid_pipeline.config import PACES, Config
from reid_pipeline.linking.service import LinkService
from reid_pipeline.maintenance.sites import open_site
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.tracking.clips import ClipCutter
from reid_pipeline.types import BOX, Clip, Observation

PACE = PACES["balanced"]
DIMENSION = 384
STAY_S = 10, 30
GOING_ON = 0.75  # the share who are next seen in the next camera
CROP_BYTES = 2500


@dataclass
class Stay:
    track: int
    look: np.ndarray
    view: np.ndarray
    left_s: int
    cutter: ClipCutter


class Crowd:
    """Embeddings are made up as in benchmarks/simulation.py."""

    def __init__(self, cameras: int, people: int) -> None:
        self._random, self._tracks = np.random.default_rng(0), count(1)
        self._directions = self._random.normal(size=(DIMENSION // 6, DIMENSION))
        self._casts = [self._unit() for _ in range(cameras)]
        self._coming: list[list[np.ndarray]] = [[] for _ in range(cameras)]
        self._stays = [[self._arrive(camera, 2) for _ in range(people)] for camera in range(cameras)]

    def seconds(self) -> Iterator[list[Observation]]:
        for second in count():
            yield [self._observe(camera, second) for camera in range(len(self._stays))]

    def _observe(self, camera: int, second: int) -> Observation:
        stays, boxes, clips, ended = self._stays[camera], [], [], []
        for time_s in np.arange(second, second + 1, 1 / PACE.rate_fps).tolist():
            for lane, stay in enumerate(stays):
                left, top = 40 * (stay.left_s - time_s % 1), 200 * lane
                boxes.append((stay.track, round(25 * time_s) + 1, time_s, (left, top, left + 40, top + 100), 1, 0, 1))
                if crops := stay.cutter.offer(time_s, 0.7, lambda: np.empty(0), len(stays) - 1):
                    vector = stay.view + 0.55 * self._unit()
                    jpegs = tuple(self._random.bytes(CROP_BYTES) for _ in crops)
                    clips.append(Clip(stay.track, time_s, (vector / np.linalg.norm(vector)).astype("f4"), 0.7, jpegs))
        for lane, stay in enumerate(stays):
            stay.left_s -= 1
            if not stay.left_s:
                ended.append(stay.track)
                self._coming[(camera + 1) % len(self._stays)] += [stay.look] * (self._random.random() < GOING_ON)
                stays[lane] = self._arrive(camera, STAY_S[0])
        return Observation(f"c{camera}", 1, second + 1, time_s, np.array(boxes, BOX), tuple(clips), tuple(ended))

    def _arrive(self, camera: int, least_s: int) -> Stay:
        stranger = self._random.normal(size=len(self._directions)) @ self._directions
        look = self._coming[camera].pop(0) if self._coming[camera] else stranger / np.linalg.norm(stranger)
        view = 0.7 * look + 0.6 * self._casts[camera] + 0.55 * self._unit()
        stay_s = int(self._random.integers(least_s, STAY_S[1] + 1))
        return Stay(next(self._tracks), look, view, stay_s, ClipCutter(PACE))

    def _unit(self) -> np.ndarray:
        vector = self._random.normal(size=DIMENSION)
        return vector / np.linalg.norm(vector)


def measure(cameras: int, people: int, seconds: int) -> str:
    with ExitStack() as resources:
        folder = Path(resources.enter_context(TemporaryDirectory()))
        url = RedisServer(resources, folder).url.replace("${REDIS_PASSWORD}", quote(PASSWORD))
        config = Config(cameras=[{"id": f"c{number}", "source": "unused"} for number in range(cameras)], store=url)
        database = resources.enter_context(closing(ResultsDatabase(folder / "results.db")))
        database.set_meta(live=True, settings={"model": {"weights": "simulated"}})
        site, spent_s, clips = resources.enter_context(open_site(config, folder, database)), [], []
        store, linking = site.store, LinkService(site.store, config)
        for observations in islice(Crowd(cameras, people).seconds(), STAY_S[1] + seconds):
            for observation in observations:
                store.append(observation)
            marks_s = [time.perf_counter()]
            site.follow()
            while site.replica.mirror(store, site.head):
                pass
            site.take_events()
            marks_s.append(time.perf_counter())
            while linking.step(store.head()):
                pass
            spent_s.append(np.diff([*marks_s, time.perf_counter()]))
            clips.append(sum(len(observation.clips) for observation in observations))
        mirroring, linker = np.mean(spent_s[-seconds:], axis=0)
    return (
        f"{cameras} cameras, {np.mean(clips[-seconds:]):.0f} clips/s: load {linker:.2f} for the linker, "
        f"and {mirroring:.2f} for each process's copy of the results"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cameras", type=int, nargs="+", default=[10, 50, 200, 500])
    parser.add_argument("--people", type=int, default=5, help="in view of each camera")
    parser.add_argument("--seconds", type=int, default=30, help="of footage that are timed")
    arguments = parser.parse_args()
    for cameras in arguments.cameras:
        print(measure(cameras, arguments.people, arguments.seconds), flush=True)


if __name__ == "__main__":
    main()
