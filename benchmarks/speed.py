"""Our speed beside Ultralytics' own tracking, on the same footage and detector weights.

python -m benchmarks.speed DATA --detector yolo11n-pose.pt --work DIR

Each row runs in a process of its own, and is timed from its first frame. Frames are counted over all cameras.
"""

import argparse
import multiprocessing
import resource
import shutil
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.footage import empty_room, full_hd
from reid_pipeline.config import CameraConfig, Config, load_config

STOCK_FRAMES = 60  # of each camera, from its middle: all of them would take a quarter of an hour
BATCHES = 1, 4, 8


@dataclass
class Timing:
    frames: int
    elapsed_s: float
    notes: dict[str, str] = field(default_factory=dict)


def stock(config: Config, work: Path) -> Timing:
    """`track` with BoT-SORT and its ReID on."""
    from reid_pipeline.detection.yolo import import_ultralytics
    from reid_pipeline.video.decode import decode, open_video

    ultralytics = import_ultralytics()
    settings = Path(ultralytics.__file__).with_name("cfg").joinpath("trackers/botsort.yaml").read_text()
    (work / "botsort.yaml").write_text(settings.replace("with_reid: False", "with_reid: True"))
    timing = Timing(0, 0)
    for camera in config.cameras:
        model = ultralytics.YOLO(config.detector.model)
        with open_video(camera.source) as video:
            middle = video.streams.video[0].frames // 2
            frames = [frame.bgr() for frame in islice(decode(video), middle, middle + STOCK_FRAMES + 1)]
        for number, frame in enumerate(frames):
            start = time.monotonic()
            model.track(frame, persist=True, tracker=work / "botsort.yaml", classes=[0], verbose=False)
            if number:
                timing.frames, timing.elapsed_s = timing.frames + 1, timing.elapsed_s + time.monotonic() - start
    return timing


def tuned(config: Config, work: Path) -> Timing:
    """`track` with OpenVINO, the footage's own size (at most 640), ByteTrack, every third frame and its best batch."""
    return min((_in_batches(config, work, batch) for batch in BATCHES), key=lambda each: each.elapsed_s / each.frames)


def _in_batches(config: Config, work: Path, batch: int) -> Timing:
    from maf_core.compiled import import_openvino
    from reid_pipeline.detection.yolo import import_ultralytics
    from reid_pipeline.runner.recorded.footage import find_footage

    ultralytics, timing = import_ultralytics(), Timing(0, 0, {"batch": str(batch)})
    import_openvino()
    for (segment,) in find_footage(config).segments.values():
        scale = min(640 / segment.width, 1)
        size = [-32 * int(-scale * side // 32) for side in (segment.height, segment.width)]
        weights = work / f"tuned-{batch}x{size[1]}x{size[0]}.pt"
        if not (exported := work / f"{weights.stem}_openvino_model").exists():
            model = ultralytics.YOLO(shutil.copy(str(config.detector.model), weights))
            model.export(format="openvino", imgsz=size, batch=batch)
        options = {"imgsz": size, "vid_stride": 3, "tracker": "bytetrack.yaml", "classes": [0], "verbose": False}
        results = ultralytics.YOLO(exported).track(segment.path, stream=True, batch=batch, **options)
        for _ in range(batch):
            next(results)
        start = time.monotonic()
        timing.frames += 3 * sum(1 for _ in results)
        timing.elapsed_s += time.monotonic() - start
    return timing


def limit(config: Config, work: Path, detect: bool = True) -> Timing:
    """Our decoding and our detector alone, each in its own thread as in a run, on the frames that we detect on."""
    from reid_pipeline.detection.choose import open_detector
    from reid_pipeline.detection.gate import MotionGate
    from reid_pipeline.runner.pipeline import DETECTOR_LEAD, at_rate, detected, slot_of
    from reid_pipeline.runner.recorded.footage import find_footage
    from reid_pipeline.video.decode import decode, open_video

    sizes = {(segment.width, segment.height) for (segment,) in find_footage(config).segments.values()}
    detector = open_detector(str(config.detector.model), config.pace.sizes, None, sizes, len(config.cameras))
    rate_fps = config.pace.rate_fps

    def is_needless(earlier_s: float, time_s: float) -> bool:
        return slot_of(earlier_s, rate_fps) == slot_of(time_s, rate_fps)

    def read(camera: CameraConfig) -> int:
        with open_video(camera.source) as video:
            frames = at_rate(decode(video, needless=is_needless), rate_fps)
            if detect:
                frames = (frame for frame, _ in detected(frames, MotionGate(detector), DETECTOR_LEAD))
            return max(frame.number for frame in frames)

    start = time.monotonic()
    with ThreadPoolExecutor(len(config.cameras)) as pool:
        return Timing(sum(pool.map(read, config.cameras)), time.monotonic() - start)


def decoding(config: Config, work: Path) -> Timing:
    return limit(config, work, detect=False)


def ours(config: Config, work: Path) -> Timing:
    """`run`, with the share of the cameras' and the linker's time that each stage takes."""
    launched = time.monotonic()
    from reid_pipeline.runner.recorded.run import Options, RecordedRun

    spent: dict[str, float] = Counter()

    def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.monotonic()
            result = function(*arguments)
            spent[stage] += time.monotonic() - start
            return result

        return call

    from maf_core import Embedder
    from reid_pipeline.detection.gate import MotionGate
    from reid_pipeline.linking.site import Site
    from reid_pipeline.tracking.tracker import BoxTracker

    stages = {"detect": (MotionGate, "__call__"), "track": (BoxTracker, "__call__")}
    stages |= {"embed": (Embedder, "embed_tracklets"), "link and store": (Site, "add")}
    with ExitStack() as stack:
        for stage, (owner, name) in stages.items():
            stack.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        job = RecordedRun(config, work / "results", Options(overwrite=True), stack)
        for _ in job.events():
            pass
    elapsed_s = time.monotonic() - job.progress.started
    megabytes = sum(path.stat().st_size for path in (work / "results").rglob("*") if path.is_file()) / 1e6
    notes = {stage: f"{seconds / sum(spent.values()):.0%}" for stage, seconds in spent.items()}
    notes |= {"start-up": f"{job.progress.started - launched:.1f} s"}
    notes |= {"disk": f"{megabytes * 86.4 / job.progress.total_s:.2f} GB a camera and day"}
    return Timing(job.progress.frames, elapsed_s, notes)


def _measured(way: Callable[[Config, Path], Timing], config: Config, work: Path) -> Timing:
    timing = way(config, work)
    timing.notes["peak"] = f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB"
    return timing


def compare(title: str, config: Config, work: Path, ways: list, labels: Path | None = None) -> None:
    """One line for each way. The last way is ours, and is set against each of the others."""
    speeds = {}
    for way in ways:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            timing = process.submit(_measured, way, config, work).result()
        speeds[way.__name__] = timing.frames / timing.elapsed_s
        notes = ", ".join(f"{name} {value}" for name, value in timing.notes.items())
        print(f"{title}, {way.__name__}: {speeds[way.__name__]:.1f} frames/s; {notes}", flush=True)
    verdicts = [f"{speeds['ours'] / speed:.2f} times {name}" for name, speed in speeds.items() if name != "ours"]
    if labels:
        from reid_pipeline.results.metrics import evaluate

        verdicts.append(f"IDF1 {evaluate(work / 'results', labels)[1].idf1:.1f}")
    print(f"{title}: {', '.join(verdicts)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--detector", required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--scenes", nargs="*", default=["office", "terrace", "mot16-09"])
    parser.add_argument("--full-hd", default="terrace", help='the scene to scale up, or "" for none')
    parser.add_argument("--set", action="append", default=[], dest="overrides")
    arguments = parser.parse_args()
    overrides, work = [f"detector.model={arguments.detector}", *arguments.overrides], arguments.work
    work.mkdir(parents=True, exist_ok=True)
    for name in arguments.scenes:
        config = load_config(arguments.data / name / "cameras.yaml", overrides)
        compare(name, config, work, [stock, tuned, limit, ours], arguments.data / name)
    if arguments.full_hd:
        small = load_config(arguments.data / arguments.full_hd / "cameras.yaml", overrides)

        def site(videos: list[Path]) -> Config:
            cameras = tuple(CameraConfig(id=f"c{n}", source=str(video.absolute())) for n, video in enumerate(videos))
            return small.model_copy(update={"cameras": cameras})

        videos = [full_hd(camera.source, work / f"{camera.id}-1080p.mp4") for camera in small.cameras]
        compare("1080p", site(videos), work, [tuned, limit, ours])
        empty = empty_room(small.cameras[0].source, work / "empty-1080p.mp4")
        compare("1080p, nobody in view", site([empty, empty]), work, [decoding, ours])
        compare("1080p, 12 cameras", site((videos * 12)[:12]), work, [ours])


if __name__ == "__main__":
    main()
