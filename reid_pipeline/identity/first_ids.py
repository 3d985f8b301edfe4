"""With `identity.revise=false`. The linker goes on revising in private, so that new tracks meet a clean gallery."""

from collections import Counter
from collections.abc import Callable, Sequence

from reid_pipeline.identity.chooser import Chooser
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.types import Event

FINAL_WEIGHT = 2.0  # an id that cannot be taken back is worth a short wait for more clips
FINAL_WAIT_S = 3.0


def announce(
    chooser: Chooser, unsettled: Sequence[Sighting], unused_id: Callable[[int], int], now_s: float
) -> list[Event]:
    """Give one camera's waiting tracks the id that their person has been shown under the most."""
    events = []
    for last in unsettled:
        if last.announced or not last.identity or last.until_s is not None:
            continue
        track = [sighting for sighting in unsettled if sighting.track == last.track]
        is_seen = sum(sighting.weight for sighting in track) >= FINAL_WEIGHT or now_s - track[0].start_s >= FINAL_WAIT_S
        if last.is_open and not is_seen:
            continue
        shown: Counter[int] = Counter()
        for sighting in chooser.gallery.sightings_of(last.identity):
            if sighting.announced:
                shown[sighting.announced] += 1 + round(sighting.end_s - sighting.start_s)
        worn = {sighting.announced for sighting in unsettled if sighting.end_s >= track[0].start_s}
        known = next((identity for identity, _ in shown.most_common() if identity not in worn), None)
        identity = known or unused_id(last.identity)
        for sighting in track:
            sighting.announced = identity
            chooser.gallery.changed.add(sighting.serial)
        grounds = chooser.explain(chooser.gallery.run_ending_in(last)).grounds()
        events.append(
            Event("matched" if known else "new", now_s, identity, None, last.track, track[0].start_s, **grounds)
        )
    return events
