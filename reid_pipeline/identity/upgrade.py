"""Reading a store of format 1, in which each sighting of the gallery held its own id and pins."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping

from reid_pipeline.codec import decode_intervals, pack, unpack
from reid_pipeline.identity.ledger import Correction, Ledger
from reid_pipeline.identity.records import LEDGER, encode_request, erased_record, take_records
from reid_pipeline.identity.requests import Request
from reid_pipeline.types import NOBODY, Event, Interval, Track

REQUESTS = {"merged": "merge", "split": "split", "staff": "staff", "forgotten": "forget"}


def upgrade_records(records: Mapping[str, bytes], revises: bool) -> dict[str, bytes | None]:
    """Returns the changes that make a gallery current. There are none if it is."""
    if LEDGER in records or "counters" not in records:
        return {}
    counters, ledger = json.loads(records["counters"]), Ledger()
    pins: dict[str, list[Interval]] = defaultdict(list)
    changes: dict[str, bytes | None] = {key: None for key in records if key.startswith("route/")}  # learnt anew
    for key in (key for key in records if key.startswith("sighting/")):
        fields, blobs = unpack(records[key])
        interval = Interval(Track(*fields["track"]), fields["start_s"], fields["until_s"] or math.inf)
        if identity := fields.pop("announced") or (revises and fields["identity"]):
            ledger.apply(Event("matched", 0, identity).about(interval))
        for name in fields.pop("pins"):
            pins[name].append(interval)
        changes[key] = pack(fields, blobs)
    for name, own in pins.items():  # the results know the rest of each, and a request to undo it brings that along
        ledger.put("corrections", name, Correction("pinned", NOBODY, None, 0, counters["time_s"], stayed=tuple(own)))
    for interval in decode_intervals(counters["muted"]):
        ledger.apply(Event("matched", 0, NOBODY).about(interval))
    ledger.next_identity = counters["identity"]
    return changes | take_records(ledger) | erased_record(ledger)


def upgrade_request(text: str) -> str:
    """Translates a request that was left waiting. An undo is rejected, and has to be asked for again."""
    if "stretches" not in (old := json.loads(text)):
        return text
    seen, intervals = Ledger(), decode_intervals(old["stretches"])
    for interval in intervals if old["kind"] == "forgotten" else ():
        seen.apply(Event("matched", 0, old["identity"]).about(interval))
    identities = tuple(filter(None, (old["identity"], old["previous"])))
    kind, name = (REQUESTS[old["kind"]], old["name"]) if old["kind"] in REQUESTS else ("undo", "")
    moment = (intervals[0].track, intervals[0].start_s) if intervals else None
    return encode_request(Request(kind, name, identities, seen, old["after"] or 0, old["made_s"] or 0, moment))  # type: ignore[arg-type]
