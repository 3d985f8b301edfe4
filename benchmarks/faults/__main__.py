"""Break things around real processes on loopback, and measure what comes of it.

    python -m benchmarks.faults [CHECK...] [--short] [--video FILE]... [--set KEY=VALUE]... [--keep DIR]

It needs mediamtx, ffmpeg, mosquitto and redis-server on PATH, and Ray.
Without --video, the cameras loop the demo's staged scene.
"""

import argparse
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.faults import cameras, nodes, service, sinks, store
from benchmarks.faults.rig import Setup
from reid_pipeline.demo.stage import stage

WITH_CAMERAS = (
    *(cameras.outage, cameras.overload, cameras.latency),
    *(service.passwords, service.soak),
    *(sinks.alerts, sinks.deliveries),
    *(nodes.pieces, nodes.moving),
)


def main() -> int:
    names = [*(check.__name__ for check in WITH_CAMERAS), *store.CHECKS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"{', '.join(names)}; by default all")
    parser.add_argument("--short", action="store_true", help="the form that the tests run")
    parser.add_argument("--video", type=Path, action="append", default=[], help="footage for a camera to loop")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="override a config key")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder in which to leave logs and results")
    arguments = parser.parse_args()
    if unknown := set(arguments.checks) - set(names):
        parser.error(f"no such check: {', '.join(unknown)}")

    failed = 0
    with TemporaryDirectory() as temporary:
        videos = arguments.video or sorted(stage(Path(temporary, "scene")).parent.glob("*.mp4"))
        setup = Setup([video.resolve() for video in videos], arguments.set)
        checks = {check.__name__: partial(check, setup=setup) for check in WITH_CAMERAS} | store.CHECKS
        for name in arguments.checks or names:
            (scratch := Path(arguments.keep or temporary, name).resolve()).mkdir(parents=True)
            try:
                figures = checks[name](scratch, arguments.short)
                print(f"{name}: holds", *(f"  {key}: {value}" for key, value in figures.items()), sep="\n", flush=True)
            except AssertionError as error:
                failed += 1
                print(f"{name}: FAILS\n  {error}", flush=True)
    return min(failed, 1)


if __name__ == "__main__":
    sys.exit(main())
