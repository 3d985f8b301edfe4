"""The ledger and requests as a store holds them."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import astuple, replace
from typing import Any

from reid_pipeline.codec import decode_intervals
from reid_pipeline.identity.ledger import Correction, Ledger, Table
from reid_pipeline.identity.requests import Request
from reid_pipeline.types import NOBODY, Track

LEDGER = "ledger"  # the record of its counters, and how the keys of its entries begin
ERASED = "erased"  # all forgotten intervals in one list with no ids, for replicas that were away


def read_ledger(records: Mapping[str, Any]) -> Ledger:
    ledger = _ledger_of(json.loads(record) for key, record in records.items() if key.startswith(f"{LEDGER}/"))
    ledger.next_identity, ledger.horizon = json.loads(records.get(LEDGER) or "[1, 0]")
    return ledger


def take_records(ledger: Ledger) -> dict[str, bytes | None]:
    """Returns the records that differ since the last call. None stands for one that is gone."""
    records: dict[str, bytes | None] = {LEDGER: _bytes([ledger.next_identity, ledger.horizon])}
    for table, key in ledger.changed:
        value = getattr(ledger, table).get(key)
        records[f"{LEDGER}/{table}/{json.dumps(key)}"] = None if value is None else _bytes(_entry(table, key, value))
    ledger.changed.clear()
    return records


def erased_record(ledger: Ledger) -> dict[str, bytes | None]:
    return {ERASED: _bytes(ledger.intervals_of(NOBODY))}


def encode_request(request: Request) -> str:
    return json.dumps(vars(request) | {"seen": [_entry(*entry) for entry in request.seen.entries()]})


def decode_request(text: str) -> Request:
    fields = json.loads(text)
    moment = fields["moment"] and (Track(*fields["moment"][0]), fields["moment"][1])
    identities, seen = tuple(fields["identities"]), _ledger_of(fields["seen"])
    return Request(**fields | {"identities": identities, "seen": seen, "moment": moment})


def _entry(table: Table, key: Any, value: Any) -> list[Any]:
    if table == "tracks":
        value = [[interval.start_s, interval.end_s, identity] for interval, identity in value.items()]
    return [table, key, astuple(value) if table == "corrections" else value]


def _ledger_of(entries: Iterable[Any]) -> Ledger:
    ledger = Ledger()
    for table, key, value in entries:
        if table == "tracks":
            intervals = decode_intervals((key, start_s, end_s) for start_s, end_s, _ in value)
            key, value = Track(*key), dict(zip(intervals, (identity for *_, identity in value), strict=True))
        elif table == "corrections":
            made = Correction(*value)
            moved, stayed = decode_intervals(made.moved), decode_intervals(made.stayed)
            value = replace(made, moved=moved, stayed=stayed, aliases=tuple(made.aliases))
        ledger.put(table, key, value)
    ledger.changed.clear()
    return ledger


def _bytes(value: Any) -> bytes:
    return json.dumps(value).encode()
