"""`search`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column, Table

from maf_core.errors import InputError
from reid_pipeline.cli.console import Overrides, out
from reid_pipeline.cli.options import Folder, From, To, period_between


def search(
    results: Folder,
    photo: Annotated[Path | None, typer.Argument(help="A picture of one person, from head to foot.")] = None,
    like: Annotated[int | None, typer.Option(metavar="ID", min=0, max=2**63 - 1, help="In place of a photo.")] = None,
    box: Annotated[str | None, typer.Option(metavar="LEFT,TOP,RIGHT,BOTTOM", help="The person in the photo.")] = None,
    camera: Annotated[str | None, typer.Option(help="Only what this camera saw.")] = None,
    start: From = None,
    end: To = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many people.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
    overrides: Overrides = None,
) -> None:
    """List the people who look most like a photo, or like the person with an id."""
    from reid_pipeline.analytics.photo import embed_photo, parse_box, read_file
    from reid_pipeline.analytics.reader import reading
    from reid_pipeline.analytics.report import moment
    from reid_pipeline.analytics.search import Search
    from reid_pipeline.results.settings import MODEL, results_config

    config = results_config(results, overrides or (), ("timezone", *MODEL))
    with reading(results, config) as reader:
        finder = Search(reader, limit, camera, period_between(reader, start, end))
        if photo and like is None:
            embedding = embed_photo(read_file(photo), str(photo), parse_box(box), config.model, reader.fingerprint())
            matches = finder.by_embedding(embedding)
        elif like is not None and not photo and not box:
            matches = finder.by_person(like)
        else:
            raise InputError("give either a photo, with or without --box, or --like ID")
    if as_json:
        out.print(json.dumps([asdict(match) for match in matches]))
        return
    table = Table(*(Column(name, justify="right") for name in ("id", "similarity")), "camera", "from", "to", box=None)
    for match in matches:
        times = (moment(time_s, config.timezone) for time_s in (match.start_s, match.end_s))
        table.add_row(str(match.identity), f"{match.similarity:.2f}", match.camera, *times)
    out.print(table if matches else "Nobody to compare with, in these cameras and this period.")
