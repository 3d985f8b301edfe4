"""`init`."""

import json
import os
import re
import unicodedata
from itertools import chain, count
from pathlib import Path
from typing import Annotated

import typer

from maf_core.errors import InputError
from reid_pipeline.addresses import is_device, is_live, redact
from reid_pipeline.cli.console import Overwrite, counted, out
from reid_pipeline.cli.logs import log

HEADER = """\
# `reid-pipeline check` tries this file, and `reid-pipeline run` runs it. Paths count from its folder.
cameras:
"""
START_HINT = "    # start: 2026-03-01 08:00:00   # when the recording began, if its name and container do not say\n"
CAMERA_HINTS = """\
    # homography: [[0.01, 0, 0], [0, 0.01, 0], [0, 0, 1]]   # image pixels -> metres on the floor
    # ignore: [[[0, 0], [100, 0], [100, 50]]]   # polygons in pixels, such as a mirror or a screen
"""
FOOTER = """
# Everything below is optional.
# speed: balanced                  # or fast, or accurate
# detector: {model: yolo26n.pt}    # or a Hugging Face id, such as facebook/detr-resnet-50
# overlaps: []                     # groups of cameras that share a view; [] says that none do
# timezone: Europe/Paris           # of the times in this file and in file names
# store: redis://localhost:6379/0  # to share the gallery between processes and runs
"""


def init(
    sources: Annotated[
        list[str], typer.Argument(help="Videos, URLs or devices, or folders with one or more cameras' recordings.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE")] = Path("cameras.yaml"),
    overwrite: Overwrite = False,
) -> None:
    """Write a commented cameras.yaml."""
    from reid_pipeline.video.views import find_views

    if output.exists() and not overwrite:
        raise InputError(f"{output}: exists already; give another --output, or --overwrite to replace it")
    entries: dict[str, str] = {}
    for source in sources:
        for label, own in [("", source)] if _is_live(source) else find_views(source):
            names = chain([name := _safe(label) or _name(own)], (f"{name}-{number}" for number in count(2)))
            entries[next(name for name in names if name.casefold() not in map(str.casefold, entries))] = own
    lines = [
        f"  - id: {_quoted(name)}\n    source: {_quoted(_from(output, source))}\n" for name, source in entries.items()
    ]
    hints = ("" if _is_live(sources[0]) else START_HINT) + CAMERA_HINTS
    try:
        output.write_text("".join([HEADER, lines[0], hints, *lines[1:], FOOTER]), encoding="utf-8")
    except OSError as error:
        raise InputError(f"{output}: cannot be written ({error.strerror}); give another --output") from None
    if any(redact(source) != source and "${" not in source for source in sources if is_live(source)):
        log.warning("%s may hold a password now. Write ${NAME} in its place, to take it from the environment.", output)
    for name, source in entries.items():
        out.print(f"{name}: {redact(source)}")
    out.print(f"Wrote {output}, with {counted(len(entries), 'camera')}. Next: reid-pipeline run {output}")


def _is_live(source: str) -> bool:
    return is_live(source) or is_device(source, Path())


def _name(source: str) -> str:
    """An id that the config accepts: the file's name, or the name of the folder that holds the recordings."""
    if _is_live(source):
        return "camera"
    path = next(path for path in (Path(source), *Path(source).parents) if path.exists()).resolve()
    return _safe(path.name if path.is_dir() else path.stem) or "camera"


def _safe(name: str) -> str:
    from reid_pipeline.config.camera import WINDOWS_DEVICE

    name = re.sub(r"\W+", "-", unicodedata.normalize("NFC", name))[:50].strip("-")
    return "" if WINDOWS_DEVICE.fullmatch(name) else name


def _from(config: Path, source: str) -> str:
    if _is_live(source) or Path(source).is_absolute():
        return source
    return os.path.relpath(source, config.resolve().parent)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # a JSON string is a YAML string
