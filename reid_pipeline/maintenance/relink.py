"""Linking all of a run's tracks at once, from its stored observations."""

import math
import threading
import time
from collections.abc import Sequence

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.identity.offline import link_all
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.linking.site import LEASE_WAIT_S, STANDBY_POLL_S, Site
from reid_pipeline.results import activity
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.static_objects import find_static_objects
from reid_pipeline.types import Event


def relink(config: Config, database: ResultsDatabase, site: Site, stop: threading.Event) -> list[Event]:
    """Returns the events by which the ids have changed."""

    def faded(sightings: Sequence[Sighting]) -> dict[Sighting, int]:
        """Somebody some of whose embeddings have expired keeps all their sightings, for want of anything to go by."""
        ledger, expired_s = database.identities.everything(), database.meta().get("embeddings_from_s", -math.inf)
        shown = {s: identity for s in sightings if (identity := ledger.identity_at(s.track, s.start_s))}
        corrected = {identity for s, identity in shown.items() if ledger.is_pinned(s.track, s.start_s)}
        people = {identity for s, identity in shown.items() if s.start_s < expired_s} - corrected
        return {sighting: identity for sighting, identity in shown.items() if identity in people}

    site.drain(stop)
    regrouped = link_all(config, database.observations.all(), faded)
    deadline = time.monotonic() + LEASE_WAIT_S
    site.take_events()
    while not stop.is_set() and not site.amend(
        lambda linker: linker.adopt(regrouped, database.identities.everything())
    ):
        if time.monotonic() > deadline:
            raise InputError("store: another process is linking in this Redis; relink these results once it ends")
        stop.wait(STANDBY_POLL_S)
    mark_static_objects(config, database)
    if not stop.is_set():
        activity.hold(database.connection, False)
        site.announce()
    return site.take_events()


def mark_static_objects(config: Config, database: ResultsDatabase) -> None:
    """Leaves posters and mannequins out of the counts and the exports."""
    cameras = [] if config.results.fixtures else [camera.id for camera in config.cameras]
    database.identities.set_static_objects(find_static_objects(database, cameras))
