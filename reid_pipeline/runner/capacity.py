"""How many cameras this machine holds: on a sample of their footage, and live with so many people in view."""

import math
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from reid_pipeline.config import Config
from reid_pipeline.runner.live.rehearsal import rehearse
from reid_pipeline.runner.recorded.run import Progress, RecordedRun
from reid_pipeline.runner.session import Options
from reid_pipeline.types import NO_TRACK, Observation, Track

SPARE = 0.2  # of the machine; people come in groups, and their ids wait while the cores are full
SAMPLE_SHARE = 2 / 3  # of the time; the rehearsal gets the rest


@dataclass(frozen=True)
class Sample:
    """What a run on the cameras' own footage showed."""

    footage_s: float  # over all cameras
    elapsed_s: float
    people: float  # in view of one camera, on average
    zooms: Mapping[str, float]

    @property
    def cameras(self) -> float:
        return self.footage_s / self.elapsed_s


@dataclass(frozen=True)
class Capacity:
    sample: Sample
    people: int  # in view of each camera, and no fewer than in the sample
    cameras: float  # that fill the machine with these people, and no more than with the sample's

    @property
    def held(self) -> int:
        return int((1 - SPARE) * self.cameras)


def measure(config: Config, options: Options, people: int, seconds: float, scratch: Path) -> Capacity:
    """Times recorded cameras as they are, and then with made-up people, for about `seconds` in all."""
    sample = _run_sample(config, options, SAMPLE_SHARE * seconds, scratch / "sample")
    people = max(people, math.ceil(round(sample.people, 1)))
    cameras = rehearse(config, options, sample.zooms, people, (1 - SAMPLE_SHARE) * seconds, scratch / "rehearsal")
    return Capacity(sample, people, min(cameras, sample.cameras))


def _run_sample(config: Config, options: Options, seconds: float, output: Path) -> Sample:
    def stop_in_time(progress: Progress) -> None:
        if progress.done_s and time.monotonic() - progress.started >= seconds:
            job.stop.set()

    with ExitStack() as resources:
        job = RecordedRun(config, output, options, resources)
        for _ in job.events(stop_in_time):
            pass
        elapsed_s, footage_s = time.monotonic() - job.progress.started, job.progress.done_s
        tracked_s = sum(last_s - first_s for first_s, last_s in track_times(job.database.observations.all()).values())
        return Sample(footage_s, elapsed_s, tracked_s / max(footage_s, 1), job.database.meta()["zooms"])


def track_times(observations: Iterable[Observation]) -> dict[Track, tuple[float, float]]:
    """Returns the times of each track's first and last box."""
    times: dict[Track, tuple[float, float]] = {}
    for observation in observations:
        for number, time_s in observation.boxes[["track", "time_s"]].tolist():
            if number != NO_TRACK:
                track = Track(observation.camera, observation.startup, number)
                times[track] = times[track][0] if track in times else time_s, time_s
    return times
