"""`bench`."""

import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from reid_pipeline.cli.console import Cameras, Only, Overrides, camera_ids, counted, err, out

HEADROOM = 0.8  # for the minutes that are busier than the sample


def bench(
    cameras: Cameras,
    overrides: Overrides = None,
    only: Only = None,
    seconds: Annotated[float, typer.Option(min=1, help="Stop after this long, if the footage has not ended.")] = 30,
) -> None:
    """Measure how many such cameras this machine can keep up with. It leaves no results, and uses no Redis or sink."""
    from reid_pipeline.config import load_config

    config = load_config(cameras, overrides or ()).model_copy(update={"store": None, "sinks": ()})
    from reid_pipeline.runner.live.streams import are_live, record_streams
    from reid_pipeline.runner.recorded.run import Progress, RecordedRun
    from reid_pipeline.runner.session import Options

    ids = camera_ids(only)

    def stop_in_time(progress: Progress) -> None:
        if time.monotonic() - progress.started >= seconds:
            job.stop.set()

    with ExitStack() as resources, err.status("Measuring."):
        scratch = Path(resources.enter_context(TemporaryDirectory()))
        if are_live(own := config.choose(ids)):  # a live camera cannot be hurried, and a copy of it can
            config = record_streams(config, own, scratch, seconds)
        job = RecordedRun(config, scratch / "results", Options(cameras=ids), resources)
        for _ in job.events(stop_in_time):
            pass
        elapsed_s = time.monotonic() - job.progress.started
    in_real_time = job.progress.done_s / elapsed_s
    out.print(f"{job.progress.done_s:,.0f} s of footage took {elapsed_s:.1f} s at speed: {config.speed}.")
    out.print(
        f"That is {in_real_time:.1f} cameras in real time. With {1 - HEADROOM:.0%} to spare, this machine holds "
        f"{counted(int(HEADROOM * in_real_time), 'such camera')}."
    )
