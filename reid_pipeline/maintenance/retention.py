"""Deleting what is older than the config keeps, by the footage's time."""

import json
import math
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from maf_core import InputError
from reid_pipeline.analytics.kept import LOOK_AROUND_S, keep_counts
from reid_pipeline.config import Config
from reid_pipeline.identity.purge import Purge
from reid_pipeline.linking.service import EXPIRE
from reid_pipeline.linking.site import Site
from reid_pipeline.results import expiring
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.exports import write_events
from reid_pipeline.results.meta import read_meta, write_meta

STEP_S = 60  # of footage in one transaction, so that cameras never wait long for the file; it divides an hour
SLACK = (
    1 / 30
)  # of a retention; what has to be written anew, as events.jsonl and Redis's streams, is so only this often


class Expiry:
    def __init__(self, config: Config, output: Path, database: ResultsDatabase, site: Site) -> None:
        self._site = site
        self._config, self._output, self._database, self._db = config, output, database, database.connection
        self._kept = config.retention.in_force(is_live=read_meta(self._db, "live", False))
        self._done_s = self._stored_s = self._purged_s = self._logged_s = -math.inf
        self._is_log_stale = False
        self._requests: dict[str, tuple[float, list[float] | None]] = {}  # that the store has yet to get

    def work(self, budget_s: float = math.inf) -> bool:
        """Delete what is due, for about this much of the processor's time. True if some is left."""
        deadline = time.thread_time() + budget_s
        while self._step():
            if time.thread_time() > deadline:
                return True
        with suppress(InputError):  # a store that is away catches up later
            self._expire_store()
        return False

    def _step(self) -> bool:
        """Delete a little. False once nothing is left to delete until the footage has gone on."""
        if (now_s := self._now_s()) <= self._done_s:
            return False
        limits_s = [_before(now_s, kept) for kept in (self._kept.embeddings, self._kept.thumbnails)]
        results_s = _before(now_s, self._kept.results)
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            if any([expiring.expire_clips(db, *limits_s), self._expire_results(results_s)]):
                return True
            db.execute("DELETE FROM counts WHERE start_s + 3600 <= ?", (_before(now_s, self._kept.counts),))
        if self._is_log_stale and results_s - self._logged_s >= SLACK * (now_s - results_s):
            write_events(self._output, self._database)
            self._logged_s, self._is_log_stale = results_s, False
        self._done_s = now_s
        return False

    def _expire_store(self) -> None:
        """Whichever process links does it. The streams only carry data, so they lose it early and never late."""
        lifetimes = self._kept.embeddings, self._kept.thumbnails, self._kept.results
        if self._done_s > self._stored_s and any(lifetimes):
            self._stored_s, slack_s = self._done_s, SLACK * min(filter(None, lifetimes)).total_seconds()
            limits = [_before(self._done_s, kept) for kept in lifetimes]
            self._requests[EXPIRE] = limits[0], None
            if self._done_s >= self._purged_s + slack_s:
                self._purged_s, early = self._done_s, [limit_s + slack_s for limit_s in limits]
                self._requests[f"{EXPIRE}/streams"] = limits[0], early
                self._site.outbox.purge(Purge((), (), *early))
        for key in list(self._requests):
            self._site.store.submit(key, json.dumps(self._requests[key]))
            del self._requests[key]

    def _now_s(self) -> float:
        """No later than the clock, or one camera with a wrong date would wipe everything."""
        newest_s = self._database.observations.newest_s()
        return -math.inf if newest_s is None else min(newest_s, time.time()) // STEP_S * STEP_S

    def _expire_results(self, limit_s: float) -> bool:
        """Count one step, and delete what no later step's count looks back to."""
        counted_s = read_meta(self._db, "counted_until_s", -math.inf)
        if (first_s := expiring.first_after(self._db, counted_s)) is None:
            return False
        # A box lies in an observation that is a little later than itself.
        from_s = max(counted_s, (first_s - STEP_S) // STEP_S * STEP_S)
        if (to_s := from_s + STEP_S) <= limit_s:
            keep_counts(self._db, self._config, from_s, to_s)
            write_meta(self._db, counted_until_s=to_s)
            expiring.expire_results(self._db, to_s - LOOK_AROUND_S)
        elif from_s - LOOK_AROUND_S >= counted_s > (expiring.first_after(self._db, -math.inf) or 0):
            expiring.expire_results(self._db, counted_s)  # a gap in the footage follows, so no count looks back to it
        else:
            return False
        self._is_log_stale = True
        return True


def _before(now_s: float, kept: timedelta | None) -> float:
    return -math.inf if kept is None else now_s - kept.total_seconds()
