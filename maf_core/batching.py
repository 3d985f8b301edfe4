"""Batches across threads, for a GPU that several cameras share."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Runs one batch at a time, made of whatever arrived during the last one. Nobody waits for a batch to fill."""

    def __init__(self, process: Callable[[list[Item]], list[Result]], largest: int) -> None:
        self._process, self._largest = process, largest
        self._waiting: list[tuple[Hashable, Item, Future[Result]]] = []
        self._queue_lock, self._work_lock = threading.Lock(), threading.Lock()

    def __call__(self, item: Item, kind: Hashable) -> Result:
        """Only items of one kind, such as one shape, share a batch."""
        answer: Future[Result] = Future()
        with self._queue_lock:
            self._waiting.append((kind, item, answer))
        while not answer.done():
            with self._work_lock:
                if not answer.done():
                    self._work(kind)
        return answer.result()

    def _work(self, kind: Hashable) -> None:
        with self._queue_lock:
            batch = [entry for entry in self._waiting if entry[0] == kind][: self._largest]
            answers = [answer for _, _, answer in batch]
            self._waiting = [entry for entry in self._waiting if entry[2] not in answers]
        try:
            results = self._process([item for _, item, _ in batch])
        except BaseException as error:
            for answer in answers:
                answer.set_exception(error)
        else:
            for answer, result in zip(answers, results, strict=True):
                answer.set_result(result)
