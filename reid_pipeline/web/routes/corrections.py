"""The routes that change the results."""

from dataclasses import dataclass, fields, replace
from itertools import starmap
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Response

from reid_pipeline.results.drawn import stale_videos
from reid_pipeline.types import Track
from reid_pipeline.web.context import Context, Number, Served, Time

router = APIRouter(tags=["Corrections"])

InBody = Annotated[Number, Body(embed=True)]
Seen = Annotated[str | None, Query(max_length=100, description="The `revision` of the person whom you looked at.")]


@dataclass(frozen=True)
class CorrectionEntry:
    name: str
    kind: Literal["merged", "split", "staff"]
    identity: int
    previous: int | None  # the id that was merged away, or split from
    made_s: float
    camera: str | None  # where and when in the footage it is anchored
    time_s: float | None
    undone: bool


@dataclass(frozen=True)
class Forgotten:
    deleted_videos: list[str]  # the annotated ones that showed them


@router.get("/corrections")
def list_corrections(served: Served) -> list[CorrectionEntry]:
    """Newest first, with those that were undone."""
    return _entries(served)


@router.get("/videos/stale")
def list_stale_videos(served: Served) -> list[str]:
    """The annotated videos whose ids have changed since they were drawn."""
    with served.reading() as reader:
        return stale_videos(reader.db, served.folder)


@router.post("/corrections/merge")
def merge(
    served: Served,
    identity: InBody,
    other: InBody,
    anyway: Annotated[bool, Body(description="Even if one camera shows both at once.")] = False,
    seen: Seen = None,
) -> CorrectionEntry:
    """Say that two ids are one person. The older id survives."""
    return _entries(served, served.requests(seen).merge(identity, other, anyway))[0]


@router.post("/corrections/split")
def split(
    served: Served,
    camera: Annotated[str, Body()],
    startup: InBody,
    track: InBody,
    time_s: Annotated[Time, Body()],
    seen: Seen = None,
) -> CorrectionEntry:
    """Give the sighting of a track at this moment an id of its own."""
    return _entries(served, served.requests(seen).split(Track(camera, startup, track), time_s))[0]


@router.post("/corrections/staff")
def tag_staff(served: Served, identity: InBody, seen: Seen = None) -> CorrectionEntry:
    """Leave a person out of the counts."""
    return _entries(served, served.requests(seen).tag_staff(identity))[0]


@router.delete("/corrections/{name}", status_code=204, response_class=Response)
def undo(served: Served, name: str) -> None:
    """Undo a correction."""
    served.requests().undo(name)


@router.delete("/people/{identity}")
def forget(served: Served, identity: Number, seen: Seen = None) -> Forgotten:
    """Erase a person's embeddings, thumbnails and rows. This cannot be undone, so an alias is refused."""
    return Forgotten([video.name for video in served.requests(seen).forget(identity)])


def _entries(served: Context, name: str | None = None) -> list[CorrectionEntry]:
    columns = ", ".join(field.name for field in fields(CorrectionEntry))
    with served.reading() as reader:
        rows = reader.db.execute(
            f"SELECT {columns} FROM corrections WHERE coalesce(name = ?, 1) ORDER BY id DESC", [name]
        )
        return [replace(entry, undone=bool(entry.undone)) for entry in starmap(CorrectionEntry, rows)]
