"""`export`."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from maf_core.errors import InputError
from reid_pipeline.cli.console import Overrides, counted, out
from reid_pipeline.cli.options import Edited, Folder, From, To, period_between

if TYPE_CHECKING:
    from reid_pipeline.analytics.reader import Reader


class What(StrEnum):
    VISITS = "visits"
    BOXES = "boxes"
    ACTIVITY = "activity"
    JOURNEY = "journey"


def export(
    results: Folder,
    what: Annotated[What, typer.Argument(show_default=False)],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .csv or .parquet, or for a journey an .mp4.")
    ],
    person: Annotated[int | None, typer.Option(min=1, max=2**62, metavar="ID", help="Whose journey.")] = None,
    start: From = None,
    end: To = None,
    cameras: Edited = None,
    overrides: Overrides = None,
) -> None:
    """Write visits, boxes or activity as a table, or one person's journey as a video with everybody else blurred."""
    from reid_pipeline.analytics.reader import reading
    from reid_pipeline.analytics.report import UNDATED_S
    from reid_pipeline.analytics.tabular import write_csv, write_parquet
    from reid_pipeline.maintenance import export
    from reid_pipeline.results.settings import EXPORTING, results_config

    suffixes = (".mp4",) if what is What.JOURNEY else (".csv", ".parquet")
    if (suffix := output.suffix.lower()) not in suffixes:
        raise InputError(f"--output: {output} does not end in {' or '.join(suffixes)}; name the file to write")
    if (person is None) == (what is What.JOURNEY):
        raise InputError("--person: a journey needs it, and a table takes none; give it only with `journey`")
    config = results_config(results, overrides or (), EXPORTING, cameras)
    with reading(results, config) as reader, _replacing(output, reader) as partial:
        period = period_between(reader, start, end)
        if person:
            from reid_pipeline.analytics.journey_video import write_journey

            written = counted(write_journey(reader, person, period, partial), "frame")
        else:
            table = {What.VISITS: export.visits, What.BOXES: export.boxes, What.ACTIVITY: export.messages}[what]
            zone = None if (extent := reader.extent()) and extent.end_s < UNDATED_S else config.timezone
            write = write_csv if suffix == ".csv" else write_parquet
            written = counted(write(partial, *table(reader, period), zone), "row")
    if person and config.results.blur:
        out.print("results.blur hides this person too. To show them, add --set results.blur=false.")
    out.print(f"{written}: {output}")


@contextmanager
def _replacing(output: Path, reader: "Reader") -> Iterator[Path]:
    """Yields a path to write to, which replaces the output once it is whole. An input of the run is never replaced."""
    inputs = [path for (path,) in reader.db.execute("SELECT path FROM sources")]
    if output.resolve() in {Path(path).resolve() for path in inputs + [c.boxes for c in reader.config.cameras] if path}:
        raise InputError(f"--output: {output} is an input of the run; name another file")
    partial = output.with_name(f".{output.stem}.partial{output.suffix}")
    try:
        try:
            partial.touch()
            yield partial
            partial.replace(output)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{output}: cannot be written ({error.strerror}); give another --output") from None
