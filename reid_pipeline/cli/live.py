"""`run` as a service, on live cameras."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from reid_pipeline.cli.console import counted, stops_on_signal
from reid_pipeline.cli.logs import log

if TYPE_CHECKING:
    from reid_pipeline.config import Config
    from reid_pipeline.health import LiveCameras
    from reid_pipeline.runner.session import Options

Page = Callable[["LiveCameras | None"], str]
"""Starts the page, once there are results to show, and returns its URL."""


def run_live(
    config: "Config", output: Path, options: "Options", metrics: str | None, page: Page | None, file: Path | None = None
) -> None:
    """Runs until Ctrl-C or SIGTERM, which is how it is meant to end. `file` is where the config came from."""
    from reid_pipeline.results.folder import DATABASE
    from reid_pipeline.results.meta import write_meta
    from reid_pipeline.runner.live.run import LiveRun
    from reid_pipeline.sqlite import connect
    from reid_pipeline.web.monitor import monitoring

    stop = threading.Event()
    with stops_on_signal(stop), ExitStack() as resources:
        monitor = resources.enter_context(monitoring(metrics)) if metrics else None
        job = LiveRun(config, output, options, resources, stop)
        if file:
            with closing(connect(output / DATABASE)) as db, db:
                write_meta(db, config_file=str(file.resolve()))
        if monitor:
            monitor.run = job
            log.info("Metrics: %s/metrics", monitor.url)
        if page:
            log.info("Page: %s", page(job.cameras))
        log.info("Watching %s. Results: %s", counted(len(job.cameras.health()), "camera"), output)
        events = sum(1 for _ in job.events())
    log.info("Stopped after %s. The same command carries on.", counted(events, "event"))
