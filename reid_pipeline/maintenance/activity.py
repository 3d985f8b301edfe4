"""Keeping a results folder's activity log up with its site."""

import math
import time

from reid_pipeline.analytics.announced import CHANGED, SETTINGS, crossings_of, digest, zone_presences_of
from reid_pipeline.analytics.deeds import deeds_of
from reid_pipeline.analytics.kept import counted_until_s
from reid_pipeline.analytics.paths import Paths
from reid_pipeline.analytics.reader import ALWAYS, Reader
from reid_pipeline.analytics.stays import AWAY_S, Presence, site_visits
from reid_pipeline.config import Config
from reid_pipeline.maintenance.announcing import COUNTED_TO, WINDOW_S, Announcer, Reach
from reid_pipeline.results import site_visits as kept
from reid_pipeline.results import unannounced
from reid_pipeline.results.activity import HELD
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.meta import write_meta

LOOK = "activity_look"  # in meta: the last look at a recording, so that a resumed run looks at the same times
SILENT_S = 5.0  # a live camera that has said nothing for this long is not waited for
IDLE_S = 0.5  # between two looks at live results that have not changed
RECORDED_S = 5.0  # of a recording between two looks, since nobody waits for each second of it
OLDEST = "SELECT coalesce(min(since_s), 1e999) FROM activity_due"
NEWEST = "SELECT camera, max(end_s) FROM sources GROUP BY camera"


class ActivityWriter:
    def __init__(self, config: Config, database: ResultsDatabase) -> None:
        self._database, self._db = database, database.connection
        self._reader = Reader(self._db, config)
        self._announcer = Announcer(self._reader, self._db, self._keep_visits)
        self._is_live = self._reader.meta("live", False)
        self._heard: dict[str, tuple[float, float]] = {}  # each camera's newest time, and when we first saw that
        self._looked = -1, -math.inf  # the connection's number of changes, and the monotonic time
        self._adopt(config)
        if not self._reader.meta(kept.COMPLETE):
            self._keep_earlier_visits()

    def work(self) -> bool:
        """Announces what is new. Returns True if some revision of a live site's past is left for the next call."""
        changes, looked_s = self._looked
        if changes == self._db.total_changes and time.monotonic() < looked_s + IDLE_S:
            return False
        is_behind = self._announce(is_last=False)
        self._looked = -1 if is_behind else self._db.total_changes, time.monotonic()
        return is_behind

    def finish(self) -> None:
        while self._announce(is_last=True):
            pass

    def _announce(self, is_last: bool) -> bool:
        if self._reader.meta(HELD) or (newest_s := self._database.observations.newest_s()) is None:
            return False
        # Those who were in view as the settings changed have yet to leave.
        floor_s = max(self._reader.meta(CHANGED, -math.inf) - 2 * AWAY_S, counted_until_s(self._reader))
        if self._is_live:  # a long revision of the past takes turns with the present
            reach, present_s = self._live_reach(newest_s), newest_s - WINDOW_S / 2
            if (oldest_s := self._reader.value(OLDEST)) < present_s:
                self._announcer.announce(reach, floor_s)
            self._announcer.announce(reach, floor_s, present_s)
            return oldest_s < self._reader.value(OLDEST) < present_s
        is_over = self._database.is_all_read()
        is_due = (look := newest_s // RECORDED_S) != self._reader.meta(LOOK)
        if is_due or is_over or is_last:
            reach = Reach(newest_s, math.inf if is_over else newest_s - 1)
            while self._announcer.announce(reach, floor_s) < (math.inf if is_over else newest_s):
                pass
        if is_due:
            self._database.set_meta(**{LOOK: look})
        return False

    def _keep_visits(self, identity: int, presences: list[Presence]) -> None:
        deeds = deeds_of(identity, presences, zone_presences_of(self._db, identity), crossings_of(self._db, identity))
        kept.replace(self._db, identity, [(visit.start_s, visit.end_s) for visit in site_visits(presences)], deeds)

    def _keep_earlier_visits(self) -> None:
        """Older results have people with whom the log has finished, or whom it will never look at."""
        with self._db as db:
            due = {identity for (identity,) in db.execute("SELECT identity FROM activity_due")}
            for identity, presences in Paths(self._reader).people(ALWAYS, with_staff=True):
                if identity not in due:
                    self._keep_visits(identity, presences)
            write_meta(db, **{kept.COMPLETE: True})

    def _live_reach(self, newest_s: float) -> Reach:
        """Time goes on for a camera that is down, or its people would stay in its zones for good."""
        now_s, cameras_s = time.monotonic(), {}
        for camera, time_s in self._db.execute(NEWEST):
            if self._heard.get(camera, (None,))[0] != time_s:
                self._heard[camera] = time_s, now_s
            silent_s = now_s - self._heard[camera][1]
            cameras_s[camera] = time_s if silent_s < SILENT_S else max(time_s + silent_s, newest_s)
        return Reach(newest_s, max(cameras_s.values()), cameras_s)

    def _adopt(self, config: Config) -> None:
        """New places and rules hold for all of a recording, but raise no alerts about a live site's past."""
        if self._reader.meta(SETTINGS) != (settings := digest(config)):
            with self._db as db:
                write_meta(db, **{SETTINGS: settings})
                if not self._is_live:
                    unannounced.mark_whole(db)
                    write_meta(db, **{COUNTED_TO: dict.fromkeys(self._reader.meta(COUNTED_TO, {}), -math.inf)})
                elif (newest_s := self._database.observations.newest_s()) is not None:
                    write_meta(db, **{CHANGED: newest_s})
