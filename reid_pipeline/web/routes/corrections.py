"""The routes that change the results."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Response

from reid_pipeline.analytics.corrections import Correction, correction_named, corrections
from reid_pipeline.types import Track
from reid_pipeline.web.context import Context, Number, Served, Time

router = APIRouter(tags=["Corrections"])

InBody = Annotated[Number, Body(embed=True)]


@dataclass(frozen=True)
class Forgotten:
    deleted_videos: list[str]  # the annotated ones that showed them


@router.get("/corrections")
def list_corrections(served: Served) -> list[Correction]:
    """Newest first, with those that were undone."""
    with served.reading() as reader:
        return corrections(reader)


@router.post("/corrections/merge")
def merge(served: Served, identity: InBody, other: InBody) -> Correction:
    """Say that two ids are one person. The older id survives."""
    return _made(served, served.corrections().merge(identity, other))


@router.post("/corrections/split")
def split(
    served: Served, camera: Annotated[str, Body()], startup: InBody, track: InBody, time_s: Annotated[Time, Body()]
) -> Correction:
    """Give the sighting of a track at this moment an id of its own."""
    return _made(served, served.corrections().split(Track(camera, startup, track), time_s))


@router.post("/corrections/staff")
def tag_staff(served: Served, identity: InBody) -> Correction:
    """Leave a person out of the counts."""
    return _made(served, served.corrections().tag_staff(identity))


@router.delete("/corrections/{name}", status_code=204, response_class=Response)
def undo(served: Served, name: str) -> None:
    """Undo a correction."""
    served.corrections().undo(name)


@router.delete("/people/{identity}")
def forget(served: Served, identity: Number) -> Forgotten:
    """Erase a person's embeddings, thumbnails and rows. This cannot be undone."""
    return Forgotten([video.name for video in served.corrections().forget(identity)])


def _made(served: Context, name: str) -> Correction:
    with served.reading() as reader:
        return correction_named(reader, name)
