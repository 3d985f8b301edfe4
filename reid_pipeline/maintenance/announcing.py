"""Bringing an activity log in line with the results.

For each person of whom there is news, the facts of a window of time are derived anew and compared with what the log
says. The differences are appended: new messages, corrections and retractions. New boxes, a revision, a user's
correction and a restart are all handled in this one way.
"""

import math
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from reid_pipeline.analytics import activity
from reid_pipeline.analytics.activity import Fact
from reid_pipeline.analytics.announced import ZONE_COLUMNS
from reid_pipeline.analytics.describing import describe, id_of, source_name
from reid_pipeline.analytics.paths import Paths, around, cut
from reid_pipeline.analytics.reader import Period, Reader
from reid_pipeline.analytics.stays import AWAY_S, Presence, Stay, camera_visits, zone_stays
from reid_pipeline.config.rules import zones_of
from reid_pipeline.results import activity as log
from reid_pipeline.results.activity import CROWD, Message, message_id
from reid_pipeline.results.identities import staff
from reid_pipeline.results.meta import read_meta, write_meta

WINDOW_S = 600.0  # of footage in one transaction
BEFORE_S = 3.0  # news can move or undo what happened this much earlier, such as the end of a stay
COUNTED_TO = "occupancy_until_s"  # in meta: how far each zone's occupancy has been announced


@dataclass(frozen=True)
class Reach:
    """How far the cameras have got."""

    newest_s: float  # the time of the last observation
    rest_s: float  # of every camera that is not named
    cameras_s: Mapping[str, float] | None = None

    def least_s(self, cameras: Sequence[str] = ()) -> float:
        """Returns how far all of these have got, or with none all of the site's."""
        named = self.cameras_s or {}
        return min((time_s for name, time_s in named.items() if not cameras or name in cameras), default=self.rest_s)


class Announcer:
    """`db` has the log's tables. It is the results' own connection, or for an export a temporary one.

    `settled` is told, inside the transaction, of each person of whom the log now says all, with their presences.
    """

    def __init__(
        self, reader: Reader, db: sqlite3.Connection, settled: Callable[[int, list[Presence]], None] = lambda *_: None
    ) -> None:
        self._reader, self._db, self._paths, self._settled = reader, db, Paths(reader), settled
        self._rules, self._zones = reader.config.rules, zones_of(reader.config.cameras)

    def announce(self, reach: Reach, floor_s: float, from_s: float = -math.inf) -> float:
        """Does the earliest window from a time on that has news, and returns its end. With none that is infinite.

        What happened before `floor_s` is left as the log has it.
        """
        due = "FROM activity_due WHERE due_s <= ?1 AND since_s >= ?2"
        query = f"SELECT identity, since_s {due} AND since_s < (SELECT min(since_s) {due}) + {WINDOW_S} ORDER BY 1"
        with self._db as db:
            # 1. Derive what these people did.
            people = dict(db.execute(query, (reach.rest_s, from_s)))
            until_s = min(people.values(), default=math.inf) + WINDOW_S
            facts, windows = list[tuple[int, Fact]](), dict[int, Period]()
            histories = {identity: self._paths.person(identity) for identity in people}
            for identity, since_s in people.items():
                presences = histories[identity]
                windows[identity] = Period(min(max(_window_start_s(presences, since_s), floor_s), until_s), until_s)
                facts += ((identity, fact) for fact in self._follow(identity, presences, windows[identity], reach))
            # 2. Count everybody in the zones, from where that was left off or these people have changed it.
            before = read_meta(db, COUNTED_TO, {})
            counted_s = {zone: max(before.get(zone, -math.inf), floor_s) for zone in (*self._zones, *before)}
            start_s = min([*(window.start_s for window in windows.values()), *counted_s.values()], default=until_s)
            windows[CROWD] = Period(start_s, until_s)
            stays = activity.stays_by_zone(self._in_zones(around(windows[CROWD])))
            facts += ((CROWD, fact) for fact in self._crowd_alerts(stays) if _holds(windows[CROWD], fact))
            # 3. Append what the log lacks.
            news = list(self._differences(facts, windows, reach))
            for zone, start_s in counted_s.items():
                if start_s <= (end_s := min(self._certain_s(zone, stays[zone], reach), until_s)):
                    news += ((None, message) for message in self._occupancy(zone, stays[zone], Period(start_s, end_s)))
                    counted_s[zone] = end_s
            for subject, message in sorted(news, key=lambda each: (each[1].kind != "retracted", each[1].time_s)):
                log.append(db, message, subject)
            if counted_s != before:
                write_meta(db, **{COUNTED_TO: counted_s})
            for identity, presences in histories.items():
                if not db.execute("SELECT 1 FROM activity_due WHERE identity = ?", [identity]).fetchone():
                    self._settled(identity, presences)
        return until_s

    def _follow(self, identity: int, presences: list[Presence], window: Period, reach: Reach) -> list[Fact]:
        """Returns what a person did in a window, and notes when they next need a look."""
        fresh, crossings = self._paths.places(identity, camera_visits(presences), around(window))
        zones = zone_stays(in_zones := self._replace_zones(identity, fresh, around(window)))
        rules = [rule for rule in self._rules if not (rule.skip_staff and self._reader.is_staff(identity))]
        whole = [*activity.facts_of(identity, presences, zones, crossings), *activity.alerts_of(identity, zones, rules)]
        facts = [fact for fact in whole if _holds(window, fact)]

        waiting = [(fact.time_s, fact.certain_s) for fact in facts if not self._is_certain(fact, reach)]
        later_s = [max(each.start_s, window.end_s) for each in presences + in_zones if each.end_s >= window.end_s]
        later_s += (message.time_s for message in log.standing(self._db, identity, window.end_s, math.inf, limit=1))
        waiting += [(min(later_s), -math.inf)] if later_s else []
        self._db.execute("DELETE FROM activity_due WHERE identity = ?", [identity])
        if waiting:
            self._db.execute(
                "INSERT INTO activity_due VALUES (?, ?, ?)", (identity, *map(min, zip(*waiting, strict=True)))
            )
        return facts

    def _replace_zones(self, identity: int, fresh: list[Presence], period: Period) -> list[Presence]:
        """Stores a person's presences in zones for a period, and returns those of all time."""
        own = "FROM activity_zones WHERE identity = ?"
        touched = f"{own} AND end_s >= ? AND start_s <= ?", (identity, period.start_s, period.end_s)
        old = [Presence(*row) for row in self._db.execute(f"SELECT {ZONE_COLUMNS} {touched[0]}", touched[1])]
        outside = cut(old, Period(end_s=period.start_s)) + cut(old, Period(period.end_s))
        whole: list[Presence] = []
        for presence in sorted(outside + fresh, key=lambda each: (each[2:], each)):
            if whole and whole[-1][2:] == presence[2:] and whole[-1].end_s >= presence.start_s:
                presence = whole.pop()._replace(end_s=presence.end_s)
            whole.append(presence)
        self._db.execute(f"DELETE {touched[0]}", touched[1])
        self._db.executemany("INSERT INTO activity_zones VALUES (?, ?, ?, ?, ?, ?, ?)", [(identity, *p) for p in whole])
        return [Presence(*row) for row in self._db.execute(f"SELECT {ZONE_COLUMNS} {own}", [identity])]

    def _in_zones(self, period: Period) -> Iterator[tuple[int, Presence]]:
        query = f"SELECT identity, {ZONE_COLUMNS} FROM activity_zones WHERE end_s >= ? AND start_s <= ?"
        return ((row[0], Presence(*row[1:])) for row in self._db.execute(query, (period.start_s, period.end_s)))

    def _crowd_alerts(self, stays: Mapping[str, list[tuple[int, Stay]]]) -> Iterator[Fact]:
        for rule in self._rules:
            if rule.more_than is not None:
                skipped = staff(self._reader.db) if rule.skip_staff else ()
                yield from activity.crowd_alerts(rule, activity.headcounts(stays[rule.zone], skipped))

    def _differences(
        self, facts: list[tuple[int, Fact]], windows: Mapping[int, Period], reach: Reach
    ) -> Iterator[tuple[int | None, Message]]:
        """Yields the messages, each with its subject, after which the log says these facts of these windows."""
        true = set()
        for subject, fact in facts:
            if (least := fact.rule and fact.rule.min_confidence) and _sureness(describe(self._reader, fact)) < least:
                continue
            true.add(name := id_of(self._reader, fact))
            told = log.about(self._db, name)
            last = told[-1] if told and told[-1].kind != "retracted" else None
            if last is None and not self._is_certain(fact, reach):
                continue
            says = {"identity": fact.identity, "staff": self._reader.is_staff(fact.identity), **fact.fields}
            if last is None or any(getattr(last, field) != value for field, value in says.items()):
                message = describe(self._reader, fact)
                yield subject, log.amendment("corrected", message, told) if told else message
        for subject, window in windows.items():
            for message in log.standing(self._db, subject, window.start_s, window.end_s):
                if (name := message.corrects or message.id) not in true:
                    yield None, log.amendment("retracted", message, log.about(self._db, name))

    def _is_certain(self, fact: Fact, reach: Reach) -> bool:
        return fact.certain_s < reach.least_s(self._zones.get(fact.fields.get("zone") or "", ()))

    def _certain_s(self, zone: str, stays: list[tuple[int, Stay]], reach: Reach) -> float:
        """Returns the time up to which it is known who was in a zone."""
        reached_s = reach.least_s(self._zones.get(zone, ()))
        open_s = (stay.end_s for _, stay in stays if activity.certain_end_s(stay) >= reached_s)
        return min(reached_s, reach.newest_s + 1, *open_s)

    def _occupancy(self, zone: str, stays: list[tuple[int, Stay]], window: Period) -> Iterator[Message]:
        """Yields each change in a window. If a revision has changed the past, only the present number is put right."""
        counts = [each for each in activity.headcounts(stays, staff(self._reader.db)) if each.time_s < window.end_s]
        changes = {(each.time_s, not each.entered): each.people for each in counts if each.time_s >= window.start_s}
        present, told = counts[-1].people if counts else 0, log.occupancies(self._db).get(zone, 0)
        for (time_s, _), people in [*changes.items(), ((window.end_s, False), present)]:
            if people != told:
                name = "occupancy", zone, *source_name(self._reader, None), round(time_s, 3), told, people
                yield Message(log.unused(self._db, message_id(*name)), "occupancy", time_s, zone=zone, people=people)
                told = people


def _window_start_s(presences: Sequence[Presence], since_s: float) -> float:
    """Somebody who is back soon has not left the site, so the window takes in the moment when they were last seen."""
    last_s = max((min(each.end_s, since_s) for each in presences if each.start_s < since_s - BEFORE_S), default=since_s)
    return (last_s if last_s >= since_s - AWAY_S - BEFORE_S else since_s) - BEFORE_S


def _holds(window: Period, fact: Fact) -> bool:
    return window.start_s <= fact.time_s < window.end_s


def _sureness(message: Message) -> float:
    return 1 if message.confidence is None else message.confidence
