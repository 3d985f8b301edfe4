"""Faults of the cameras, and of the machine that watches them."""

import json
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from itertools import cycle, pairwise
from pathlib import Path

import numpy as np

from benchmarks.faults.rig import ENVIRONMENT, RtspServer, Service, Setup, as_camera, command, until, write_config
from reid_pipeline.codec import decode_event
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.folder import DATABASE, EVENTS
from reid_pipeline.runner.capacity import SPARE, track_times
from reid_pipeline.types import Track

BACK_WITHIN_S = 10
LONGEST_PAUSE_S = 2.0  # between a camera's observations, which come every second
LONGEST_DELAY_S = 3
ID_WITHIN_S = 2
FLAT = 1.05
LOOK_STEP_S = 0.2  # at the default speed, somebody may be in view for this long before a frame is looked at


def outage(scratch: Path, short: bool, setup: Setup) -> dict[str, object]:
    """One of two cameras is down at the start. Then its server is killed, and frozen, in turn."""
    back: dict[str, list[float]] = {"start": [], "kill": [], "freeze": []}
    with ExitStack() as resources:
        video = as_camera(setup.videos[0], scratch)
        steady, faulty = (RtspServer(resources, scratch, {"main": video}) for _ in range(2))
        faulty.kill()
        config = write_config(scratch, {"steady": steady.url("main"), "faulty": faulty.url("main")})
        service = Service(resources, config, setup)
        service.wait_for_frames("steady")

        def recover(fault: str, restore: Callable[[], float], away_s: float) -> None:
            until(lambda: json.loads(service.get("/health"))["cameras"]["faulty"] == "down", "the camera to be down")
            time.sleep(away_s)
            restored_s = restore()
            try:
                service.wait_for_frames("faulty")
            except AssertionError as error:
                raise AssertionError(f"{error} after {fault}:\n{service.log.read_text()[-1000:]}") from None
            back[fault].append(time.monotonic() - restored_s)

        recover("start", faulty.start, 0)
        for away_s in [0] if short else [0, 3, 11, 30]:
            faulty.kill()
            recover("kill", faulty.start, away_s)
            faulty.freeze()
            recover("freeze", faulty.thaw, away_s)
        connections = service.metric("reid_camera_connections_total")["steady"]
        stop_s = service.stop()
        query = "SELECT time_s FROM observations JOIN sources ON source = sources.id WHERE camera = 'steady' ORDER BY 1"
        pause_s = max(later - earlier for (earlier,), (later,) in pairwise(service.query(query)))
    figures = {f"back after {fault} (s)": round(max(times), 1) for fault, times in back.items()}
    figures |= {"other camera's longest step (s)": round(pause_s, 1), "SIGTERM to exit 0 (s)": round(stop_s, 1)}
    assert max(map(max, back.values())) < BACK_WITHIN_S and connections == 1 and pause_s < LONGEST_PAUSE_S, figures
    return figures


def overload(scratch: Path, short: bool, setup: Setup) -> dict[str, object]:
    """Three times the cameras that fit, by `bench`'s sample of their own footage."""
    if short:  # dearer cameras, so that there are few
        setup = Setup(setup.videos, [*setup.overrides, "detector.rate_fps=15"])
    streams = _streams(scratch, setup)
    filling = re.findall(r"(\S+) cameras in real time", _bench(scratch, setup, streams, 4 if short else 120))[0]
    held = max(int((1 - SPARE) * float(filling)), 1)
    with ExitStack() as resources:
        service = _start(resources, scratch, setup, streams, 3 * held)
        samples = list(_samples(service, 10 if short else 120, step_s=0.25))
        service.stop()
    first, last = samples[0], samples[-1]
    looked, dropped = (
        np.array([last[name][camera] - first[name][camera] for camera in last[name]])
        for name in ("reid_camera_frames_total", "reid_camera_dropped_frames_total")
    )
    delays = [delay_s for sample in samples for delay_s in sample["reid_camera_delay_seconds"].values()]
    memory = [sample["process_resident_memory_bytes"][""] / 1e6 for sample in samples]
    before, after = (statistics.median(part) for part in np.array_split(memory, 4)[1::2])
    figures = {
        "cameras": f"{len(looked)}, where {held} fit",
        "frames dropped": f"{dropped.sum() / (looked + dropped).sum():.0%}",
        "frames looked at, least to most": f"{looked.min():.0f} to {looked.max():.0f}",
        "delay, median and longest (s)": (round(statistics.median(delays), 2), round(max(delays), 2)),
        "memory, second and last quarter (MB)": (round(before), round(after)),
    }
    assert dropped.sum() and looked.min() > looked.max() / 3 and max(delays) < LONGEST_DELAY_S, figures
    assert short or after < FLAT * before, figures
    return figures


def latency(scratch: Path, short: bool, setup: Setup) -> dict[str, object]:
    """As many cameras as `bench` says. From a track's first box until a reader of events.jsonl has its id."""
    streams = _streams(scratch, setup)
    promise = "1" if short else re.findall(r"holds (.*) in view", _bench(scratch, setup, streams, 60))[0]
    with ExitStack() as resources:
        service = _start(resources, scratch, setup, streams, max(int(promise.split()[0]), 1))
        from_s, before = time.time(), service.metrics()
        until_s = from_s + (12 if short else 100)
        named = _first_ids(service, until_s + ID_WITHIN_S + 1)
        after, elapsed_s = service.metrics(), time.time() - from_s
        service.stop()
    with closing(ResultsDatabase(service.results / DATABASE)) as database:
        times = track_times(database.observations.all())
    starts = {track: first_s for track, (first_s, _) in times.items() if from_s < first_s < until_s}
    assert starts, "nobody came into view"
    decided, waits = np.array(
        [np.subtract(named.get(track, (np.inf, np.inf)), first_s - LOOK_STEP_S) for track, first_s in starts.items()]
    ).T
    looked, dropped, cpu_s = (
        sum(after[name].values()) - sum(before[name].values())
        for name in ("reid_camera_frames_total", "reid_camera_dropped_frames_total", "process_cpu_seconds_total")
    )
    figures = {
        "cameras": promise,
        "cores busy": round(cpu_s / elapsed_s, 2),
        "frames dropped": f"{dropped / (looked + dropped):.1%}",
        "tracks": len(waits),
        "with an id within 2 s": f"{np.mean(waits <= ID_WITHIN_S):.1%}",
        "wait, median and 95th percentile (s)": _percentiles(waits),
        "of it, until the frame that decided (s)": _percentiles(decided),
    }
    # Two or three tracks make no percentile.
    assert np.isfinite(waits).any() if short else np.mean(waits <= ID_WITHIN_S) >= 0.95, figures
    return figures


def _first_ids(service: Service, until_s: float) -> dict[Track, tuple[float, float]]:
    """Follows events.jsonl. Returns for each track the footage's time of its first event, and when that was read."""
    named: dict[Track, tuple[float, float]] = {}
    with (service.results / EVENTS).open() as lines:
        line = ""
        while time.time() < until_s:
            if (line := line + lines.readline()).endswith("\n"):
                event, line = decode_event(line), ""
                if event.track:
                    named.setdefault(event.track, (event.time_s, time.time()))
            else:
                time.sleep(0.01)
    return named


def _percentiles(waits_s: np.ndarray) -> list[float]:
    return np.percentile(waits_s, [50, 95], method="higher").round(2).tolist()


def _streams(scratch: Path, setup: Setup) -> dict[str, Path]:
    return {f"stream{index}": as_camera(video, scratch) for index, video in enumerate(setup.videos)}


def _bench(scratch: Path, setup: Setup, streams: dict[str, Path], seconds: int) -> str:
    """Returns what `bench` says of the files, for no more people than they have. That is the most that it promises."""
    config = write_config(scratch, {name: str(video) for name, video in streams.items()})
    bench = command("bench", config, setup, "--seconds", seconds, "--people", 1)
    return subprocess.run(bench, env=ENVIRONMENT, capture_output=True, text=True, check=True).stdout


def _start(resources: ExitStack, scratch: Path, setup: Setup, streams: dict[str, Path], count: int) -> Service:
    """Returns a run with so many cameras, which take the streams in turn."""
    server = RtspServer(resources, scratch, streams)
    cameras = {f"camera{index}": server.url(name) for index, name in zip(range(count), cycle(streams))}
    service = Service(resources, write_config(scratch, cameras), setup)
    service.wait_for_frames()
    return service


def _samples(service: Service, duration_s: float, step_s: float) -> Iterator[dict[str, dict[str, float]]]:
    until_s = time.monotonic() + duration_s
    while time.monotonic() < until_s:
        yield service.metrics()
        time.sleep(step_s)
