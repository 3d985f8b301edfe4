"""The half of a run that sees no video: store -> linker -> events -> results."""

import threading
import time
from functools import partial
from pathlib import Path

from maf_core import InputError
from reid_pipeline.codec import encode_event
from reid_pipeline.config import Config
from reid_pipeline.identity.linker import Linker
from reid_pipeline.identity.offline import link_all
from reid_pipeline.identity.reconcile import announced
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.fixtures import find_fixtures
from reid_pipeline.results.mot import mot_lines
from reid_pipeline.runner.linking import LinkService
from reid_pipeline.store.protocol import Store
from reid_pipeline.types import Event, Observation

EVENTS_AT_ONCE = 1000
STANDBY_POLL_S = 0.1
LEASE_WAIT_S = 10.0  # long enough for the lease of a killed linker to run out


class Site:
    """The results follow the store's events, whichever process linked them, so they are safe to replay."""

    def __init__(self, config: Config, output: Path, database: ResultsDatabase, store: Store) -> None:
        self.config, self.database, self.store = config, database, store
        self._output, self._linking = output, LinkService(store, config)
        self._position = database.identities.last_position() or database.meta()["events_after"]
        self._check_store()
        folder.write_lines(output / folder.EVENTS, database.identities.event_lines())
        self._log = (output / folder.EVENTS).open("a", encoding="utf-8", newline="\n", buffering=1)

    def add(self, observation: Observation) -> list[Event]:
        """Store an observation, link it, and return the events that are new."""
        self.database.observations.add(observation)
        self.store.append(observation)
        self._linking.step()
        return self.follow()

    def drain(self, stop: threading.Event) -> list[Event]:
        """Wait until all that is queued now has been linked, here or by the holder of the lease."""
        last = self.store.last_observation()
        while (pending := self.store.pending(1)) and pending[0][0] <= last and not stop.is_set():
            if not self._linking.step():
                stop.wait(STANDBY_POLL_S)
        return self.follow()

    def relink(self, stop: threading.Event) -> list[Event]:
        """Link all of these results' tracks at once, and commit what that changes."""
        self.drain(stop)
        regrouped = link_all(self.config, self.database.observations.all())
        deadline = time.monotonic() + LEASE_WAIT_S
        while not stop.is_set():
            self.follow()
            before = announced(regrouped, self.database.identities.all_spans())
            if self._linking.amend(partial(Linker.adopt, regrouped=regrouped, before=before)):
                break
            if time.monotonic() > deadline:
                raise InputError("store: another process is linking in this Redis; relink these results once it ends")
            stop.wait(STANDBY_POLL_S)
        events = self.follow()
        self.mark_fixtures()
        return events

    def mark_fixtures(self) -> None:
        """Leave posters and mannequins out of the counts and the exports."""
        cameras = [] if self.config.results.fixtures else [camera.id for camera in self.config.cameras]
        self.database.identities.set_fixtures(find_fixtures(self.database, cameras))

    def follow(self) -> list[Event]:
        """Bring the results up to date with the store."""
        events: list[Event] = []
        while batch := self.store.events(self._position, EVENTS_AT_ONCE):
            self.database.identities.apply(batch)
            self._position = batch[-1][0]
            events += [event for _, event in batch]
        self._log.writelines(f"{encode_event(event)}\n" for event in events)
        return events

    def _check_store(self) -> None:
        """An emptied store would count its events and ids from 1 again, and the results would mix them up."""
        newest = [event for _, event in self.store.events(max(self._position - 1, 0), 1)]
        ours = self.database.identities.event_at(self._position)
        if self.store.last_event() < self._position or (ours and [ours] != newest):
            raise InputError(
                f"{self._output}: the store no longer holds the events of these results; "
                "use the store that they were made with, or process the footage again with --overwrite"
            )

    def close(self) -> None:
        """Write the MOTChallenge files, however the run ended."""
        self._log.close()
        for camera in self.config.cameras:
            folder.write_lines(self._output / folder.MOT / f"{camera.id}.txt", mot_lines(self.database, camera.id))
