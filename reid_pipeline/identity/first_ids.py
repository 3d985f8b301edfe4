"""With `identity.revise=false`. The linker goes on revising in private, so that new tracks meet a clean gallery."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from reid_pipeline.identity.chooser import Chooser
from reid_pipeline.identity.ledger import Ledger
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.types import Event

FINAL_WEIGHT = 2.0  # an id that cannot be taken back is worth a short wait for more clips
FINAL_WAIT_S = 3.0


def announce(chooser: Chooser, ledger: Ledger, unsettled: Sequence[Sighting], now_s: float) -> Iterator[Event]:
    """Proposes for each of one camera's waiting tracks the id that its person has been shown under the most."""

    def announced(sighting: Sighting) -> int | None:
        return ledger.identity_at(sighting.track, sighting.start_s)

    def owner(identity: int) -> int | None:
        """An id that was given to two people by mistake stays with the one who has had it the longest."""
        wearers = _seconds(chooser.gallery.within(ledger.intervals_of(identity)), lambda sighting: sighting.identity)
        return max(wearers, key=wearers.__getitem__, default=None)

    for last in unsettled:
        if not last.identity or last.until_s is not None or announced(last):
            continue
        track = [sighting for sighting in unsettled if sighting.track == last.track]
        is_seen = sum(sighting.weight for sighting in track) >= FINAL_WEIGHT or now_s - track[0].start_s >= FINAL_WAIT_S
        if last.is_open and not is_seen:
            continue
        shown = _seconds(chooser.gallery.sightings_of(last.identity), announced)
        worn = {announced(sighting) for sighting in unsettled if sighting.end_s >= track[0].start_s}
        free = (identity for identity, _ in shown.most_common() if identity and identity not in worn)
        known = next((identity for identity in free if owner(identity) == last.identity), None)
        grounds = chooser.explain(chooser.gallery.chain_ending_in(last)).grounds()
        identity = known or ledger.next_identity
        yield Event("matched" if known else "new", now_s, identity, None, last.track, track[0].start_s, **grounds)


def _seconds(sightings: Sequence[Sighting], key: Callable[[Sighting], int | None]) -> Counter[int | None]:
    seconds: Counter[int | None] = Counter()
    for sighting in sightings:
        seconds[key(sighting)] += 1 + round(sighting.end_s - sighting.start_s)
    return seconds
