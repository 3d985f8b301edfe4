"""One id per person across cameras, after any tracker."""

import re
import sqlite3
import threading
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np
import supervision as sv

from maf_core import Embedder, InputError
from maf_core.weights import find_weights
from reid_pipeline.addresses import is_url, redact
from reid_pipeline.config import PACES, Config, ModelConfig, SiteConfig, load_config
from reid_pipeline.linking.background import Background
from reid_pipeline.linking.outbox import TEMPORARY, Outbox
from reid_pipeline.linking.site import Site
from reid_pipeline.store import open_store
from reid_pipeline.store.protocol import PREFIX, Store
from reid_pipeline.types import Event, Observation
from reid_plugins.camera import HookCamera
from reid_plugins.inputs import seconds, unpack, with_data
from reid_plugins.roster import Roster


class IdentityHook:
    """Gives tracked boxes their global ids. Any number of cameras and threads can share one.

    Args:
        store: a Redis URL, which several processes can share, or a file that keeps the gallery between runs.
            The default is the config's, and otherwise a gallery that ends with the hook.
        config: a cameras.yaml, for its homographies, overlaps, transits, speed, model and store_prefix.
        embedder: by default the config's model or the bundled one, optimised for this machine.
    """

    def __init__(
        self, store: str | Path | None = None, *, config: str | Path | None = None, embedder: Embedder | None = None
    ) -> None:
        settings: Config | None = load_config(config) if config else None
        model, place = (settings.model, store or settings.store) if settings else (ModelConfig(), store)
        self._config, self._pace = settings or SiteConfig(), settings.pace if settings else PACES["balanced"]
        self._roster, self._lock, self._site_lock = Roster(), threading.Lock(), threading.Lock()
        self._cameras: dict[str, HookCamera] = {}
        self._is_closed = False
        with ExitStack() as on_failure:
            # The store comes first, since the model may take a while to compile.
            fingerprint = (embedder or find_weights(model.weights)).fingerprint
            opened = _open(str(place or TEMPORARY), fingerprint, settings.store_prefix if settings else PREFIX)
            on_failure.callback(opened.close)
            self._embedder = embedder or Embedder(model.weights, device=model.device, optimise=True)
            self._site = Site(lambda: opened, self._config, Outbox(), self._roster, is_live=True)
            self._site.follow()
            # A store that is no network away links in the caller's thread, so the same calls give the same ids.
            self._background = Background(self._site) if is_url(str(place)) else None
            on_failure.pop_all()

    def update(self, camera: str, frame: Any, tracked: Any = None, time_s: float | None = None) -> sv.Detections:
        """A BGR frame and its tracked `sv.Detections`, or an ultralytics result alone -> the same rows with more data.

        `data["global_id"]` is -1 until it is known. `data["id_confidence"]` is the probability that it is right, or 0.
        `data["track"]` is the number that events give the row's track, or 0. `time_s` is when the frame was taken, on
        a clock that all cameras share; the default is now.
        """
        (bgr, detections, people), own = unpack(frame, tracked), self._camera(camera)
        with own.lock:
            if self._is_closed:
                raise InputError("this IdentityHook is closed; make a new one")
            self._post(own.see(bgr, people, seconds(time_s)))
            numbers = own.track_numbers(people)
            identities, confidences = self._roster.identities(camera, numbers)
            tagged = with_data(detections, global_id=identities, track=numbers)
            tagged.data["id_confidence"] = np.array(confidences, np.float32)
            return tagged

    def take_events(self) -> list[Event]:
        """What was decided about this hook's tracks since the last call, and every merge. It works after `close`."""
        return self._roster.take_events()

    def close(self) -> None:
        """End every track, link what is left, and let go of the store."""
        with self._lock:
            was_closed, self._is_closed = self._is_closed, True
            cameras = list(self._cameras.values())
        if was_closed:
            return
        try:
            for own in cameras:
                with own.lock:
                    self._post(own.finish())
            if self._background:
                self._background.drain()
        finally:
            if self._background:
                self._background.close()
            self._site.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _camera(self, camera: str) -> HookCamera:
        if not isinstance(camera, str) or not camera:
            raise InputError('camera: the first argument should be its id as text, such as "lobby"')
        with self._lock:
            if camera not in self._cameras:
                if (known := [known.id for known in self._config.cameras]) and camera not in known:
                    raise InputError(f'camera: the config has no "{redact(camera)}"; use one of {", ".join(known)}')
                self._cameras[camera] = HookCamera(camera, self._embedder.embed_tracklets, self._pace, self._begin)
            return self._cameras[camera]

    def _post(self, observations: Iterable[Observation]) -> None:
        for observation in observations:
            with self._site_lock:
                (self._background or self._site).add(observation)

    def _begin(self, camera: str) -> int:
        with self._site_lock:
            return (self._background or self._site.store).begin(camera)


def _open(place: str, fingerprint: str, prefix: str) -> Store:
    if is_url(place) and not place.startswith(("redis://", "rediss://", "unix://")):
        raise InputError(f"store: {redact(place)} is no Redis URL; give one like redis://localhost:6379/0, or a file")
    # Or a URL with a slip in it would become a file, named after its password.
    if not is_url(place) and re.search(r"^(rediss?|unix):|:\d+(/\d*)?$", place):
        raise InputError("store: this reads like an address; write it as redis://localhost:6379/0")
    try:
        return open_store(place if is_url(place) else None, place, fingerprint, prefix)
    except sqlite3.Error as error:
        raise InputError(f"store: {place}: {error}; give a new file in a folder that exists, or a gallery") from None
