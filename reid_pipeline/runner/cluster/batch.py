"""Recordings on a cluster: each piece is a task, and its observations come back to be linked here."""

import json
import math
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import ray

from maf_core import InputError
from reid_pipeline.config import CameraConfig
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.runner.cluster.connection import POLL_S, fetch
from reid_pipeline.runner.cluster.pieces import Piece, Reading, cut, read_piece
from reid_pipeline.runner.cluster.stitching import Stitcher, join_pieces
from reid_pipeline.runner.cluster.workers import Setup, cpus
from reid_pipeline.runner.models import Models
from reid_pipeline.runner.recorded.jobs import Job, Span
from reid_pipeline.runner.recorded.reading import Finished
from reid_pipeline.runner.recorded.zoom import choose_zoom
from reid_pipeline.types import Observation
from reid_pipeline.video.segments import Segment, size_of

AHEAD_EACH = 3  # pieces for each CPU, in work or done and not yet linked
RETRIES = 5
WORKERS_PER_GPU = 4

Key = tuple[int, float, bool]

_loaded: list[Models] = []  # Ray keeps a worker's process for one driver's tasks


class ClusterReader:
    """Pieces are handed out in the order in which the linker will need them. Any thread may `read` a camera."""

    def __init__(
        self,
        setup: Setup,
        jobs: Mapping[str, Sequence[Job]],
        zooms: Mapping[str, float],
        database: ResultsDatabase,
        piece_s: int,
    ) -> None:
        cameras = {camera.id: camera for camera in setup.config.cameras}
        self._setup, self._cameras, self._jobs, self._zooms = ray.put(setup), cameras, jobs, zooms
        self._task = _read.options(num_gpus=_gpus_each(setup))
        every = [job for own in jobs.values() for job in own]
        self._pieces = {j.source.id: cut(j, 0 if cameras[j.source.camera].rate_fps else piece_s) for j in every}
        self._stitchers = {job.source.id: _stitcher(job, database) for job in every}
        pieces = (piece for own in self._pieces.values() for piece in own)
        self._waiting = deque(sorted(pieces, key=lambda piece: max(piece.from_s, piece.job.source.start_s)))
        self._answers: dict[Key, Any] = {}
        self._taken: set[Key] = set()
        self._lock = threading.RLock()

    def read(self, camera: str, stop: threading.Event) -> Iterator[Observation | Finished]:
        for job in self._jobs[camera]:
            pieces, stitcher = self._pieces[job.source.id], self._stitchers.pop(job.source.id)
            yield from join_pieces(pieces, partial(self._wait_for, stop=stop), stitcher)
            self._give_up(pieces)

    def _wait_for(self, piece: Piece, stop: threading.Event) -> Reading | None:
        """None once `stop` is set."""
        with self._lock:
            if piece.to_s == math.inf:  # it may stand for the rest of a file that cannot be read in pieces
                self._give_up([other for other in self._pieces[piece.job.source.id] if _key(other) != _key(piece)])
            self._taken.add(_key(piece))
            answer = self._answers.pop(_key(piece), None) or self._submit(piece)
            while self._waiting and len(self._answers) < AHEAD_EACH * cpus():
                if _key(later := self._waiting.popleft()) not in self._taken:
                    self._answers[_key(later)] = self._submit(later)
        while not ray.wait([answer], timeout=POLL_S)[0]:
            if stop.is_set():
                return None
        try:
            return fetch(answer)
        except (ray.exceptions.WorkerCrashedError, ray.exceptions.NodeDiedError, ray.exceptions.OutOfMemoryError):
            raise InputError(
                f"{piece.job.source.path}: {RETRIES + 1} workers died reading it; "
                "check the nodes' memory, and the same command goes on from here"
            ) from None

    def _give_up(self, pieces: Sequence[Piece]) -> None:
        """Those that turned out not to be needed."""
        with self._lock:
            for key in map(_key, pieces):
                self._taken.add(key)
                self._answers.pop(key, None)

    def _submit(self, piece: Piece) -> Any:
        camera = self._cameras[piece.job.source.camera]
        return self._task.remote(self._setup, camera, self._zooms.get(camera.id, 1), piece)


def choose_zooms(setup: Setup, cameras: Sequence[tuple[CameraConfig, list[Segment]]], period: Span) -> dict[str, float]:
    """Returns each camera's zoom. One task chooses it, so that all pieces of a camera have the same."""
    task, shared = _choose_zoom.options(num_gpus=_gpus_each(setup)), ray.put(setup)
    answers = {camera.id: task.remote(shared, camera, segments, period) for camera, segments in cameras}
    return {camera: fetch(answer) for camera, answer in answers.items()}


def _gpus_each(setup: Setup) -> float:
    share = setup.gpus() and min(max(setup.gpus() / cpus(), 1 / WORKERS_PER_GPU), 1)
    return math.floor(100 * share) / 100


def _key(piece: Piece) -> Key:
    return piece.job.source.id, piece.from_s, piece.seeks


def _stitcher(job: Job, database: ResultsDatabase) -> Stitcher:
    if job.done is None:
        return Stitcher()
    rows = database.connection.execute("SELECT ended FROM observations WHERE source = ?", (job.source.id,))
    ended = [track for (tracks,) in rows for track in json.loads(tracks)]
    return Stitcher(job.done.sequence, database.observations.boxes(job.source.id), ended)


@ray.remote(num_cpus=1, max_retries=RETRIES, max_calls=0)  # or a worker with a GPU would end after each task
def _read(setup: Setup, camera: CameraConfig, zoom: float, piece: Piece) -> Reading:
    path = piece.job.segment.path
    if not path.exists() or size_of(path) < piece.job.segment.size:
        raise InputError(f"{path}: is missing or shorter there; mount the footage at the same path on every node")
    models = _models(setup)
    return read_piece(piece, models.stages(setup.config, camera), models.detector_of(camera, zoom))


@ray.remote(num_cpus=1, max_retries=RETRIES, max_calls=0)
def _choose_zoom(setup: Setup, camera: CameraConfig, segments: list[Segment], period: Span) -> float:
    return choose_zoom(_models(setup).detector_of(camera), camera, segments, period)


def _models(setup: Setup) -> Models:
    if not _loaded:
        _loaded.append(setup.load())
    return _loaded[0]
