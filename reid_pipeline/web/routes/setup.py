"""Setting a site up: calibrating cameras, and handing back the config with what was drawn and fitted."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Body

from maf_core import InputError
from reid_pipeline.analytics import agreement, calibration
from reid_pipeline.config.withholding import Withheld, withheld
from reid_pipeline.web.context import Served
from reid_pipeline.web.drafts import Edit, Homography, Point, changed_camera, draft

router = APIRouter(tags=["Setting up"])

SQUARE = [[10, 10], [90, 10], [90, 90], [10, 90]]

Points = Annotated[list[Point], Body(max_length=calibration.MOST_POINTS, examples=[SQUARE])]
Edits = Annotated[dict[str, Edit], Body(embed=True, description="By the camera's id.")]


@dataclass(frozen=True)
class ChangedConfig(Withheld):
    file: str | None  # that the text came from; with none it is made from what the results keep
    problem: str | None  # why there is no file
    results: str  # the folder
    run: Literal["live", "recorded"] | None  # the kind of run that could take the config


@dataclass(frozen=True)
class SavedConfig:
    file: str


@router.post("/cameras/{camera}/calibration")
def calibrate(
    served: Served,
    camera: str,
    points: Points,
    matches: Points,
    other: Annotated[str | None, Body()] = None,
    unsaved: Annotated[dict[str, Homography] | None, Body(description="In place of the config's, by camera.")] = None,
) -> calibration.Calibration:
    """Fit a homography to 4 to 30 pixels and their matches: metres on the floor, or pixels of the `other` camera."""
    with served.reading() as reader:
        if other == reader.camera(camera).id:
            raise InputError("other: is the camera itself; name another, or none for metres on the floor")
        cameras = {own.id: own for own in reader.config.cameras}
        cameras |= {name: changed_camera(reader, name, Edit(homography=rows)) for name, rows in (unsaved or {}).items()}
        against = (cameras.get(other) or reader.camera(other)) if other else None
        fit = calibration.calibrate(np.array(points), np.array(matches), against)
        known = {name: own.homography for name, own in cameras.items() if own.homography}
        return replace(fit, apart_m=agreement.distances_m(reader, camera, {**known, camera: fit.homography}))


@router.post("/config")
def change_config(served: Served, cameras: Edits) -> ChangedConfig:
    """The whole cameras.yaml with these changes and its comments. A variable stands for each password."""
    with served.reading() as reader:
        changed = draft(reader, served.config_file, cameras)
        is_live = reader.meta("live", False)
        is_hooked = is_live and not reader.meta("config_file")  # every live run notes that
    return ChangedConfig(
        **vars(withheld(changed.text)),
        file=str(changed.file) if changed.file else None,
        problem=changed.problem,
        results=str(served.folder),
        run=None if is_hooked or not changed.file else "live" if is_live else "recorded",
    )


@router.post("/config/copies")
def save_config(served: Served, cameras: Edits) -> SavedConfig:
    """Write the same, with its passwords, to a new file beside the cameras.yaml. No file is replaced."""
    with served.reading() as reader:
        changed = draft(reader, served.config_file, cameras)
    return SavedConfig(str(changed.save()))
