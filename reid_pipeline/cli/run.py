"""`run`, `batch` and `relink`."""

import math
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maf_core.errors import InputError
from reid_pipeline.cli.console import (
    FILES_SKIPPED,
    INTERRUPTED,
    Cameras,
    Host,
    Only,
    Overrides,
    Overwrite,
    Port,
    camera_ids,
    counted,
    err,
    out,
    stops_on_signal,
)
from reid_pipeline.cli.live import Page, run_live
from reid_pipeline.cli.logs import LogFormat, start_log
from reid_pipeline.cli.options import timestamp

if TYPE_CHECKING:
    from reid_pipeline.config import Config
    from reid_pipeline.results.database import ResultsDatabase
    from reid_pipeline.runner.session import Options

Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The results folder.")]
Video = Annotated[bool, typer.Option("--video", help="Also write each camera's video with the ids drawn in.")]
Ray = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the work over a Ray cluster: HOST:PORT, auto or local.")
]
Results = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.", show_default=False)]


def run(
    cameras: Cameras,
    output: Output = Path("results"),
    overrides: Overrides = None,
    only: Only = None,
    video: Video = False,
    overwrite: Overwrite = False,
    serve: Annotated[bool, typer.Option("--serve", help="Show the web page while it runs.")] = False,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    metrics: Annotated[
        str | None, typer.Option(metavar="[HOST:]PORT", help="Serve /metrics and /health, by default on loopback.")
    ] = None,
    layout: Annotated[LogFormat | None, typer.Option("--log", help="The log's format.")] = None,
    ray: Ray = None,
    group: Annotated[int, typer.Option(min=1, help="With --ray, how many cameras share a worker.")] = 4,
) -> None:
    """Give people their ids as they go by, on live cameras or recordings. The same config and folder resume."""
    start_log(err, layout)
    from reid_pipeline.config import load_config
    from reid_pipeline.runner.live.streams import are_live

    config, ids = load_config(cameras, overrides or ()), camera_ids(only)
    is_live = are_live(config.choose(ids))
    if is_live and video:
        raise InputError("--video: live pictures are not kept; watch them with --serve")
    if metrics and not is_live:
        raise InputError("--metrics: is for live cameras, and these are recordings; leave it out")
    if ray and not is_live:
        raise InputError("--ray: these are recordings; use `batch --ray`")
    with ExitStack() as resources:
        page = _page(resources, host, port, output, config) if serve else None
        from reid_pipeline.runner.session import OnRay, Options

        if is_live:
            start_log(err, layout or LogFormat.PLAIN)
            on_ray = OnRay(ray, group=group) if ray else None
            run_live(config, output, Options(overwrite, cameras=ids, ray=on_ray), metrics, page, cameras)
        else:
            process(config, output, Options(overwrite, cameras=ids), video=video, page=page, file=cameras)


def batch(
    cameras: Cameras,
    output: Output = Path("results"),
    overrides: Overrides = None,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help="Such as 2026-03-01T08:00.")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="In the config's timezone too.")] = None,
    reuse_boxes: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Take the boxes from earlier results, and skip the detector.")
    ] = None,
    video: Video = False,
    overwrite: Overwrite = False,
    ray: Ray = None,
    piece: Annotated[
        int, typer.Option(min=0, metavar="SECONDS", help="With --ray, how much of a file is one task; 0 for all of it.")
    ] = 300,
) -> None:
    """Process recordings, skipping damaged files, and then link all tracks at once."""
    from reid_pipeline.config import load_config

    config = load_config(cameras, overrides or ())
    period = _timestamp(config, "--from", start, -math.inf), _timestamp(config, "--to", end, math.inf)
    if period[0] >= period[1]:
        raise InputError("--from is not before --to; swap them")
    from reid_pipeline.runner.session import OnRay, Options

    options = Options(overwrite, True, period, reuse_boxes, ray=OnRay(ray, piece_s=piece) if ray else None)
    process(config, output, options, video=video, offline=True, file=cameras)


def relink(results: Results, overrides: Overrides = None) -> None:
    """Redo the identities from the stored observations, with no video and no model."""
    from reid_pipeline.maintenance import clocks, relink, sites
    from reid_pipeline.results.settings import RELINKING, results_config

    config, stop = results_config(results, overrides or (), RELINKING), threading.Event()
    with sites.reopen_site(results, config) as (site, database):
        site.drain(stop)
        clocks.shift_clocks(results, config, database)
        changes = relink.relink(config, database, site, stop)
        out.print(f"{_head_count(database)}, after {counted(len(changes), 'change')}.")
    out.print(f"Results: {results}")


def process(
    config: "Config",
    output: Path,
    options: "Options",
    *,
    video: bool = False,
    offline: bool = False,
    page: Page | None = None,
    file: Path | None = None,
) -> None:
    """Runs with a progress bar and a closing summary. `file` is where the config came from."""
    from rich.progress import Progress, TimeElapsedColumn

    from reid_pipeline.maintenance.relink import relink
    from reid_pipeline.results import activity
    from reid_pipeline.runner.recorded.render import write_annotated
    from reid_pipeline.runner.recorded.run import RecordedRun

    with ExitStack() as resources:
        with err.status("Loading the models. Their first use on a machine compiles them, which takes a minute."):
            job = RecordedRun(config, output, options, resources)
        if file:
            job.database.set_meta(config_file=str(file.resolve()))
        activity.hold(job.database.connection, offline)
        if page:
            out.print(f"Page: {page(None)}")
        columns = *Progress.get_default_columns(), TimeElapsedColumn()
        with stops_on_signal(job.stop), Progress(*columns, console=err, disable=not err.is_terminal) as bar:
            task = bar.add_task("Linking", total=job.progress.total_s or None)
            for _ in job.events(lambda progress: bar.update(task, completed=progress.done_s)):
                pass
            if offline and not job.stop.is_set():
                relink(config, job.database, job.site, job.stop)
                job.deliver()
        elapsed_s, problems = time.monotonic() - job.progress.started, job.problems()
        if video and not job.stop.is_set():
            with err.status("Drawing the videos."):
                write_annotated(config, job.database, output)
        out.print(f"{_head_count(job.database)} between {counted(len(config.choose(options.cameras)), 'camera')}.")
    if job.progress.frames and not job.stop.is_set():
        speed = job.progress.frames / elapsed_s
        out.print(f"Speed: {counted(job.progress.frames, 'frame')} in {elapsed_s:.1f} s, {speed:.0f} frames/s.")
    out.print(f"Detector: {job.detector_name or 'your own boxes'}\nResults: {output}")
    for problem in problems:
        err.print(f"skipped: {problem}", style="yellow")
    if job.stop.is_set():
        err.print("Stopped early. The results so far are valid, and the same command goes on from here.")
        sys.exit(INTERRUPTED)
    if problems or not job.is_delivered:
        sys.exit(FILES_SKIPPED)


def _page(resources: ExitStack, host: str, port: int, output: Path, config: "Config") -> Page:
    """It listens at once, so that a bad address is refused before the models load."""
    from reid_pipeline.web.server import listen, serving

    listener = resources.enter_context(listen(host, port))
    return lambda live: resources.enter_context(serving(listener, output, config, live))


def _head_count(database: "ResultsDatabase") -> str:
    people, handovers = database.identities.count_people(), database.identities.count_handovers()
    static = len(database.identities.static_objects())
    besides = f" (besides {static} that never moved)" if static else ""
    return f"{counted(people, 'person', 'people')}{besides} and {counted(handovers, 'handover')}"


def _timestamp(config: "Config", flag: str, text: str | None, default: float) -> float:
    return default if text is None else timestamp(config, flag, text)
