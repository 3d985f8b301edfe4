"""What `detector.model` can name. This needs no heavy library."""

import re
from pathlib import Path

from maf_core import InputError
from maf_core.weights import is_hub_id

PUBLISHED = re.compile(r"(yolo|rtdetr)[\w-]*\.pt")


class Unreachable(InputError):
    """This machine has no way to a model's download, as when it is offline."""


def check_detector_name(name: str | None) -> None:
    """Refuse a name that is no file, and that neither Ultralytics nor Hugging Face could know."""
    if name is not None and not (Path(name).exists() or is_hub_id(name) or PUBLISHED.fullmatch(name)):
        raise unknown_detector(name)


def unknown_detector(name: str) -> InputError:
    return InputError(f"detector.model: {name}: no such file; give a path, an Ultralytics name or a Hugging Face id")
