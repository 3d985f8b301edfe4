"""Timing a live run's own stages and site on made-up people, as fast as they go."""

import math
import os
import random
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import supervision as sv

from reid_pipeline.config import Config
from reid_pipeline.detection.base import Detector, blank
from reid_pipeline.embedding import find_embedder
from reid_pipeline.linking.background import Background
from reid_pipeline.maintenance.sites import live_site
from reid_pipeline.results import folder
from reid_pipeline.results.resuming import open_database, settings_of
from reid_pipeline.runner.cores import one_blas_thread
from reid_pipeline.runner.live.camera import LiveCamera, warm_up
from reid_pipeline.runner.live.walkers import WALK_S, Walkers
from reid_pipeline.runner.models import load_models
from reid_pipeline.runner.pipeline import CameraStages
from reid_pipeline.runner.recorded.footage import find_footage
from reid_pipeline.runner.session import Options
from reid_pipeline.types import Frame
from reid_pipeline.video.clock import Cadence
from reid_pipeline.video.decode import Unreadable, decode, open_video
from reid_pipeline.video.segments import Segment
from reid_pipeline.video.stream import Arrival

WALKS_EACH = 6  # for each core, if there is time
SWAY = (0, 1, -1)  # people more in each walk by turns, since a real number varies and some numbers are cheaper


def rehearse(
    config: Config, options: Options, zooms: Mapping[str, float], people: int, seconds: float, output: Path
) -> float:
    """Returns how many live cameras like these recorded ones, with so many people in view, fill the machine.

    Every core plays one walk after another, of each camera in turn. After `seconds` it begins no more.
    """
    cores = os.cpu_count() or 1
    stand_ins, detector_name = _stand_ins(config, options, zooms, cores)
    random.Random(0).shuffle(stand_ins)  # the time may not be enough for all
    settings = settings_of(config, find_embedder(config.model, options.embedder).fingerprint)
    taken_s: dict[str, list[float]] = defaultdict(list)  # by camera
    with (
        folder.locked(output),
        closing(open_database(output, False, settings, detector_name)) as database,
        live_site(config, output, database) as site,
        one_blas_thread(),
        ThreadPoolExecutor(cores) as pool,
    ):
        start_s, until_s = time.time(), time.monotonic() + seconds

        def play(turn: int) -> None:
            stand_in, began_s = stand_ins[turn % len(stand_ins)], time.monotonic()
            if turn < cores or began_s < until_s:
                stand_in.play(max(people + SWAY[turn % len(SWAY)], 1), start_s + turn * WALK_S, turn, site)
                taken_s[stand_in.stages.camera.id].append(time.monotonic() - began_s)

        list(pool.map(play, range(max(len(stand_ins), WALKS_EACH * cores))))
        site.drain()
    return cores * WALK_S / mean(map(mean, taken_s.values()))


@dataclass(frozen=True)
class _StandIn:
    """A camera's file is decoded and its detector runs, both for their cost alone. It sees the walkers."""

    stages: CameraStages
    detector: Detector | None
    segment: Segment

    def play(self, people: int, start_s: float, seed: int, site: Background) -> None:
        walkers = Walkers(people, (self.segment.width, self.segment.height), start_s, seed)

        def detect(frame: Frame) -> sv.Detections:
            if self.detector:
                self.detector(frame)
            return walkers.boxes(frame)

        times_s = filter(Cadence(self.stages.pace.rate_fps).wants, self._decoded(start_s, start_s + WALK_S))
        # No frame is late, since a late one would get cheaper clips.
        arrivals = (Arrival(walkers.frame(number, time_s), math.inf) for number, time_s in enumerate(times_s, 1))
        for observation in LiveCamera(self.stages, detect, site.begin).watch(arrivals):
            site.add(observation)

    def _decoded(self, time_s: float, end_s: float) -> Iterator[float]:
        """Yields the times of the file's frames. One that is short or damaged is played over again."""
        while time_s < end_s:
            with suppress(Unreadable), open_video(str(self.segment.path), self.stages.hwaccel) as video:
                for frame in decode(video, time_s, self.stages.camera.rate_fps):
                    if (time_s := frame.time_s) >= end_s:
                        return
                    yield time_s
            time_s += 1 / self.segment.rate_fps


def _stand_ins(
    config: Config, options: Options, zooms: Mapping[str, float], callers: int
) -> tuple[list[_StandIn], str | None]:
    """Returns one for each camera, with its models compiled, and the detector's name."""
    cameras = config.choose(options.cameras)
    firsts = {name: own[0] for name, own in find_footage(config, cameras).segments.items() if own}
    sizes = {camera.id: camera.size or (firsts[camera.id].width, firsts[camera.id].height) for camera in cameras}
    models, stand_ins = load_models(config, options, sorted(set(sizes.values())), callers), []
    warm_up(models.embed)
    for camera in cameras:
        if detector := models.detector_of(camera, zooms.get(camera.id, 1)):
            detector(blank(*sizes[camera.id]))
        unmasked = camera.model_copy(update={"ignore": (), "size": sizes[camera.id]})
        stand_ins.append(_StandIn(models.stages(config, unmasked), detector, firsts[camera.id]))
    return stand_ins, models.detector_name
