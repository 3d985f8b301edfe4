"""The online linker. It proposes who each sighting shows, and the ledger turns that into events.

Its whole state is the records that it hands to the store.
"""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.assembly import Assembler
from reid_pipeline.identity.calibration import RECORD, decode_calibration, encode_calibration
from reid_pipeline.identity.chooser import Chain, Choice, Chooser, seen_together
from reid_pipeline.identity.counts import Counts
from reid_pipeline.identity.evidence import Judge
from reid_pipeline.identity.first_ids import announce
from reid_pipeline.identity.gallery import Gallery
from reid_pipeline.identity.learning import learn
from reid_pipeline.identity.ledger import Ledger
from reid_pipeline.identity.purge import Purge
from reid_pipeline.identity.reconcile import reconcile
from reid_pipeline.identity.records import erased_record, read_ledger, take_records
from reid_pipeline.identity.requests import Request, decide
from reid_pipeline.identity.review import REVIEWED, review
from reid_pipeline.identity.sighting import Sighting, decode_sighting, encode_sighting
from reid_pipeline.types import NOBODY, Event, Observation, Track

SETTLE_S = 6.0  # after its end a sighting gets a last look, with what happened next in view
ABANDONED_S = 60.0  # a track that its camera never ended, as after a crash
REVIEW_S = 10
REVIEWED_PER_NEW = 12  # sightings, which bounds the work that a quiet site spends on reviews
SWEEP_S = 60
FIRST_LABEL = 2**40  # private labels lie beyond any id


class Linker:
    def __init__(self, site: SiteConfig, records: Mapping[str, bytes]) -> None:
        self.ledger, self._settings = read_ledger(records), site.identity
        stored = (decode_sighting(record) for key, record in records.items() if key.startswith("sighting/"))
        sightings = sorted(stored, key=lambda sighting: sighting.serial)
        for sighting in sightings if self._settings.revise else ():
            sighting.identity = self.ledger.identity_at(sighting.track, sighting.start_s)
        counters = json.loads(records.get("counters", b"{}"))
        self._assembler = Assembler(site, counters.get("serial", 1), sightings)
        self._now_s: float = counters.get("time_s", 0.0)
        self._clocks: dict[str, float] = counters.get("clocks", {})  # how far each camera has got
        self._swept: float | None = counters.get("swept")
        self._unreviewed: int = counters.get("unreviewed", 0)
        self._last_label: int = counters.get("label", FIRST_LABEL)
        self._purge: Purge | None = None
        self._counts = Counts(records)
        self._stored = decode_calibration(records[RECORD]) if RECORD in records else None
        self.gallery = Gallery(sightings, self._stored)
        self._chooser = Chooser(self.gallery, Judge(site, self._counts))
        self._unsettled: dict[str, list[Sighting]] = defaultdict(list)  # by camera
        for sighting in sightings:
            if not sighting.is_settled:
                self._unsettled[sighting.camera].append(sighting)

    def link(self, observation: Observation) -> list[Event]:
        proposals = self._propose(self._without_forgotten(observation))
        if not self._settings.revise:
            list(proposals)  # they change the gallery, and are told to nobody
            proposals = announce(self._chooser, self.ledger, self._unsettled[observation.camera], self._now_s)
        return self.ledger.accept(proposals)

    def adopt(self, regrouped: Chooser, replica: Ledger) -> list[Event]:
        """Takes over the offline pass's people. Those whom users have corrected neither gain nor lose a sighting."""
        known = self.ledger.over(replica)
        shown = {s: known.identity_at(s.track, s.start_s) for s in regrouped.gallery.sightings.values()}
        corrected = {identity for s, identity in shown.items() if known.is_pinned(s.track, s.start_s)}
        before = {sighting: identity for sighting, identity in shown.items() if identity not in corrected}
        return self._enact(known.accept(reconcile(regrouped, before, lambda: known.next_identity, self._now_s)))

    def answer(self, request: Request) -> list[Event]:
        """Raises InputError, with nothing changed, if the request is rejected."""
        ends_s = (sighting.end_s for sighting in self.gallery.sightings.values())
        events = self._enact(decide(self.ledger, request, max([self._now_s, request.seen_to_s, *ends_s])))
        if request.kind != "forget":
            return events
        (forgotten,) = events
        self._purge = Purge(self.ledger.intervals_of(NOBODY), {forgotten.identity, *forgotten.aliases})
        return [replace(forgotten, intervals=())]  # which would keep their route

    def expire(self, before_s: float, purge: Purge | None) -> list[Event]:
        """Applies retention, which also reaches the sightings of a camera whose own time has stopped."""
        self._drop([sighting for sighting in self.gallery.sightings.values() if sighting.end_s < before_s])
        self._let_go(purge.results_s if purge else -math.inf)
        self._purge = purge
        return []

    def take_changes(self) -> tuple[dict[str, bytes | None], Purge | None]:
        """Returns the records that differ since the last call, with None for those that are gone, and what to purge."""
        counters = {
            "serial": self._assembler.next_serial,
            "time_s": self._now_s,
            "clocks": self._clocks,
            "swept": self._swept,
            "unreviewed": self._unreviewed,
            "label": self._last_label,
        }
        changes = take_records(self.ledger) | self._counts.take_changes() | {"counters": json.dumps(counters).encode()}
        for serial in sorted(self.gallery.changed):
            sighting = self.gallery.sightings.get(serial)
            changes[f"sighting/{serial}"] = encode_sighting(sighting) if sighting else None
        self.gallery.changed.clear()
        if self._stored is not self.gallery.calibration:
            self._stored = self.gallery.calibration
            changes[RECORD] = encode_calibration(self._stored)
        purge, self._purge = self._purge, None
        return changes | (erased_record(self.ledger) if purge else {}), purge

    def _propose(self, observation: Observation) -> Iterator[Event]:
        before_s, self._now_s = self._now_s, observation.time_s
        camera_before_s = self._clocks.get(observation.camera, self._now_s)
        self._clocks[observation.camera] = self._now_s
        # 1. Once a minute, let go of what can no longer be matched.
        if camera_before_s // SWEEP_S < (minute := self._now_s // SWEEP_S) != self._swept:
            self._swept = minute
            self._sweep()
        # 2. Grow the sightings, and weigh those of which there is news.
        grown = self._absorb(observation)
        newest = [sighting for sighting in grown if sighting.until_s is None]
        unnamed = [self.gallery.chain_ending_in(sighting) for sighting in newest if sighting.identity is None]
        ready = [chain for chain in unnamed if not chain[-1].is_open or any(sighting.weight for sighting in chain)]
        settling = self._settling(observation.camera)
        yield from self._decide_and_revise(ready, grown, settling)
        # 3. Learn the site's routes from those that are over.
        for sighting in settling:
            learn(self._chooser.judge, self._chooser, sighting)
            self.gallery.settle(sighting)
        # 4. Now and then, regroup the newest from scratch.
        self._unreviewed += len(settling)
        is_worth_it = REVIEWED_PER_NEW * self._unreviewed >= min(len(self.gallery.sightings), REVIEWED) > 0
        if is_worth_it and before_s // REVIEW_S < self._now_s // REVIEW_S:
            self._unreviewed = 0
            for event in reconcile(*review(self._chooser, self._is_pinned), self._new_identity, self._now_s):
                self._follow(event)
                yield event

    def _enact(self, events: list[Event]) -> list[Event]:
        for event in events:
            self.ledger.apply(event)
            self._follow(event)
        return events

    def _follow(self, event: Event) -> None:
        if event.kind == "forgotten":
            self._drop(self.gallery.within(self.ledger.intervals_of(NOBODY)))
            self.gallery.drop_index()
            return
        if event.kind == "merged" and event.previous:
            self.gallery.merge(event.previous, into=event.identity)
        for sighting in self.gallery.within(event.moved):
            self.gallery.assign(sighting, event.identity)

    def _new_identity(self) -> int:
        """The ledger takes each proposal before the next is made, so its next id is always free."""
        if self._settings.revise:
            return self.ledger.next_identity
        self._last_label += 1
        return self._last_label

    def _is_pinned(self, *sightings: Sighting) -> bool:
        return any(self.ledger.is_pinned(sighting.track, sighting.start_s) for sighting in sightings)

    def _sweep(self) -> None:
        """Each sighting goes by its own camera's time, since one wrong clock must not wipe them all."""
        window_s = max(self._settings.match_window.total_seconds(), ABANDONED_S)
        self._drop([s for s in self.gallery.sightings.values() if s.end_s < self._clocks.get(s.camera, 0) - window_s])
        self._let_go(-math.inf)

    def _let_go(self, erased_before_s: float) -> None:
        erased = {each.track for each in self.ledger.intervals_of(NOBODY) if each.start_s >= erased_before_s}
        self.ledger.let_go(erased.union(self.gallery.tracks))

    def _drop(self, sightings: Sequence[Sighting]) -> None:
        for sighting in sightings:
            self._assembler.close(sighting)
            if not sighting.is_settled:
                self._unsettled[sighting.camera].remove(sighting)
            self.gallery.forget(sighting)
        if sightings:  # the calibration holds traces of their embeddings
            self.gallery.recalibrate()

    def _without_forgotten(self, observation: Observation) -> Observation:
        """Somebody who is forgotten while in view stays so for the rest of their track."""
        numbers = {*observation.boxes["track"].tolist(), *(clip.track for clip in observation.clips)}
        tracks = [Track(observation.camera, observation.startup, number) for number in numbers]
        rest = observation.without(self.ledger.intervals_of(NOBODY, tracks))
        if len(rest.clips) < len(observation.clips):
            self._purge = Purge(self.ledger.intervals_of(NOBODY))
        return rest

    def _absorb(self, observation: Observation) -> list[Sighting]:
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
        if growth.clips and self.gallery.is_outgrown(observation.camera):
            self.gallery.recalibrate()
        clipped, shown = {s for s, _ in growth.clips}, Counter(s.identity for s in growth.sightings)

        def has_news(sighting: Sighting) -> bool:
            is_in_doubt = sighting.identity is None or shown[sighting.identity] > 1
            return is_in_doubt or sighting in clipped or bool(sighting.floor) or not sighting.is_open

        return list(filter(has_news, growth.sightings))

    def _settling(self, camera: str) -> list[Sighting]:
        unsettled = self._unsettled[camera]
        due = [s for s in unsettled if self._now_s - s.end_s > (ABANDONED_S if s.is_open else SETTLE_S)]
        for sighting in due:
            self._assembler.close(sighting)
            unsettled.remove(sighting)
        return due

    def _decide_and_revise(
        self, ready: list[Chain], grown: list[Sighting], settling: list[Sighting]
    ) -> Iterator[Event]:
        """Moves single sightings, then the tracks that they end, then whole people where two ids may be one."""
        contested = yield from self._decide(ready + [[sighting] for sighting in grown if sighting.identity])
        chains = [self.gallery.chain_ending_in(s) for s in grown if s.identity and s.until_s is None]
        if any(len(chain) > 1 for chain in chains):
            contested += yield from self._decide(chains)
        for sighting in settling:
            if sighting.identity:
                yield from self._decide([[sighting]])
        for identity in sorted({sighting.identity for sighting in contested + settling if sighting.identity}):
            # Somebody with one sighting has just been weighed as that sighting.
            choice = self._chooser.best_merge(identity) if len(self.gallery.sightings_of(identity)) > 1 else None
            if choice and not all(
                self._is_pinned(*self.gallery.sightings_of(side or NOBODY)) for side in (identity, choice.identity)
            ):
                yield self._merge(identity, choice)

    def _decide(self, chains: Sequence[Chain]) -> Generator[Event, None, list[Sighting]]:
        """Returns the sightings that could as well show another person."""
        contested = []
        # Newest first: where a track changed hands, it is the later part that gets the other id.
        for together in reversed(seen_together([chain for chain in chains if not self._is_pinned(*chain)])):
            choices = list(zip(together, self._chooser.choose(together), strict=True))
            contested += [chain[-1] for chain, choice in choices if choice.has_rival]
            merges = []
            for chain, choice in [
                (chain, c) for chain, c in choices if c.identity is None or c.identity != chain[0].identity
            ]:
                own = chain[0].identity
                if own and choice.identity and len(chain) == len(self.gallery.people[own].sightings):
                    merges.append((own, choice))  # last, once whoever had that id here has left it
                else:
                    yield self._move(chain, choice)
            yield from (self._merge(*merge) for merge in merges)
        return contested

    def _move(self, chain: Chain, choice: Choice) -> Event:
        first, previous = chain[0], chain[0].identity
        before = self.gallery.people[choice.identity].neighbours(first)[0] if choice.identity else None
        identity = choice.identity or self._new_identity()
        for sighting in chain:
            self.gallery.assign(sighting, identity)
        return Event(
            kind="split" if previous else "matched" if choice.identity else "new",
            time_s=self._now_s,
            identity=identity,
            previous=previous,
            track=first.track,
            start_s=first.start_s,
            end_s=chain[-1].until_s,
            from_camera=before.camera if before else None,
            **choice.grounds(),
        )

    def _merge(self, identity: int, choice: Choice) -> Event:
        assert choice.identity is not None
        older, younger = sorted((identity, choice.identity))
        self.gallery.merge(younger, into=older)
        return Event("merged", self._now_s, older, younger, **choice.grounds())
