"""What the linker has learnt of a site's routes and views is a table of counts."""

import json
from collections.abc import Mapping

RECORDS = "counts/"  # how the keys of their records begin

Key = tuple[str | int, ...]


class Counts:
    def __init__(self, records: Mapping[str, bytes]) -> None:
        stored = (name for name in records if name.startswith(RECORDS))
        self._counts = {tuple(json.loads(name.removeprefix(RECORDS))): float(records[name]) for name in stored}
        self._changed: dict[Key, None] = {}

    def __getitem__(self, key: Key) -> float:
        return self._counts.get(key, 0.0)

    def add(self, key: Key, amount: float) -> None:
        if amount:
            self._counts[key] = self._counts.get(key, 0.0) + amount
            self._changed[key] = None

    def take_changes(self) -> dict[str, bytes]:
        changed, self._changed = self._changed, {}
        return {RECORDS + json.dumps(key): b"%r" % float(self[key]) for key in changed}
