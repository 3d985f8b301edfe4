"""The online linker: observations in, events out. Its whole state is the records that it hands to the store."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from reid_pipeline.codec import decode_stretches
from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.assembly import Assembler
from reid_pipeline.identity.chooser import Choice, Chooser, Run, seen_together
from reid_pipeline.identity.corrections import Corrector, is_pinned
from reid_pipeline.identity.evidence import Judge
from reid_pipeline.identity.first_ids import announce
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.learning import learn_overlaps, learn_transits
from reid_pipeline.identity.reconcile import Before, reconcile
from reid_pipeline.identity.review import review
from reid_pipeline.identity.routes import Routes
from reid_pipeline.identity.sighting import Sighting, decode_sighting, encode_sighting
from reid_pipeline.types import Event, Observation, Request, Stretch

SETTLE_S = 6.0  # after its end a sighting gets a last look, with what happened next in view
ABANDONED_S = 60.0  # a track that its camera never ended, as after a crash
YOUNG_S = 2.0  # a sighting is weighed at each observation for this long
RECHECK_S = 8.0  # and then this often, unless there is news of it
REVIEW_S = 10
SWEEP_S = 60


class Linker:
    def __init__(self, site: SiteConfig, records: Mapping[str, bytes]) -> None:
        stored = (decode_sighting(record) for key, record in records.items() if key.startswith("sighting/"))
        sightings = sorted(stored, key=lambda sighting: sighting.serial)
        counters = json.loads(records.get("counters", b"{}"))
        self._settings = site.identity
        self._assembler = Assembler(site, counters.get("serial", 1), sightings)
        self._next_identity: int = counters.get("identity", 1)
        self._now_s: float = counters.get("time_s", 0.0)
        self._clocks: dict[str, float] = counters.get("clocks", {})  # how far each camera has got
        self._swept: float | None = counters.get("swept")
        self._last_announced: int = counters.get("announced", 0)
        self._unreviewed: int = counters.get("unreviewed", 0)
        self._muted = list(decode_stretches(counters.get("muted", ())))  # the rest of forgotten people's open tracks
        self._erased: list[Stretch] = []
        self._routes = Routes(site, records)
        self.gallery = Gallery(sightings)
        self._chooser = Chooser(self.gallery, Judge(site, self._routes))
        self._unsettled: dict[str, list[Sighting]] = defaultdict(list)  # by camera
        for sighting in sightings:
            if not sighting.is_settled:
                self._unsettled[sighting.camera].append(sighting)

    def link(self, observation: Observation) -> list[Event]:
        if self._muted:
            observation = self._unmuted(observation)
        before_s, self._now_s = self._now_s, observation.time_s
        camera_before_s = self._clocks.get(observation.camera, self._now_s)
        self._clocks[observation.camera] = self._now_s
        minute = self._now_s // SWEEP_S
        if camera_before_s // SWEEP_S < minute != self._swept:
            self._swept = minute
            self._expire()
        grown = self._absorb(observation, camera_before_s)
        newest = [sighting for sighting in grown if sighting.until_s is None]
        unnamed = [self.gallery.run_ending_in(sighting) for sighting in newest if sighting.identity is None]
        ready = [run for run in unnamed if not run[-1].is_open or any(sighting.weight for sighting in run)]
        settling = self._settling(observation.camera)
        events = list(self._decide_and_revise(ready, grown, settling))
        for sighting in settling:
            learn_overlaps(self._routes, self.gallery, sighting)
            learn_transits(self._routes, self.gallery, sighting)
            self.gallery.settle(sighting)
        self._unreviewed += len(settling)
        if self._unreviewed and before_s // REVIEW_S < self._now_s // REVIEW_S:
            self._unreviewed = 0
            events += reconcile(*review(self._chooser), self.gallery, self._new_identity, self._now_s)
        if self._settings.revise:
            return events
        return announce(self._chooser, self._unsettled[observation.camera], self._unannounced, self._now_s)

    def adopt(self, regrouped: Chooser, before: Before) -> list[Event]:
        """Take over the people of the offline pass, under the ids that were announced for them."""
        unrevised = [sighting for sighting in self.gallery.sightings.values() if sighting.announced]
        for sighting in unrevised:
            self.gallery.assign(sighting, sighting.announced)
        events = reconcile(regrouped, before, self.gallery, self._new_identity, self._now_s)
        for sighting in unrevised:
            sighting.announced = sighting.identity
        self._last_announced = self._next_identity - 1
        return events

    def answer(self, request: Request) -> list[Event]:
        if request.kind == "reserved":
            self._next_identity = max(self._next_identity, request.identity + 1)
            self._last_announced = max(self._last_announced, request.identity)
            return []
        corrector = Corrector(self.gallery, lambda: self._unannounced(self._new_identity()), self._settings.revise)
        if request.kind != "forgotten":
            return corrector.correct(request, self._now_s)
        sightings = list(dict.fromkeys(corrector.shown_as(request.identity) + corrector.within(request.stretches)))
        self._erased += [*request.stretches, *(Stretch(s.track, s.start_s, s.until_s or math.inf) for s in sightings)]
        self._muted += [Stretch(s.track, s.start_s) for s in sightings if s.is_open]
        self._drop(sightings)
        self.gallery.drop_index()
        return [Event("forgotten", self._now_s, request.identity, made_s=request.made_s)]

    def expire_before(self, time_s: float) -> list[Event]:
        """Retention, which also reaches the sightings of a camera whose own time has stopped."""
        self._drop([sighting for sighting in self.gallery.sightings.values() if sighting.end_s < time_s])
        return []

    def take_erased(self) -> list[Stretch]:
        """Forgotten people's stretches that the store's observations may hold, since the last call."""
        erased, self._erased = self._erased, []
        return erased

    def take_changes(self) -> dict[str, bytes | None]:
        """The records that differ since the last call. None stands for one that is gone."""
        counters = {
            "serial": self._assembler.next_serial,
            "identity": self._next_identity,
            "time_s": self._now_s,
            "announced": self._last_announced,
            "clocks": self._clocks,
            "swept": self._swept,
            "unreviewed": self._unreviewed,
            "muted": self._muted,
        }
        changes: dict[str, bytes | None] = {"counters": json.dumps(counters).encode(), **self._routes.take_changes()}
        for serial in sorted(self.gallery.changed):
            sighting = self.gallery.sightings.get(serial)
            changes[f"sighting/{serial}"] = encode_sighting(sighting) if sighting else None
        self.gallery.changed.clear()
        return changes

    def _new_identity(self) -> int:
        self._next_identity += 1
        return self._next_identity - 1

    def _unannounced(self, identity: int) -> int:
        """The private id itself if it cannot have been announced, so that ids count up without many gaps."""
        self._last_announced = identity if identity > self._last_announced else self._new_identity()
        return self._last_announced

    def _expire(self) -> None:
        """Forget what can no longer be matched, by its own camera's time: one wrong clock must not wipe them all."""
        window_s = max(self._settings.match_window.total_seconds(), ABANDONED_S)
        self._drop([s for s in self.gallery.sightings.values() if s.end_s < self._clocks.get(s.camera, 0) - window_s])

    def _drop(self, sightings: Iterable[Sighting]) -> None:
        for sighting in sightings:
            self._assembler.close(sighting)
            if not sighting.is_settled:
                self._unsettled[sighting.camera].remove(sighting)
            self.gallery.forget(sighting)

    def _unmuted(self, observation: Observation) -> Observation:
        rest = observation.without(self._muted)
        if len(rest.clips) < len(observation.clips):
            self._erased += self._muted
        ended = {(observation.camera, observation.startup, number) for number in observation.ended}
        self._muted = [stretch for stretch in self._muted if stretch.track not in ended]
        return rest

    def _absorb(self, observation: Observation, before_s: float) -> list[Sighting]:
        """Returns the sightings that are worth weighing again. Most have only gone on for another second."""
        growth = self._assembler.take(observation)
        for sighting in growth.sightings:
            is_new = sighting.serial not in self.gallery.sightings
            self.gallery.touch(sighting)
            if is_new:
                self._unsettled[sighting.camera].append(sighting)
                if sighting.follows:  # a track keeps its id across a cut until something speaks against it
                    self.gallery.assign(sighting, self.gallery.sightings[sighting.follows].identity)
        for sighting, clip in growth.clips:
            self.gallery.add_clip(sighting, clip)
        clipped, shown = {s for s, _ in growth.clips}, Counter(s.identity for s in growth.sightings)

        def has_news(sighting: Sighting) -> bool:
            age_s, last_age_s = self._now_s - sighting.start_s, before_s - sighting.start_s
            is_due = age_s < YOUNG_S or last_age_s // RECHECK_S < age_s // RECHECK_S
            is_in_doubt = sighting.identity is None or shown[sighting.identity] > 1
            return is_due or is_in_doubt or sighting in clipped or bool(sighting.floor) or not sighting.is_open

        return list(filter(has_news, growth.sightings))

    def _settling(self, camera: str) -> list[Sighting]:
        unsettled = self._unsettled[camera]
        due = [s for s in unsettled if self._now_s - s.end_s > (ABANDONED_S if s.is_open else SETTLE_S)]
        for sighting in due:
            self._assembler.close(sighting)
            unsettled.remove(sighting)
        return due

    def _decide_and_revise(self, ready: list[Run], grown: list[Sighting], settling: list[Sighting]) -> Iterator[Event]:
        """Move single sightings, then the tracks that they end, then whole people."""
        yield from self._decide(ready + [[sighting] for sighting in grown if sighting.identity])
        runs = [self.gallery.run_ending_in(s) for s in grown if s.identity and s.until_s is None]
        if any(len(run) > 1 for run in runs):
            yield from self._decide(runs)
        for sighting in settling:
            if sighting.identity:
                yield from self._decide([[sighting]])
        for identity in sorted({sighting.identity for sighting in grown + settling if sighting.identity}):
            # Somebody with one sighting has just been weighed as that sighting.
            choice = self._chooser.best_merge(identity) if len(self.gallery.sightings_of(identity)) > 1 else None
            if choice and not all(is_pinned(self.gallery.sightings_of(side)) for side in (identity, choice.identity)):
                yield self._merge(identity, choice)

    def _decide(self, runs: Sequence[Run]) -> Iterator[Event]:
        # Newest first: where a track changed hands, it is the later part that gets the other id.
        for together in reversed(seen_together([run for run in runs if not is_pinned(run)])):
            choices = zip(together, self._chooser.choose(together), strict=True)
            merges = []
            for run, choice in [(run, c) for run, c in choices if c.identity is None or c.identity != run[0].identity]:
                own = run[0].identity
                if own and choice.identity and len(run) == len(self.gallery.people[own].sightings):
                    merges.append((own, choice))  # last, once whoever had that id here has left it
                else:
                    yield self._move(run, choice)
            yield from (self._merge(*merge) for merge in merges)

    def _move(self, run: Run, choice: Choice) -> Event:
        first, previous = run[0], run[0].identity
        before = self.gallery.people[choice.identity].neighbours(first)[0] if choice.identity else None
        identity = choice.identity or self._new_identity()
        for sighting in run:
            self.gallery.assign(sighting, identity)
        return Event(
            kind="split" if previous else "matched" if choice.identity else "new",
            time_s=self._now_s,
            identity=identity,
            previous=previous,
            track=first.track,
            start_s=first.start_s,
            end_s=run[-1].until_s,
            from_camera=before.camera if before else None,
            **choice.grounds(),
        )

    def _merge(self, identity: int, choice: Choice) -> Event:
        assert choice.identity is not None
        older, younger = sorted((identity, choice.identity))
        self.gallery.merge(younger, into=older)
        return Event("merged", self._now_s, older, younger, **choice.grounds())
