"""The pipeline as a function."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from reid_pipeline.config import Config
from reid_pipeline.runner.own_stages import OwnDetector, OwnTrackerFactory
from reid_pipeline.runner.pipeline import Options, Run, log
from reid_pipeline.types import Event


def run(
    config: Config,
    output: str | Path | None = None,
    *,
    overwrite: bool = False,
    detector: OwnDetector | None = None,
    tracker: OwnTrackerFactory | None = None,
) -> Iterator[Event]:
    """What `reid-pipeline run` does, with each event yielded as it is decided.

    Args:
        config: from `load_config`.
        output: the results folder. With none, nothing is kept.
        overwrite: replace an earlier run's results, in place of resuming them.
        detector: takes a BGR frame and returns its people as `sv.Detections`. It is never called twice at once.
        tracker: makes a tracker for each recording, whose `update(detections, frame=bgr, timestamp=seconds)`
            returns the detections with a `tracker_id`.

    Raises:
        InputError: from the first step of the iteration, if the config, a source or the store cannot be used.
    """
    with ExitStack() as resources:
        folder = Path(resources.enter_context(TemporaryDirectory()) if output is None else output)
        job = Run(config, folder, Options(overwrite, detector=detector, tracker=tracker), resources)
        yield from job.events()
        for problem in job.problems():
            log.warning("%s", problem)
