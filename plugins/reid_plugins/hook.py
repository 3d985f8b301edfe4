"""One id per person across cameras, after any tracker."""

import re
import sqlite3
import threading
from collections.abc import Iterable
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path
from typing import Any, Self

import numpy as np
import supervision as sv

from maf_core import InputError
from reid_pipeline.addresses import is_url, redact
from reid_pipeline.config import CameraConfig, Config, load_config
from reid_pipeline.embedding import Embedder, find_embedder
from reid_pipeline.linking.background import Background
from reid_pipeline.linking.outbox import TEMPORARY, Outbox
from reid_pipeline.linking.site import Site
from reid_pipeline.results import folder
from reid_pipeline.store import open_store
from reid_pipeline.store.protocol import Store
from reid_pipeline.types import Event, Observation
from reid_plugins.camera import HookCamera
from reid_plugins.foreground import Foreground
from reid_plugins.inputs import seconds, unpack, with_data
from reid_plugins.results import HookResults
from reid_plugins.roster import Roster

CLOSED = "this IdentityHook is closed; make a new one"


class IdentityHook:
    """Gives tracked boxes their global ids. Any number of cameras and threads can share one.

    Args:
        store: a Redis URL, which several processes can share, or a file that keeps the gallery between runs.
            The default is the config's, and otherwise a gallery that ends with the hook.
        config: a cameras.yaml, for all that does not concern sources, detectors or trackers.
        embedder: anything with a `fingerprint` and `embed_tracklets`. By default it is the config's model, or MAF.
        output: a results folder, for the page, search, counts and forget. It then holds the gallery, unless Redis does.
        overwrite: replace the folder's earlier results, in place of adding to them.
    """

    def __init__(
        self,
        store: str | Path | None = None,
        *,
        config: str | Path | None = None,
        embedder: Embedder | None = None,
        output: str | Path | None = None,
        overwrite: bool = False,
    ) -> None:
        settings = load_config(config) if config else Config.model_construct(cameras=())
        place = str(store or settings.store or TEMPORARY)
        _check_store(place, has_output=output is not None)
        if settings.sinks and output is None:
            raise InputError(f"{config}: its sinks are served from a results folder; give output, or remove them")
        self._config = settings.model_copy(update={"store": place if is_url(place) else None})
        self._roster, self._lock, self._site_lock = Roster(), threading.Lock(), threading.Lock()
        self._cameras: dict[str, HookCamera] = {}
        self._results: HookResults | None = None
        self._is_closed = False
        with ExitStack() as resources:
            # The store comes first, since the model may take a while to compile.
            model = find_embedder(settings.model, embedder)
            opened = resources.enter_context(closing(_open(place, model.fingerprint, settings.store_prefix)))
            self._embedder = model.load()
            if output is None:
                site = Site(lambda: opened, self._config, Outbox(), self._roster, is_live=True)
                resources.callback(site.close)
            else:
                self._results = HookResults(self._config, Path(output), model.fingerprint, overwrite, resources)
                site = self._results.site
            chore = self._results.chore if self._results else None
            self._link = Background(site, chore or bool) if is_url(place) else Foreground(site, chore)
            resources.callback(self._link.close)
            self._resources = resources.pop_all()

    def update(self, camera: str, frame: Any, tracked: Any = None, time_s: float | None = None) -> sv.Detections:
        """A BGR frame and its tracked `sv.Detections`, or an ultralytics result alone -> the same rows with more data.

        `data["global_id"]` is -1 until it is known. `data["id_confidence"]` is the probability that it is right, or 0.
        `data["track"]` is the number that events give the row's track, or 0. `time_s` is when the frame was taken, on
        a clock that all cameras share; the default is now.
        """
        (bgr, detections, people), now_s = unpack(frame, tracked), seconds(time_s)
        own = self._camera(camera, bgr, None if time_s is None else now_s)
        with own.lock:
            if self._is_closed:
                raise InputError(CLOSED)
            self._post(own.see(bgr, people, now_s))
            numbers = own.track_numbers(people)
            identities, confidences = self._roster.identities(camera, numbers)
            tagged = with_data(detections, global_id=identities, track=numbers)
            tagged.data["id_confidence"] = np.array(confidences, np.float32)
            return tagged

    def take_events(self) -> list[Event]:
        """What was decided about this hook's tracks since the last call, and every merge. It works after `close`."""
        if not self._is_closed:
            self._post([])
        return self._roster.take_events()

    def close(self) -> None:
        """End every track, link what is left, and let go of the store and the results."""
        with self._lock:
            was_closed, self._is_closed = self._is_closed, True
            cameras = list(self._cameras.values())
        if was_closed:
            return
        with self._resources:
            for own in cameras:
                with own.lock:
                    self._post(own.finish())
            with self._site_lock:
                self._roster.hear(self._link.drain())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _camera(self, camera: str, bgr: np.ndarray, time_s: float | None) -> HookCamera:
        if not isinstance(camera, str) or not camera:
            raise InputError('camera: the first argument should be its id as text, such as "lobby"')
        with self._lock:
            if self._is_closed:
                raise InputError(CLOSED)
            if camera not in self._cameras:
                known = {known.id: known for known in self._config.cameras}
                if known and camera not in known:
                    raise InputError(f'camera: the config has no "{redact(camera)}"; use one of {", ".join(known)}')
                own = known.get(camera) or CameraConfig.model_construct(id=camera, source="")
                size = own.size or (bgr.shape[1], bgr.shape[0])
                if self._results:
                    size = self._results.meet(own, size, time_s)
                keep_crops = self._results is not None and self._config.results.crops
                embed, pace = self._embedder.embed_tracklets, self._config.pace_of(own)
                self._cameras[camera] = HookCamera(own, size, embed, pace, keep_crops, self._link.begin)
            return self._cameras[camera]

    def _post(self, observations: Iterable[Observation]) -> None:
        """With a results folder, that is the site's replica, and the roster hears the events second-hand."""
        with folder.explained(self._results.output) if self._results else nullcontext():
            for observation in observations:
                with self._site_lock:
                    if self._results:
                        self._roster.keep([observation])
                    self._roster.hear(self._link.add(observation))
            with self._site_lock:
                self._roster.hear(self._link.take_events())


def _check_store(place: str, has_output: bool) -> None:
    if is_url(place) and not place.startswith(("redis://", "rediss://", "unix://")):
        raise InputError(f"store: {redact(place)} is no Redis URL; give one like redis://localhost:6379/0, or a file")
    # Or a URL with a slip in it would become a file, named after its password.
    if not is_url(place) and re.search(r"^(rediss?|unix):|:\d+(/\d*)?$", place):
        raise InputError("store: this reads like an address; write it as redis://localhost:6379/0")
    if has_output and place and not is_url(place):
        raise InputError("store: with output, the gallery is kept in the results; leave store out, or give a Redis URL")


def _open(place: str, fingerprint: str, prefix: str) -> Store:
    try:
        return open_store(place if is_url(place) else None, place, fingerprint, prefix)
    except sqlite3.Error as error:
        raise InputError(f"store: {place}: {error}; give a new file in a folder that exists, or a gallery") from None
