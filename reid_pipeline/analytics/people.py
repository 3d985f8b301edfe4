"""The list of people, and one person's journey with the grounds for each step of it."""

import json
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import islice

from reid_pipeline.analytics.floor import FloorPath, paths_of
from reid_pipeline.analytics.reader import ALWAYS, Period, Reader, SightingRow
from reid_pipeline.analytics.recorder import recorder_link
from reid_pipeline.analytics.visits import Visit, joined, visits_of
from reid_pipeline.codec import decode_event
from reid_pipeline.errors import NotFoundError
from reid_pipeline.results.meta import revision
from reid_pipeline.types import Event, Track

NEWEST = 2**63 - 1
FEW_SIGHTINGS = 5000
LONGEST_GAP_S = 10  # between a track's boxes
# A short period may never fill a page, so its people are found by time: they came in it, or were there as it began.
PRESENT = f"""
    SELECT identity FROM spans WHERE start_s BETWEEN ?3 AND ?4 UNION
    SELECT identity FROM spans WHERE (source, track) IN (
        SELECT source, track FROM observations CROSS JOIN boxes ON observation = id
        WHERE observations.time_s BETWEEN ?3 AND ?3 + {LONGEST_GAP_S})
"""
THUMBNAIL_CANDIDATES = 6  # of a person's sightings, the longest


@dataclass(frozen=True)
class Person:
    identity: int
    start_s: float
    end_s: float
    seen_s: float  # in view of at least one camera
    cameras: list[str]  # in order of first visit
    staff: bool
    clip: int | None  # for a thumbnail


@dataclass(frozen=True)
class Excerpt:
    """What a list's camera and period hold of a person."""

    start_s: float
    seen_s: float
    cameras: list[str]
    clip: int | None
    time_s: float  # a moment at which the first of these cameras shows them


@dataclass(frozen=True)
class ListedPerson(Person):
    matched: Excerpt


@dataclass(frozen=True)
class PeoplePage:
    people: list[ListedPerson]
    next_before: int | None


@dataclass(frozen=True)
class Link:
    """Why a sighting has this identity."""

    kind: str  # of the event
    corrected: bool  # by a user
    confidence: float | None
    evidence: dict[str, float]  # log odds, by cue


@dataclass(frozen=True)
class SightingEntry:
    startup: int
    track: int
    start_s: float
    end_s: float
    clip: int | None
    link: Link | None


@dataclass(frozen=True)
class VisitEntry:
    camera: str
    start_s: float
    end_s: float
    playback: str | None  # the recorder's URL
    sightings: list[SightingEntry]


@dataclass(frozen=True)
class Journey:
    person: Person
    aliases: list[int]
    visits: list[VisitEntry]
    paths: list[FloorPath]
    revision: str  # of the results; a correction that passes it as `seen` is refused if the person has changed since


def list_people(
    reader: Reader, limit: int, before: int = NEWEST, camera: str | None = None, period: Period = ALWAYS
) -> PeoplePage:
    """Newest id first. The index is read from `before` only until the page is full."""
    beyond = "SELECT 1 FROM spans WHERE start_s BETWEEN ? AND ? LIMIT 1 OFFSET ?"
    is_short = period.start_s > ALWAYS.start_s and not reader.value(beyond, period.start_s, period.end_s, FEW_SIGHTINGS)
    among = f"IN (SELECT * FROM ({PRESENT}) WHERE identity < ?1)" if is_short else "< ?1"
    rows = reader.db.execute(
        f"SELECT DISTINCT identity FROM sightings WHERE identity {among} AND identity NOT IN fixtures "
        "AND (?2 IS NULL OR +camera = ?2) AND +end_s >= ?3 AND +start_s <= ?4 ORDER BY identity DESC",
        (before, camera and reader.camera(camera).id, period.start_s, period.end_s),
    )
    found = [identity for (identity,) in islice(rows, limit + 1)]
    people = [_listed(reader, reader.sightings_of(identity), camera, period) for identity in found[:limit]]
    return PeoplePage(people, found[limit - 1] if len(found) > limit else None)


def present_at(reader: Reader, time_s: float) -> list[int]:
    """Returns everybody who was in view at a moment, and perhaps a few more."""
    return [identity for (identity,) in reader.db.execute(PRESENT, (None, None, time_s, time_s))]


def find_person(reader: Reader, identity: int) -> list[SightingRow]:
    """An id that was merged away leads to the one that it stands for."""
    if sightings := reader.sightings_of(identity):
        return sightings
    if sightings := reader.sightings_of(reader.value("SELECT identity FROM aliases WHERE alias = ?", identity)):
        return sightings
    raise NotFoundError(f"nobody has the id {identity}")


def summary(reader: Reader, sightings: list[SightingRow]) -> Person:
    spans = joined((visit.start_s, visit.end_s) for visit in visits_of(sightings))
    longest = sorted(sightings, key=lambda sighting: sighting.start_s - sighting.end_s)[:THUMBNAIL_CANDIDATES]
    return Person(
        identity=sightings[0].identity,
        start_s=spans[0][0],
        end_s=spans[-1][1],
        seen_s=sum(end_s - start_s for start_s, end_s in spans),
        cameras=list(dict.fromkeys(sighting.camera for sighting in sightings)),
        staff=reader.is_staff(sightings[0].identity),
        clip=reader.best_clip(*longest),
    )


def journey(reader: Reader, identity: int) -> Journey:
    sightings = find_person(reader, identity)
    person = summary(reader, sightings)
    aliases = [row[0] for row in reader.db.execute("SELECT alias FROM aliases WHERE identity = ?", [person.identity])]
    links = _links(reader, sightings, [person.identity, *aliases])
    visits = [_visit_entry(reader, visit, links) for visit in visits_of(sightings)]
    return Journey(person, sorted(aliases), visits, paths_of(reader, sightings), revision(reader.db))


def _listed(reader: Reader, sightings: list[SightingRow], camera: str | None, period: Period) -> ListedPerson:
    whole = summary(reader, sightings)
    matched = [s for s in sightings if camera in (None, s.camera) and _overlaps(s, period)]
    clipped = [
        replace(
            s,
            start_s=max(s.start_s, period.start_s),
            end_s=min(s.end_s, period.end_s),
            until_s=min(s.until_s, period.end_s),
        )
        for s in matched
    ]
    part = whole if clipped == sightings else summary(reader, clipped)
    clip = part.clip or reader.best_clip(*matched[:THUMBNAIL_CANDIDATES])  # a short period may hold no clip
    time_s = (clipped[0].start_s + clipped[0].end_s) / 2
    return ListedPerson(**vars(whole), matched=Excerpt(part.start_s, part.seen_s, part.cameras, clip, time_s))


def _overlaps(sighting: SightingRow, period: Period) -> bool:
    return sighting.end_s >= period.start_s and sighting.start_s <= period.end_s


def _visit_entry(reader: Reader, visit: Visit, links: dict[SightingRow, Link]) -> VisitEntry:
    entries = [
        SightingEntry(s.startup, s.track, s.start_s, s.end_s, reader.best_clip(s), links.get(s))
        for s in visit.sightings
    ]
    playback = recorder_link(reader, visit.camera, Period(visit.start_s, visit.end_s))
    return VisitEntry(visit.camera, visit.start_s, visit.end_s, playback, entries)


def _links(reader: Reader, sightings: list[SightingRow], identities: list[int]) -> dict[SightingRow, Link]:
    """The last event that named each sighting. The first sighting of an alias is explained by the merge."""
    rows = reader.db.execute(
        "SELECT json FROM events WHERE identity IN (SELECT value FROM json_each(?)) ORDER BY position",
        [json.dumps(identities)],
    )
    by_track: dict[Track | None, list[Event]] = defaultdict(list)
    for (line,) in rows:
        by_track[(event := decode_event(line)).track].append(event)
    merges = {event.previous: event for event in by_track[None] if event.kind == "merged"}
    links = {}
    for sighting in sightings:
        for event in by_track[Track(sighting.camera, sighting.startup, sighting.track)][::-1]:
            if (event.start_s or 0) <= sighting.start_s and (event.end_s is None or sighting.start_s < event.end_s):
                cause = merges.pop(event.identity, event)
                links[sighting] = Link(cause.kind, cause.correction is not None, cause.confidence, dict(cause.evidence))
                break
    return links
