"""With `identity.revise=false`. The linker goes on revising in private, so that new tracks meet a clean gallery."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from reid_pipeline.identity.chooser import Chain, Chooser
from reid_pipeline.identity.ledger import Ledger
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.types import Event

WAIT_S = 3  # an id that cannot be taken back is worth a short wait for more clips


def announce(chooser: Chooser, ledger: Ledger, unsettled: Sequence[Sighting], now_s: float) -> Iterator[Event]:
    """Proposes ids for one camera's new tracks, and for those that have gone on with another person after a cut."""

    def announced(sighting: Sighting) -> int | None:
        return ledger.identity_at(sighting.track, sighting.start_s)

    def owner(identity: int) -> int | None:
        """An id that was given to two people by mistake stays with the one who has had it the longest."""
        worn = (sighting for sighting in chooser.gallery.within(ledger.intervals_of(identity)) if sighting not in due)
        wearers = _seconds(worn, lambda sighting: sighting.identity)
        return max(wearers, key=wearers.__getitem__, default=None)

    tracks = (_due(ledger, last, unsettled, now_s) for last in unsettled)
    chains = [list(chain) for track in tracks for _, chain in groupby(track, lambda sighting: sighting.identity)]
    due = {sighting for chain in chains for sighting in chain}
    for chain in chains:
        first, person = chain[0], chain[-1].identity or 0
        shown = _seconds((s for s in chooser.gallery.sightings_of(person) if s not in due), announced)
        taken = {announced(s) for s in unsettled if s not in due and s.end_s >= first.start_s}
        own = (identity for identity, _ in shown.most_common() if identity and identity not in taken)
        known = next((identity for identity in own if owner(identity) == person), None)
        if (kept := announced(first)) and not known and kept not in taken and owner(kept) == person:
            known = kept
        due -= set(chain)
        if not known or known != kept:
            grounds = chooser.explain(chooser.gallery.chain_ending_in(chain[-1])).grounds()
            identity = known or ledger.next_identity
            yield Event("matched" if known else "new", now_s, identity, None, first.track, first.start_s, **grounds)


def _due(ledger: Ledger, last: Sighting, unsettled: Sequence[Sighting], now_s: float) -> Chain:
    """Returns the sightings at the end of a track whose id is to be fixed now, if there are any."""
    if not last.identity or last.until_s is not None:
        return []
    track = [sighting for sighting in unsettled if sighting.track == last.track]
    if intervals := ledger.tracks.get(last.track):
        fixed_s = max(now_s - WAIT_S - 1, *(interval.start_s for interval in intervals))
        track = [s for s in track if s.start_s > fixed_s and not ledger.is_pinned(s.track, s.start_s)]
        track = track[next((n for n, s in enumerate(track) if s.identity == last.identity), len(track)) :]
    return track if track and (not last.is_open or now_s - track[0].start_s >= WAIT_S) else []


def _seconds(sightings: Iterable[Sighting], key: Callable[[Sighting], int | None]) -> Counter[int | None]:
    seconds: Counter[int | None] = Counter()
    for sighting in sightings:
        seconds[key(sighting)] += 1 + round(sighting.end_s - sighting.start_s)
    return seconds
