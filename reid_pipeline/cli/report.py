"""`report`."""

from pathlib import Path
from typing import Annotated

import typer

from maf_core.errors import InputError
from reid_pipeline.cli.console import Overrides, counted, out
from reid_pipeline.cli.options import Edited, Folder, From, To, period_between


def report(
    results: Folder,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.html")] = Path("report.html"),
    start: From = None,
    end: To = None,
    cameras: Edited = None,
    overrides: Overrides = None,
) -> None:
    """Write visitors, occupancy, dwell, crossings, flows and heat maps as one HTML file, with no picture of anybody."""
    from reid_pipeline.analytics import report
    from reid_pipeline.analytics.counts import count
    from reid_pipeline.analytics.reader import reading
    from reid_pipeline.results.settings import COUNTING, results_config

    if output.suffix.lower() not in (".html", ".htm"):  # so that a slip replaces no config or database
        raise InputError(f"--output: {output} does not end in .html; name the file to write")
    config = results_config(results, overrides or (), COUNTING, cameras)
    with reading(results, config) as reader:
        counts = count(reader, period_between(reader, start, end))
    try:
        output.write_text(report.report(counts, config, results.resolve().name), encoding="utf-8")
    except OSError as error:
        raise InputError(f"{output}: cannot be written ({error.strerror}); give another --output") from None
    found = counted(counts.site.visitors, "visitor") if any(counts.site.footage_s) else "No footage"
    out.print(f"{found}.\nPeriod: {report.period_of(counts, config.timezone)}\nReport: {output}")
