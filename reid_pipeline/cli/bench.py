"""`bench`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from reid_pipeline.cli.console import Cameras, Only, Overrides, camera_ids, counted, err, out

USUAL_PEOPLE = 3  # a default that is on the safe side for corridors and offices


def bench(
    cameras: Cameras,
    overrides: Overrides = None,
    only: Only = None,
    people: Annotated[
        int, typer.Option(min=1, max=100, help="How many are in view of each camera, unless the footage has more.")
    ] = USUAL_PEOPLE,
    seconds: Annotated[float, typer.Option(min=1, help="Stop after this long, if the footage has not ended.")] = 30,
) -> None:
    """Measure how many such cameras this machine can keep up with. It leaves no results, and uses no Redis or sink."""
    from reid_pipeline.config import load_config

    config = load_config(cameras, overrides or ()).model_copy(update={"store": None, "sinks": ()})
    from reid_pipeline.runner.capacity import SPARE, measure
    from reid_pipeline.runner.live.streams import are_live, record_streams
    from reid_pipeline.runner.session import Options

    own = config.choose(ids := camera_ids(only))
    with TemporaryDirectory() as scratch, err.status("Measuring."):
        if are_live(own):  # a live camera cannot be hurried, and a copy of it can
            config = record_streams(config, own, Path(scratch), seconds)
        capacity = measure(config, Options(cameras=ids), people, seconds, Path(scratch))
    sample, in_view = capacity.sample, counted(capacity.people, "person", "people")
    out.print(f"{sample.footage_s:,.0f} s of footage took {sample.elapsed_s:.1f} s at speed: {config.speed}.")
    out.print(f"That is {sample.cameras:.1f} cameras in real time, with {sample.people:.1f} people in view on average.")
    out.print(f"Live, with {in_view} in view of each, it is {capacity.cameras:.1f}. --people sets another number.")
    out.print(
        f"With {SPARE:.0%} to spare, this machine holds {counted(capacity.held, 'such camera')} with {in_view} in view."
    )
    if not sample.people and not all(config.detector_of(camera).size for camera in own):
        out.print("Nobody was seen, so this is for the detector's usual size. Small people need a larger, dearer one.")
