"""The kinds of value that cameras.yaml holds."""

import os
import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from reid_pipeline.addresses import DEVICE, VARIABLE, expand, is_device, is_url
from reid_pipeline.config.spellings import parse_time

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _folder(info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path.cwd())


def _beside_config(name: str, info: ValidationInfo) -> str:
    return name if is_url(name) else str(_folder(info) / Path(name).expanduser())


def _source(name: str, info: ValidationInfo) -> str:
    """A stream keeps its variables until it is opened, so that they reach no message and no result."""
    lone = VARIABLE.fullmatch(name)
    if is_url(name) or (lone and (not os.environ.get(lone[1]) or is_url(expand(name)))):
        return name
    name = expand(name)
    if is_url(name):
        raise ValueError("takes its scheme from a variable; write rtsp:// out, or keep the whole URL in one variable")
    return DEVICE + name if is_device(name, _folder(info)) else _beside_config(name, info)


def _file_or_name(name: str, info: ValidationInfo) -> str:
    """A file beside the config if there is one. Anything else may be a model's name, and stays as it is."""
    beside = _beside_config(name, info)
    return beside if Path(beside).exists() else name


def _duration(value: Any) -> Any:
    if isinstance(value, str) and not value.startswith("P"):  # that is ISO 8601, in which results keep it
        if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) *([smhd])", value.strip())):
            raise ValueError("should be a number with a unit, such as 90s, 30m, 12h or 7d")
        return float(match[1]) * SECONDS[match[2]]
    return value


def _time(value: Any) -> Any:
    return parse_time(value) if isinstance(value, str) else value  # pydantic reads 20260301 as seconds since 1970


Time = Annotated[datetime, BeforeValidator(_time)]
Text = Annotated[str, Field(min_length=1)]
Location = Annotated[Text, AfterValidator(_beside_config)]
Source = Annotated[Text, AfterValidator(_source)]
Expanded = Annotated[str, AfterValidator(expand)]
ModelName = Annotated[Text, AfterValidator(_file_or_name)]
Duration = Annotated[timedelta, BeforeValidator(_duration), Field(gt=timedelta(0))]
Point = tuple[float, float]
Polygon = Annotated[tuple[Point, ...], Field(min_length=3)]
