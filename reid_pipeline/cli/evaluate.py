"""`evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column, Table

from reid_pipeline.cli.console import out
from reid_pipeline.cli.run import Results


def evaluate(
    results: Results,
    labels: Annotated[Path, typer.Argument(help="A folder of <camera id>.txt, with ids shared across cameras.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
) -> None:
    """Score results against MOTChallenge labels: IDF1 and HOTA, per camera and across cameras."""
    from reid_pipeline.results import metrics

    cameras, site = metrics.evaluate(results, labels)
    if as_json:
        out.print(json.dumps({"cameras": {name: asdict(s) for name, s in cameras.items()}, "site": asdict(site)}))
        return
    table = Table("camera", *(Column(name, justify="right") for name in ("IDF1", "HOTA", "ids", "people")), box=None)
    for name, scores in [*cameras.items(), ("across cameras", site)]:
        table.add_row(name, f"{scores.idf1:.1f}", f"{scores.hota:.1f}", str(scores.ids), str(scores.people))
    out.print(table)
