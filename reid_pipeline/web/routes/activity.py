"""The activity log as server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent

from reid_pipeline.results.activity import Message, last_position, read_after
from reid_pipeline.web.context import Number, Served

POLL_S = 0.1

router = APIRouter(tags=["Activity"])


def _start(
    served: Served,
    after: Annotated[Number | None, Query(description="An event's id, or 0 for all. By default only new ones.")] = None,
    last_event_id: Annotated[Number | None, Header(description="It outranks `after`.")] = None,
) -> int:
    """A position beyond the log is from results that have since been overwritten."""
    with served.reading() as reader:
        last = last_position(reader.db)
    start = next(position for position in (last_event_id, after, last) if position is not None)
    return start if start <= last else 0


@router.get("/activity", response_class=EventSourceResponse)
async def get_activity(served: Served, position: Annotated[int, Depends(_start)]) -> AsyncIterator[ServerSentEvent]:
    """Each message as it becomes known, until the server ends. An event's id is its position in the log."""

    def read(position: int) -> list[tuple[int, Message]]:
        with served.reading() as reader:
            return read_after(reader.db, position)

    while not served.ending.is_set():
        messages = await asyncio.to_thread(read, position)
        for position, message in messages:
            yield ServerSentEvent(data=json.loads(message.to_json()), id=str(position))
        await asyncio.sleep(0 if messages else POLL_S)
