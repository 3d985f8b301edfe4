"""Running each camera in a thread of its own."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from queue import Empty, Full, Queue
from typing import Generic, TypeVar

T = TypeVar("T")
POLL_S = 0.1
LEAD = 16  # items; enough for a busy camera and a quiet one to even out


class Ahead(Generic[T]):
    """Works through `items` in a thread, a little ahead of the reader, until they end or `stop` is set."""

    def __init__(self, items: Iterable[T], stop: threading.Event) -> None:
        self._queue: Queue[T] = Queue(LEAD)
        self._stop = stop
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._work, args=(items,), daemon=True)
        self._thread.start()

    def __iter__(self) -> Iterator[T]:
        """Raises what the thread raised."""
        while not self._stop.is_set() and (self._thread.is_alive() or not self._queue.empty()):
            with suppress(Empty):
                yield self._queue.get(timeout=POLL_S)
        if self._error:
            raise self._error

    def join(self) -> None:
        self._thread.join()

    def _work(self, items: Iterable[T]) -> None:
        try:
            for item in items:
                while not self._stop.is_set():
                    with suppress(Full):
                        self._queue.put(item, timeout=POLL_S)
                        break
                else:
                    return
        except BaseException as error:
            self._error = error
