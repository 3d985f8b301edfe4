"""`forget`."""

from pathlib import Path
from typing import Annotated

import typer

from reid_pipeline.cli.console import Overrides, out


def forget(
    results: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.", show_default=False)],
    identity: Annotated[int, typer.Argument(metavar="ID", help="The person's id.", show_default=False)],
    overrides: Overrides = None,
) -> None:
    """Erase a person's embeddings, thumbnails and rows, also beside a live run. It cannot be undone."""
    from reid_pipeline.maintenance.requests import Requests
    from reid_pipeline.results.settings import results_config

    videos = Requests(results, results_config(results, overrides or ())).forget(identity)
    out.print(f"Person {identity} is forgotten. Your own recordings are as they were.")
    for video in videos:
        out.print(f"Deleted, since it showed them: {video}")
