"""The user's cameras.yaml with what they drew and fitted on the page."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, Field

from maf_core import InputError
from maf_core.settings import as_typed, validate_settings
from reid_pipeline.analytics.footage import picture_size
from reid_pipeline.analytics.reader import Reader
from reid_pipeline.config import CameraConfig, Config, load_config
from reid_pipeline.config.editing import Key, edited
from reid_pipeline.config.places import check_places

MOST_CORNERS = 1000

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Point = tuple[Coordinate, Coordinate]
Polygon = Annotated[list[Point], Field(max_length=MOST_CORNERS)]
Row = tuple[float, float, float]
Homography = tuple[Row, Row, Row]


class Edit(BaseModel):
    """The keys of one camera that should change, each with its whole new value."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    zones: dict[str, Polygon] | None = None
    lines: dict[str, tuple[Point, Point]] | None = None
    ignore: list[Polygon] | None = None
    homography: Homography | None = None


@dataclass(frozen=True)
class Draft:
    text: str  # with its passwords
    file: Path | None  # that it came from; with none it is made from what the results keep
    problem: str | None = None  # why there is no file

    def save(self) -> Path:
        """Writes a new file beside the original, which no more users can read, and returns its path."""
        if self.file is None:
            raise InputError(f"{self.problem}; serve with --config cameras.yaml")
        copies = (self.file.with_stem(f"{self.file.stem}-{number}") for number in count(2))
        copy = next(path for path in copies if not path.exists())
        try:
            copy.touch(self.file.stat().st_mode & 0o666 | 0o200, exist_ok=False)
            copy.write_text(self.text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"{copy}: {error.strerror}; download the config instead") from None
        return copy


def draft(reader: Reader, file: Path | None, edits: Mapping[str, Edit]) -> Draft:
    """Applies the edits to the file, which by default is the one that the run read."""
    pairs = [(reader.camera(name), changed_camera(reader, name, edit)) for name, edit in edits.items()]
    original, config = _original(reader, file or reader.meta("config_file"))
    changes = dict(change for old, new in pairs for change in _changes(config, old, new))
    return Draft(edited(original.text, changes), original.file, original.problem)


def changed_camera(reader: Reader, camera: str, edit: Edit) -> CameraConfig:
    """Returns the camera with the edit, which is checked as a run would check it."""
    old, keys = reader.camera(camera), edit.model_dump(exclude_none=True)
    checked = validate_settings(CameraConfig, {"id": camera, "source": "any", **keys}, f"camera {camera}")
    if size := picture_size(reader, camera):
        check_places(checked, *size, f"camera {camera}")
    return old.model_copy(update={key: getattr(checked, key) for key in keys})


def _original(reader: Reader, path: Path | str | None) -> tuple[Draft, Config]:
    """Only a file that is a config of these cameras is read out, whatever path the results name."""
    with suppress(InputError, OSError):  # their messages may quote the file
        if path and (file := Path(path)).is_file():
            written = load_config(file)
            if {own.id for own in written.cameras} >= {own.id for own in reader.config.cameras}:
                return Draft(as_typed(file.read_bytes(), str(file)), file), written
    problem = f"{path} is gone, does not load or lacks a camera" if path else "these results do not name their config"
    values = reader.config.model_dump(mode="json", exclude_defaults=True)
    text = yaml.safe_dump(values, default_flow_style=None, sort_keys=False, allow_unicode=True)
    return Draft(text, None, problem), reader.config


def _changes(written: Config, old: CameraConfig, new: CameraConfig) -> Iterator[tuple[Key, Any]]:
    """Yields only what the user changed, since the file may have gained more after the server read it."""
    filed = written.choose([old.id])[0]
    index = written.cameras.index(filed)
    if new.homography != old.homography:
        yield ("cameras", index, "homography"), new.homography
    for key in "zones", "lines":
        before, after = getattr(old, key), getattr(new, key)
        for name in before | after:
            if before.get(name) != after.get(name):
                yield ("cameras", index, key, name), after.get(name)
    if new.ignore != old.ignore:
        kept = [mask for mask in filed.ignore if mask in new.ignore or mask not in old.ignore]
        yield ("cameras", index, "ignore"), kept + [mask for mask in new.ignore if mask not in (*old.ignore, *kept)]
