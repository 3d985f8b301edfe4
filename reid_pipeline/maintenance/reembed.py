"""Moving results folders and their gallery to other weights. No id changes.

The new vectors are first stored beside the old. Then the store switches in one step, and then each folder does.
After a kill anywhere, the same command goes on.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.identity.purge import Purge
from reid_pipeline.linking.follower import join
from reid_pipeline.linking.replica import ResultsReplica
from reid_pipeline.linking.site import LEASE_WAIT_S, STANDBY_POLL_S
from reid_pipeline.maintenance.new_vectors import NewVectors, count_uncropped_sightings, embed_crops
from reid_pipeline.maintenance.sites import open_site, reopen_store
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.resuming import model_settings
from reid_pipeline.results.settings import MODEL, STORE, results_config
from reid_pipeline.store.protocol import LeaseLost, OtherModel, Reembedding, Store
from reid_pipeline.tracking.observer import Embed

CLIPS_AT_ONCE = 64
IN_USE = "store: another process is using this gallery; stop all of the site's runs, and give this command again"


@dataclass(frozen=True)
class _Results:
    path: Path
    config: Config
    database: ResultsDatabase


class Move:
    """Opening one checks everything, and counts what there is to do. `run` then does it."""

    def __init__(self, paths: Sequence[Path], overrides: Sequence[str], fingerprint: str, resources: ExitStack) -> None:
        self._fingerprint, self._all = fingerprint, _open_folders(paths, overrides, resources)
        self._store, stored = self._open_store()
        resources.callback(lambda: self._store.close())
        self._moves_store = stored != fingerprint
        self._moving = [
            results for results in self._all if self._moves_store or results.database.fingerprint != fingerprint
        ]
        for results in self._all:
            if not (replica := ResultsReplica(results.config, results.path, results.database)).is_live:
                join(self._store, self._store.head(), replica.cursor, survives_loss=False)  # which refuses another's
            elif results.database.fingerprint != stored:  # the store has moved on, so what waits for it cannot be sent
                with open_site(results.config, results.path, results.database) as site:
                    site.keep()
                    site.outbox.purge(Purge(embeddings_s=math.inf))
        if self._moves_store:
            self._acquire()
            self._store.close()  # or the folders' own sites could not link
            self._catch_up(stored)
            self._store = _store_of(self._all[0], stored)
            self._acquire()
        self._read_at = self._store.head().appended
        counts = [results.database.crops.count_embedded() for results in self._moving]
        self.clips, self.uncropped_clips = sum(count[0] for count in counts), sum(count[1] for count in counts)
        self._tables = [results.database.crops for results in self._moving]
        self.uncropped_sightings = count_uncropped_sightings(self._store, self._tables) if self._moves_store else 0

    @property
    def is_needed(self) -> bool:
        return bool(self._moving)

    def run(self, embed: Embed, advance: Callable[[int], None] = lambda clips: None) -> None:
        """What has no crops loses its embedding. `advance` is told how many more clips are done."""
        for crops in self._tables:
            advance(crops.begin_staging(self._fingerprint))
            while clips := crops.unstaged(CLIPS_AT_ONCE):
                crops.stage(clips, embed_crops(embed, list(clips.values())))
                advance(len(clips))
        if self._moves_store:
            self._switch_store(embed)
        for results in self._moving:
            results.database.crops.finish_staging(self._fingerprint)
            model = model_settings(results.config.model, self._fingerprint)
            results.database.set_meta(settings=results.database.meta()["settings"] | {"model": model})
        self._catch_up(self._fingerprint)  # with a `forget` that came meanwhile

    def _open_store(self) -> tuple[Store, str]:
        """With the fingerprint that it has: the new one already, or that of one of the folders."""
        first = self._all[0]
        *likelier, last = dict.fromkeys([self._fingerprint, *(results.database.fingerprint for results in self._all)])
        for fingerprint in likelier:
            try:
                return _store_of(first, fingerprint), fingerprint
            except OtherModel:
                continue
        return _store_of(first, last), last

    def _acquire(self) -> int:
        deadline = time.monotonic() + LEASE_WAIT_S
        while (token := self._store.acquire()) is None:
            if time.monotonic() > deadline:
                raise InputError(IN_USE)
            time.sleep(STANDBY_POLL_S)
        return token

    def _catch_up(self, fingerprint: str) -> None:
        """Link what is waiting and answer requests, in the folders whose vectors compare with the store's."""
        for results in self._all:
            if results.database.fingerprint == fingerprint:
                with open_site(results.config, results.path, results.database) as site:
                    site.drain(threading.Event(), LEASE_WAIT_S)

    def _switch_store(self, embed: Embed) -> None:
        vectors = NewVectors(self._store, self._tables, embed)
        token = self._acquire()
        change = Reembedding(token, self._fingerprint, vectors.records(), vectors.observations(), self._read_at)
        try:
            self._store.reembed(change)
        except LeaseLost:
            raise InputError(IN_USE) from None
        self._store.close()
        self._store = _store_of(self._all[0], self._fingerprint)


def _open_folders(paths: Sequence[Path], overrides: Sequence[str], resources: ExitStack) -> list[_Results]:
    def opened() -> Iterator[_Results]:
        for path in {path.resolve(): path for path in paths}.values():
            config = results_config(path, overrides, (*MODEL, *STORE))
            try:
                resources.enter_context(folder.locked(path))
            except folder.FolderTaken:
                raise InputError(f"{path}: a run is writing here; stop it, and give this command again") from None
            yield _Results(path, config, resources.enter_context(closing(ResultsDatabase(path / folder.DATABASE))))

    first, *others = found = list(opened())
    for other in others:
        same = (other.config.store, other.config.store_prefix) == (first.config.store, first.config.store_prefix)
        if not (first.config.store and same):
            raise InputError(f"{other.path}: does not share a Redis with {first.path}; give each a command of its own")
    return found


def _store_of(results: _Results, fingerprint: str) -> Store:
    return reopen_store(results.path, results.config, results.database, fingerprint)
