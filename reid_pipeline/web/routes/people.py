"""People, and searching for them."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from reid_pipeline.analytics import people
from reid_pipeline.analytics.photo import embed_photo, parse_box
from reid_pipeline.analytics.search import Match, Search
from reid_pipeline.types import Track
from reid_pipeline.web import previews
from reid_pipeline.web.context import Limit, Number, OnlyCamera, Served, Time, When

router = APIRouter(tags=["People"])

PICTURE = {"content": {"image/*": {"schema": {"type": "string", "format": "binary"}}}}


@router.get("/people")
def list_people(
    served: Served,
    period: When,
    camera: OnlyCamera = None,
    before: Annotated[Number | None, Query(description="The last page's `next_before`.")] = None,
    limit: Limit = 48,
) -> people.PeoplePage:
    """A page of people, newest first."""
    with served.reading() as reader:
        return people.list_people(reader, limit, people.NEWEST if before is None else before, camera, period)


@router.get("/people/{identity}")
def get_journey(served: Served, identity: Number) -> people.Journey:
    """A person's visits, the evidence for each link, and their paths on the floor. An alias leads to its person."""
    with served.reading() as reader:
        return people.journey(reader, identity)


@router.get("/clips/{clip}/thumbnail", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def get_thumbnail(served: Served, clip: Number) -> Response:
    """The picture of a `clip` that another answer named."""
    with served.reading() as reader:
        return Response(reader.thumbnail(clip), media_type="image/jpeg")


@router.post("/search/photo", openapi_extra={"requestBody": PICTURE})
async def search_by_photo(
    request: Request,
    served: Served,
    period: When,
    camera: OnlyCamera = None,
    box: Annotated[str | None, Query(description="The person in it, as left,top,right,bottom.")] = None,
    limit: Limit = 12,
) -> list[Match]:
    """The people who look most like the picture in the request's body. It is not stored."""

    def search(photo: bytes) -> list[Match]:
        with served.reading() as reader:
            fingerprint = reader.fingerprint()
        embedding = embed_photo(photo, "the photo", parse_box(box), served.config.model, fingerprint)
        with served.reading() as reader:
            return Search(reader, limit, camera, period).by_embedding(embedding)

    return await run_in_threadpool(search, await request.body())


@router.post("/page/preview", include_in_schema=False)  # a part of the page, and not of the API
async def get_preview(request: Request) -> previews.Preview:
    return await run_in_threadpool(previews.preview, await request.body())


@router.get("/search/person")
def search_by_person(
    served: Served, period: When, identity: Number, camera: OnlyCamera = None, limit: Limit = 12
) -> list[Match]:
    """The other people who look most like one."""
    with served.reading() as reader:
        return Search(reader, limit, camera, period).by_person(identity)


@router.get("/search/sighting")
def search_by_sighting(
    served: Served,
    period: When,
    seen_by: Annotated[str, Query(description="The sighting's camera.")],
    startup: Number,
    track: Number,
    time_s: Annotated[Time, Query(description="Any moment of the sighting.")],
    camera: OnlyCamera = None,
    limit: Limit = 12,
) -> list[Match]:
    """The people who look most like one sighting."""
    with served.reading() as reader:
        return Search(reader, limit, camera, period).by_sighting(Track(seen_by, startup, track), time_s)
