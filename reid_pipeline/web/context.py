"""What the routes share: the results that are served, and the kinds of parameter."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import Field

from maf_core import InputError
from reid_pipeline.analytics.footage import LiveViews
from reid_pipeline.analytics.overview import HOOK
from reid_pipeline.analytics.reader import ALWAYS, Period, Reader, reading
from reid_pipeline.analytics.seek import Seeker
from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.health import LiveCameras
from reid_pipeline.maintenance.requests import Requests
from reid_pipeline.results.settings import results_config

Number = Annotated[int, Field(ge=0, lt=2**63)]  # as SQLite holds them
Time = Annotated[float, Field(ge=0, le=1e11)]
HOOKED = """
SELECT json_extract(camera.value, '$.id') FROM meta, json_each(meta.value, '$.cameras') AS camera
WHERE meta.key = 'settings' AND json_extract(camera.value, '$.source') = ?
"""


@dataclass(frozen=True)
class Context:
    folder: Path
    config: Config
    live: LiveCameras | None = None
    config_file: Path | None = None  # by default the one that the results name
    seeker: Seeker = field(default_factory=Seeker)
    live_views: LiveViews = field(default_factory=LiveViews)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # of whoever gets the next picture
    ending: threading.Event = field(default_factory=threading.Event)  # tells a stream that the server stops

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        """A route leaves the block before it answers, so a slow viewer holds no snapshot."""
        with reading(self.folder, self.config) as reader:
            # The identity hook adds a camera when its first frame comes.
            known = {camera.id for camera in self.config.cameras}
            met = [
                CameraConfig(id=name, source=HOOK) for (name,) in reader.db.execute(HOOKED, [HOOK]) if name not in known
            ]
            yield replace(reader, config=self.config.model_copy(update={"cameras": (*self.config.cameras, *met)}))

    def requests(self, seen: str | None = None) -> Requests:
        """They go by the run's own config, since one that was edited for looking may keep less, or link otherwise."""
        return Requests(
            self.folder, results_config(self.folder, [f"store={self.config.store}"] if self.config.store else []), seen
        )


async def _context(request: Request) -> Context:
    return request.app.state.context


async def _period(
    from_s: Annotated[Time | None, Query(description="UTC seconds.")] = None,
    to_s: Annotated[Time | None, Query(description="UTC seconds.")] = None,
) -> Period:
    period = Period(ALWAYS.start_s if from_s is None else from_s, ALWAYS.end_s if to_s is None else to_s)
    if period.start_s > period.end_s:
        raise InputError("the period ends before it begins; swap its ends")
    return period


Served = Annotated[Context, Depends(_context)]
When = Annotated[Period, Depends(_period)]
OnlyCamera = Annotated[str | None, Query(min_length=1, description="Only what this camera saw.")]
Limit = Annotated[int, Query(ge=1, le=200, description="How many people at most.")]
