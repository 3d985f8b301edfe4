"""Whatever happens to a site, and in whatever order, it keeps its promises about ids."""

import json
import math
import sqlite3
import threading
from contextlib import closing, contextmanager, suppress
from itertools import count
from unittest.mock import patch

import numpy as np
import redis
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from maf_core import InputError
from reid_pipeline.codec import decode_event
from reid_pipeline.identity.ledger import Ledger
from reid_pipeline.identity.linker import Linker
from reid_pipeline.linking.replica import ResultsReplica
from reid_pipeline.maintenance.retention import Expiry
from reid_pipeline.maintenance.sites import open_site
from reid_pipeline.results import folder
from reid_pipeline.store.embedded import EmbeddedStore
from reid_pipeline.store.redis import RedisStore
from reid_pipeline.types import BOX, Clip, Observation, Track
from tests.reid_pipeline.folders import asking, config, found, logged, opened, relinked, rows, traces
from tests.reid_pipeline.identity.script import LOOKS

# A track shows one, two or three people in turn, for two seconds each. Mixtures of two looks make the linker waver.
PEOPLE = st.lists(st.sampled_from(["A", "B", "C", "AB", "BC"]), min_size=1, max_size=3)
WALKS = st.lists(st.tuples(st.sampled_from(["lobby", "hall"]), PEOPLE), min_size=1, max_size=2)
CHOICE = st.integers(0, 50)
STEPS = "store.append", "store.commit", "replica.keep", "replica.follow"


class Killed(BaseException):
    pass


def replay(events):
    """The rules that the docs give to a reader of events.jsonl, on each second of each track."""
    shown = {}
    for event in events:
        if "track" in event:
            start_s = int(event["start_s"])
            for second in range(start_s, int(event.get("end_s", start_s + 9))):
                shown[event["camera"], event["track"], second] = event["identity"]
        elif event["kind"] == "merged":
            shown = {moment: event["identity"] if who == event["previous"] else who for moment, who in shown.items()}
    return shown


class History(RuleBasedStateMachine):
    """The model is the id at each second of each track. Where the linker decides, it takes its word."""

    def __init__(self, output, url):
        super().__init__()
        self.output, self.url = output, url
        self.config = config(store=url, retention="1h", identity={"match_window": "20m"})
        self.random, self.numbers, self.now_s = np.random.default_rng(0), count(1), 0
        self.clips, self.shown = {}, {}  # by moment
        self.announced, self.dead, self.erased = set(), set(), set()
        self.corrections = []
        self.last = None  # the correction that has just been made, and how things were before it
        if url:
            redis.from_url(url).flushall()

    @contextmanager
    def site(self):
        with opened(self.output, self.config) as database:
            database.set_meta(live=True)
            with open_site(self.config, self.output, database) as site:
                yield site
                site.drain(threading.Event())

    def stored(self):
        query = (
            "SELECT camera, track, boxes.time_s, identity FROM boxes "
            "JOIN observations ON observation = observations.id "
            "JOIN intervals USING (source, track) JOIN sources ON sources.id = source "
            "WHERE boxes.time_s >= intervals.start_s AND boxes.time_s < until_s"
        )
        return {(camera, track, int(time_s)): identity for camera, track, time_s, identity in rows(self.output, query)}

    def aliases(self):
        return dict(rows(self.output, "SELECT * FROM aliases"))

    def person(self, choice):
        return sorted(set(self.shown.values()))[choice % len(set(self.shown.values()))]

    def film(self, walks):
        numbered = [(next(self.numbers), camera, people) for camera, people in walks]
        for age in [*range(6), 15, 25]:  # the last two let the linker settle and review
            for camera in "lobby", "hall":
                second, boxes, clips, ended = self.now_s + age, [], [], []
                for number, _, people in (walk for walk in numbered if walk[1] == camera and age < 2 * len(walk[2])):
                    look = sum(LOOKS[letter] for letter in people[age // 2]) + self.random.normal(0, 0.01, 32)
                    vector, left = (look / np.linalg.norm(look)).astype(np.float32), 200 * (number % 2)
                    boxes.append((number, second, second, (left, 0, left + 40, 100), 0.9, age in (2, 4), True))
                    clips.append(Clip(number, second, vector, 0.9, (self.random.bytes(600),)))
                    ended += [number] * (age == 2 * len(people) - 1)
                    self.clips[camera, number, second] = clips[-1]
                yield Observation(camera, 1, second + 1, second, np.array(boxes, BOX), tuple(clips), tuple(ended))
        self.now_s += 30

    def take_the_linkers_word(self):
        self.shown, self.last = self.stored(), None

    @initialize(walks=st.lists(WALKS, min_size=2, max_size=3))
    def begin(self, walks):
        for together in walks:
            self.observe(together, None)

    @rule(walks=WALKS, kill=st.none() | st.tuples(st.sampled_from(STEPS), st.integers(0, 5), st.booleans()))
    def observe(self, walks, kill):
        footage, before = list(self.film(walks)), self.shown
        with suppress(Killed), self.dying(kill), self.site() as site:
            while footage:
                site.add(footage.pop(0))
        with self.site() as site:
            for observation in footage:
                site.add(observation)
        self.take_the_linkers_word()
        assert self.shown.keys() - before.keys() == {moment for moment in self.clips if moment[2] >= self.now_s - 30}

    @contextmanager
    def dying(self, kill):
        """The process dies just before or after a step's effect."""
        step, calls, is_after = kill or (STEPS[0], math.inf, False)
        owner, name = step.split(".")
        kind = ResultsReplica if owner == "replica" else RedisStore if self.url else EmbeddedStore
        real, counter = getattr(kind, name), count()

        def mortal(*arguments):
            if next(counter) < calls:
                return real(*arguments)
            if is_after:
                real(*arguments)
            raise Killed

        with patch.object(kind, name, mortal):
            yield

    def correct(self, ask, expected):
        before = self.shown, self.aliases()
        self.corrections.append(ask(asking(self.output)))
        self.shown, self.last = expected(), before

    @precondition(lambda self: len(set(self.shown.values())) > 1)
    @rule(first=CHOICE, second=CHOICE)
    def merge(self, first, second):
        older, younger = sorted([self.person(first), self.person(second)])
        if older != younger:
            expected = {moment: older if who == younger else who for moment, who in self.shown.items()}
            self.correct(lambda requests: requests.merge(younger, older, anyway=True), lambda: expected)

    @precondition(lambda self: self.shown)
    @rule(choice=CHOICE)
    def split(self, choice):
        sightings = rows(self.output, "SELECT identity, camera, track, start_s FROM sightings ORDER BY start_s, track")
        identity, camera, track, start_s = sightings[choice % len(sightings)]
        end_s = min((row[3] for row in sightings if row[2] == track and row[3] > start_s), default=math.inf)
        moved = [moment for moment in self.shown if moment[1] == track and start_s <= moment[2] < end_s]

        def expected():
            fresh = self.stored()[moved[0]]
            assert fresh not in self.announced
            return self.shown | dict.fromkeys(moved, fresh)

        if moved and [row[0] for row in sightings].count(identity) > 1:
            self.correct(lambda requests: requests.split(Track(camera, 1, track), start_s), expected)

    @precondition(lambda self: self.shown)
    @rule(choice=CHOICE)
    def tag_staff(self, choice):
        if ((person := self.person(choice)),) not in rows(self.output, "SELECT * FROM staff"):
            self.correct(lambda requests: requests.tag_staff(person), lambda: self.shown)
            assert (person,) in rows(self.output, "SELECT * FROM staff")

    @precondition(lambda self: self.last)
    @rule()
    def undo_restores(self):
        asking(self.output).undo(self.corrections.pop())
        (self.shown, aliases), self.last = self.last, None
        assert aliases.items() <= self.aliases().items()

    @precondition(lambda self: self.corrections)
    @rule(choice=CHOICE)
    def undo_an_earlier_one(self, choice):
        name, before = self.corrections[choice % len(self.corrections)], self.shown
        query = "SELECT track, start_s, until_s FROM pins JOIN corrections ON id = correction WHERE name = ? AND moved"
        moved = rows(self.output, query, name)
        try:
            asking(self.output).undo(name)
        except InputError as error:
            assert any(cause in str(error) for cause in ("builds on", "no such", "already", "no longer in"))
            return
        self.take_the_linkers_word()
        for _, track, second in (moment for moment in before if before[moment] != self.shown[moment]):
            assert any(track == own and start_s <= second < end_s for own, start_s, end_s in moved)

    @precondition(lambda self: self.shown)
    @rule(choice=CHOICE)
    def forget(self, choice):
        theirs = {moment for moment, who in self.shown.items() if who == self.person(choice)}
        asking(self.output).forget(self.person(choice))
        self.shown, self.last = {moment: who for moment, who in self.shown.items() if moment not in theirs}, None
        self.erased |= theirs
        clips = tuple(self.clips[moment] for moment in theirs)
        pieces = traces([Observation("", 0, 0, 0, np.empty(0, BOX), clips)], {clip.track for clip in clips})
        assert not found(pieces, self.output, url=self.url)

    @rule()
    def relink(self):
        query = "SELECT DISTINCT identity FROM pins JOIN spans USING (source, track, start_s)"
        corrected, before = {identity for (identity,) in rows(self.output, query)}, self.shown
        relinked(self.output)
        self.take_the_linkers_word()
        assert self.shown.keys() == before.keys()
        assert all(who == self.shown[moment] for moment, who in before.items() if {who, self.shown[moment]} & corrected)

    @rule(minutes=st.sampled_from([25, 58, 62]))
    def expire(self, minutes):
        self.now_s += 60 * minutes
        with self.site() as site:
            for observation in self.film([]):
                site.add(observation)
            self.take_the_linkers_word()
            Expiry(self.config, self.output, site.replica.database, site).work()
        before, aliases, self.shown = self.shown, self.announced - set(self.shown.values()), self.stored()
        assert self.shown.items() <= before.items()
        assert all(moment in self.shown for moment in before if moment[2] > self.now_s - 3600)
        assert all(moment[2] > self.now_s - 3900 for moment in self.shown)
        if self.shown != before:  # whoever has expired is let go with their aliases
            self.dead |= (aliases - self.aliases().keys()) | (set(before.values()) - set(self.shown.values()))

    @rule()
    def lose_the_store(self):
        if self.url:
            redis.from_url(self.url).flushall()
            return
        with closing(sqlite3.connect(self.output / folder.DATABASE)) as db:
            db.execute("PRAGMA secure_delete = ON")
            for (table,) in db.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'store%'"
            ).fetchall():
                db.execute(f"DROP TABLE {table}")

    @invariant()
    def the_database_agrees_with_the_model_and_the_events(self):
        events, ledger = logged(self.output), Ledger()
        assert self.stored() == self.shown
        assert self.shown.items() <= replay(events).items()
        for line in (self.output / folder.EVENTS).read_text().splitlines():
            ledger.apply(decode_event(line))
        assert self.shown == {(c, track, s): ledger.identity_at(Track(c, 1, track), s) for c, track, s in self.shown}

    @invariant()
    def the_gallery_agrees(self):
        with self.site() as site:
            sightings = Linker(self.config, site.store.load()).gallery.sightings.values()
        assert all(self.shown[s.camera, s.track.number, int(s.start_s)] == s.identity for s in sightings)

    @invariant()
    def no_id_is_given_twice_or_dies_unaccounted(self):
        new = [event["identity"] for event in logged(self.output) if event["kind"] == "new"]
        assert len(new) == len(set(new))
        present, aliases = (
            {identity for (identity,) in rows(self.output, "SELECT identity FROM sightings")},
            self.aliases(),
        )
        tombstones = {identity for (identity,) in rows(self.output, "SELECT * FROM tombstones")}
        self.announced |= present | {event["identity"] for event in logged(self.output)}
        assert set(aliases.values()) <= present and not present & (aliases.keys() | tombstones)
        assert self.announced - self.dead <= present | aliases.keys() | tombstones

    @invariant()
    def nothing_names_forgotten_footage(self):
        events = logged(self.output)
        if self.url:
            events += [json.loads(fields[b"json"]) for _, fields in redis.from_url(self.url).xrange("reid:events")]
        named = [part for event in events for part in [event, *event.get("intervals", ())] if "track" in part]
        intervals = [(part["track"], part["start_s"], part.get("end_s", math.inf)) for part in named]
        for track, start_s, end_s in intervals + rows(self.output, "SELECT track, start_s, until_s FROM pins"):
            assert not [moment for moment in self.erased if moment[1] == track and start_s <= moment[2] < end_s]


def test_any_history(tmp_path, url, monkeypatch):
    monkeypatch.setattr("reid_pipeline.maintenance.sites.ORDER_WAIT_S", 0)
    folders = (tmp_path / str(number) for number in count())
    seeded = settings(
        max_examples=10,
        stateful_step_count=20,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # shrinking a failure would take many minutes
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: History(next(folders), url), settings=seeded)
