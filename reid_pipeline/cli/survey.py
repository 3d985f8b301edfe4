"""`survey`."""

import json
import math
import textwrap
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from reid_pipeline.cli.console import out
from reid_pipeline.cli.options import Folder

if TYPE_CHECKING:
    from reid_pipeline.analytics.survey import Survey
    from reid_pipeline.config import Config


def survey(
    results: Folder, as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False
) -> None:
    """Find overlaps, clock offsets, a shared floor and transit times, and tell what holds each camera back."""
    from reid_pipeline.analytics import survey
    from reid_pipeline.analytics.reader import reading
    from reid_pipeline.results.settings import results_config

    config = results_config(results)
    with reading(results, config) as reader:
        found = survey.survey(reader)
    out.print(json.dumps(asdict(found), indent=2) if as_json else _as_yaml(found, config))


def _as_yaml(found: "Survey", config: "Config") -> str:
    """Each camera is whole, so the text can replace its key in a config of any layout. The rest is in comments."""
    import yaml

    from reid_pipeline.addresses import is_url

    def item(value: object) -> str:
        return (
            f"  - {yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=math.inf, allow_unicode=True)}"
        )

    lines = []
    for title, notes in ("Evidence", found.evidence), ("Advice", found.advice or ["Nothing holds a camera back."]):
        wrapped = [textwrap.fill(note, 110, initial_indent="# - ", subsequent_indent="#   ") for note in notes]
        lines += [f"# {title}", *wrapped, ""] if notes else []
    lines += ["# Paste these keys in place of your config's own, and run again.", "cameras:"]
    for camera, entry in zip(config.cameras, found.config["cameras"], strict=True):
        whole = {"id": camera.id, "source": camera.source} | camera.model_dump(mode="json", exclude_defaults=True)
        remark = "  # keep your own source: results hold no password or query" if is_url(camera.source) else ""
        lines.append(item(whole | entry).rstrip() + remark)
    for key in [key for key in found.config if key != "cameras"]:
        lines += [f"{key}:", *(item(value).rstrip() for value in found.config[key])]
    return "\n".join(lines)
