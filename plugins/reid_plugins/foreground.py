"""A site that links in its callers' threads, so that the same calls give the same ids."""

import threading
from collections.abc import Callable

from reid_pipeline.linking.site import Site
from reid_pipeline.types import Event, Observation

IDLE_S = 0.2


class Foreground:
    """Has the methods of `Background`, for a store that is no network away.

    With a `chore`, a thread does it between calls, and answers the requests of the page and of `forget`.
    """

    def __init__(self, site: Site, chore: Callable[[], bool] | None = None) -> None:
        self._site, self._lock, self._closing = site, threading.Lock(), threading.Event()
        self._crash: Exception | None = None
        site.follow()
        self._thread = chore and threading.Thread(target=self._work, args=[chore], name="site", daemon=True)
        if self._thread:
            self._thread.start()

    def begin(self, camera: str) -> int:
        with self._lock:
            return self._site.store.begin(camera)

    def add(self, observation: Observation) -> list[Event]:
        with self._lock:
            return self._site.add(observation)

    def take_events(self) -> list[Event]:
        """Raises whatever ended the thread."""
        if self._crash:
            raise self._crash
        return self._site.take_events()

    def drain(self) -> list[Event]:
        self.close()
        self._site.drain(threading.Event())
        return self.take_events()

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join()

    def _work(self, chore: Callable[[], bool]) -> None:
        try:
            while not self._closing.wait(IDLE_S):
                with self._lock:
                    self._site.step()
                    chore()
        except Exception as error:
            self._crash = error
