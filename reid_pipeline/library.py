"""The pipeline as a function."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from reid_pipeline.config import Config
from reid_pipeline.embedding import Embedder
from reid_pipeline.runner.extensions import OwnDetector, OwnTrackerFactory
from reid_pipeline.runner.live.run import LiveRun
from reid_pipeline.runner.live.streams import are_live
from reid_pipeline.runner.recorded.run import RecordedRun
from reid_pipeline.runner.session import Options
from reid_pipeline.types import Event

log = logging.getLogger(__name__)


def run(
    config: Config,
    output: str | Path | None = None,
    *,
    overwrite: bool = False,
    detector: OwnDetector | None = None,
    tracker: OwnTrackerFactory | None = None,
    embedder: Embedder | None = None,
    cameras: Sequence[str] | None = None,
    stop: threading.Event | None = None,
) -> Iterator[Event]:
    """What `reid-pipeline run` does, with each event yielded as it is decided.

    Args:
        config: from `load_config`.
        output: the results folder. With none, nothing is kept.
        overwrite: replace an earlier run's results, in place of resuming them.
        detector: takes a BGR frame and returns its people as `sv.Detections`. It is never called twice at once.
        tracker: makes a tracker for each recording or connection, whose
            `update(detections, frame=bgr, timestamp=seconds)` returns the detections with a `tracker_id`.
        embedder: has a `fingerprint`, and an `embed_tracklets(tracklets)` that returns a row for each list of one
            person's RGB crops. It is never called twice at once.
        cameras: the ids of the cameras to run. By default all are.
        stop: set it, from any thread, to end the run. Live cameras run until then, or until the loop is left.

    Raises:
        InputError: from the first step of the iteration, if the config, a source or the store cannot be used.
    """
    options = Options(overwrite, detector=detector, tracker=tracker, embedder=embedder, cameras=cameras)
    with ExitStack() as resources:
        folder = Path(resources.enter_context(TemporaryDirectory()) if output is None else output)
        if are_live(config.choose(cameras)):
            yield from LiveRun(config, folder, options, resources, stop or threading.Event()).events()
            return
        job = RecordedRun(config, folder, options, resources, stop)
        yield from job.events()
        for problem in job.problems():
            log.warning("%s", problem)
