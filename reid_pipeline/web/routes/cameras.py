"""The site, its cameras and its floor."""

import asyncio
import time
from dataclasses import dataclass
from io import BytesIO
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from reid_pipeline.analytics import floor, footage, overview
from reid_pipeline.analytics.timeline import Timeline, timeline
from reid_pipeline.config.values import Point, Polygon
from reid_pipeline.errors import NotFoundError
from reid_pipeline.results.annotate import PALETTE
from reid_pipeline.web.context import Served, Time

router = APIRouter(tags=["Cameras"])

MOST_LIVE_VIEWS_PER_S = 40


@dataclass(frozen=True)
class Camera:
    id: str
    calibrated: bool
    zones: dict[str, Polygon]
    lines: dict[str, tuple[Point, Point]]
    ignore: tuple[Polygon, ...]


@dataclass(frozen=True)
class SiteSummary:
    name: str
    timezone: str
    live: bool
    start_s: float | None
    end_s: float | None
    now_s: float  # by the server's clock
    cameras: list[Camera]
    colours: list[str]  # an id's is at its remainder, as in annotated video


@dataclass(frozen=True)
class Floor:
    area_m: tuple[float, float, float, float] | None  # left, top, right, bottom
    has_plan: bool  # whose picture covers that area


@router.get("/site")
def get_site(served: Served) -> SiteSummary:
    """The cameras, and the time that the results cover."""
    with served.reading() as reader:
        extent, is_live, cameras = reader.extent(), overview.is_watched(reader), reader.config.cameras
    return SiteSummary(
        name=served.folder.resolve().name,
        timezone=served.config.timezone.key,
        live=is_live,
        start_s=extent.start_s if extent else None,
        end_s=extent.end_s if extent else None,
        now_s=time.time(),
        cameras=[Camera(c.id, c.homography is not None, c.zones, c.lines, c.ignore) for c in cameras],
        colours=[colour.as_hex() for colour in PALETTE.colors],
    )


@router.get("/cameras")
def get_health(served: Served) -> list[overview.Health]:
    """Each camera's health."""
    with served.reading() as reader:
        return overview.health(reader, served.live.health() if served.live else ())


async def _wait_for_turn(served: Served) -> None:
    """Viewers share a live run's interpreter. When they ask for more, each gets less, and the run goes on as it was."""
    if served.live:
        async with served.turn:
            await asyncio.sleep(1 / MOST_LIVE_VIEWS_PER_S)


@router.get("/cameras/{camera}/view", dependencies=[Depends(_wait_for_turn)])
def get_view(
    served: Served, camera: str, time_s: Annotated[Time | None, Query(description="By default, the newest.")] = None
) -> footage.View:
    """A camera's picture at one moment, with the boxes and ids in it."""
    with served.reading() as reader:
        if time_s is None and served.live and (snapshot := served.live.snapshot(camera)):
            return served.live_views.view(reader, camera, snapshot)
        if time_s is None and overview.is_silent(reader, camera, served.live.health() if served.live else ()):
            return footage.unseen_view(reader, camera, time.time(), "No signal")
        return footage.recorded_view(reader, camera, time_s, served.seeker)


@router.get("/timeline")
def get_timeline(served: Served) -> Timeline:
    """When any camera has footage, and when anybody is in view. Gaps under a thousandth of the whole are closed."""
    with served.reading() as reader:
        return timeline(reader)


@router.get("/floor")
def get_floor(served: Served) -> Floor:
    """The area of the floor plan, or without one the area in which people walked."""
    if plan := served.config.floor_plan:
        return Floor(floor.plan_area(plan), True)
    with served.reading() as reader:
        return Floor(floor.walked_area(reader), False)


@router.get("/floor/plan", response_class=Response, responses={200: {"content": {"image/png": {}}}})
def get_plan(served: Served) -> Response:
    """The floor plan's picture."""
    if served.config.floor_plan is None:
        raise NotFoundError("the config has no floor_plan")
    floor.plan_picture(served.config.floor_plan).save(png := BytesIO(), "PNG", compress_level=1)
    return Response(png.getvalue(), media_type="image/png")
