"""Stays, moves and crossings as things that happened, and the alerts that rules make of them."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from reid_pipeline.analytics.stays import (
    AWAY_S,
    ROUNDING_S,
    STEP_OUT_S,
    Crossing,
    Presence,
    Stay,
    camera_moves,
    camera_visits,
    site_visits,
    zone_stays,
)
from reid_pipeline.config.rules import PASSED_WITHIN, Rule
from reid_pipeline.results.activity import Kind

SETTLE_S = 2.0  # a lost track may yet be found again, or go on as a new one that has no id so far


class Fact(NamedTuple):
    """Something that a person did. Its kind, name, time and `presence` identify it, whoever that turns out to be."""

    kind: Kind
    time_s: float
    identity: int
    presence: Presence
    fields: Mapping[str, Any] = {}  # the message's others
    certain_s: float = -math.inf  # it is announced once the cameras have got past this time
    rule: Rule | None = None
    seen_in: Presence | None = None  # where the person is by then, if `presence` may be over


class Headcount(NamedTuple):
    """The number of people in a zone, just after somebody's stay has begun or ended."""

    time_s: float
    people: int
    identity: int
    entered: Stay | None


def facts_of(
    identity: int, presences: Sequence[Presence], zones: Sequence[Stay], crossings: Iterable[Crossing]
) -> Iterator[Fact]:
    """Yields all that one person did. Those of one moment come in the order in which they are told."""
    on_site = site_visits(presences)
    for visit in on_site:
        yield Fact("arrived", visit.start_s, identity, visit.presences[0])
    for left, reached, _ in camera_moves(camera_visits(presences)):
        yield Fact("moved", reached.start_s, identity, reached.presences[0], {"from_camera": left.place})
    for stay in zones:
        yield Fact("entered", stay.start_s, identity, stay.presences[0], {"zone": stay.place})
    for time_s, line, is_inwards, camera, source, track in crossings:
        presence = Presence(time_s, time_s, camera, source, track)
        yield Fact("crossed", time_s, identity, presence, {"line": line, "direction": "in" if is_inwards else "out"})
    for stay in zones:
        yield _ending("left", identity, stay, STEP_OUT_S)
    for visit in on_site:
        yield _ending("departed", identity, visit, AWAY_S)


def alerts_of(identity: int, zones: Sequence[Stay], rules: Iterable[Rule]) -> Iterator[Fact]:
    """Yields the alerts that one person's stays raise, at most one for each rule and stay."""
    for rule in rules:
        for stay in (stay for stay in zones if stay.place == rule.zone):
            first, fields = stay.presences[0], {"zone": rule.zone, "rule": rule.name}
            if rule.longer_than:
                limit_s = rule.longer_than.total_seconds()
                if stay.end_s > (time_s := stay.start_s + limit_s) + ROUNDING_S:
                    timed = fields | {"dwell_s": limit_s}
                    yield Fact("alert", time_s, identity, first, timed, rule=rule, seen_in=stay.at(time_s))
            elif rule.without:
                from_s = stay.start_s - (rule.within or PASSED_WITHIN).total_seconds()
                if not any(s.place == rule.without and s.start_s <= stay.start_s and s.end_s >= from_s for s in zones):
                    yield Fact("alert", stay.start_s, identity, first, fields, rule=rule)


def stays_by_zone(presences: Iterable[tuple[int, Presence]]) -> dict[str, list[tuple[int, Stay]]]:
    """Takes many people's presences in zones, and returns each zone's stays. Both come with the person's id."""
    stays = defaultdict(list)
    for identity, own in groupby(sorted(presences), lambda each: each[0]):
        for stay in zone_stays(presence for _, presence in own):
            stays[stay.place].append((identity, stay))
    return stays


def headcounts(stays: Iterable[tuple[int, Stay]], skipped: Container[int]) -> Iterator[Headcount]:
    """Yields one zone's in order of time. Whoever leaves as another enters was there with them."""
    changes, people = list[tuple](), 0
    for identity, stay in stays:
        if identity not in skipped:
            changes += (stay.start_s, False, stay.presences[0], identity, stay), (stay.end_s, True, (), identity, stay)
    for time_s, has_left, _, identity, stay in sorted(changes, key=lambda change: change[:3]):
        people += -1 if has_left else 1
        yield Headcount(time_s, people, identity, None if has_left else stay)


def crowd_alerts(rule: Rule, counts: Iterable[Headcount]) -> Iterator[Fact]:
    """Yields an alert each time that somebody's entry takes a zone over a rule's limit."""
    for time_s, people, identity, entered in counts:
        if entered and people - 1 == rule.more_than:
            fields = {"zone": rule.zone, "rule": rule.name, "people": people}
            yield Fact("alert", time_s, identity, entered.presences[0], fields, time_s, rule)


def certain_end_s(stay: Stay, gap_s: float = STEP_OUT_S) -> float:
    """Returns the time by which a stay that has not gone on is over."""
    return stay.end_s + gap_s + SETTLE_S


def _ending(kind: Kind, identity: int, stay: Stay, gap_s: float) -> Fact:
    fields = {"zone": stay.place or None, "dwell_s": round(stay.end_s - stay.start_s, 2)}
    return Fact(kind, stay.end_s, identity, stay.at(stay.end_s), fields, certain_end_s(stay, gap_s))
