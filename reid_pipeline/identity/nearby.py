"""Finding the sightings that were close to one in place and time."""

from collections import defaultdict
from collections.abc import Hashable

from reid_pipeline.identity.geometry import NEAR_S
from reid_pipeline.identity.sighting import Sighting

CELL_M = 2.0
CELL_TICKS = 4


class Nearby:
    """A grid over each camera's time, and one over the floor and time."""

    def __init__(self) -> None:
        self._cells: dict[Hashable, set[Sighting]] = defaultdict(set)

    def add(self, sighting: Sighting) -> None:
        """Again whenever it has grown."""
        for cell in _cells(sighting, 0, [0]):
            self._cells[cell].add(sighting)

    def remove(self, sighting: Sighting) -> None:
        for cell in _cells(sighting, 0, [0]):
            self._cells[cell].discard(sighting)
            if not self._cells[cell]:
                del self._cells[cell]

    def identities(self, sighting: Sighting) -> set[int]:
        cells = (self._cells.get(cell, ()) for cell in _cells(sighting, NEAR_S, [-CELL_M / 4, CELL_M / 4]))
        return {other.identity for cell in cells for other in cell if other.identity is not None}


def _cells(sighting: Sighting, margin_s: float, shifts_m: list[float]) -> set[Hashable]:
    first, last = int((sighting.start_s - margin_s) // NEAR_S), int((sighting.end_s + margin_s) // NEAR_S)
    cells: set[Hashable] = {(sighting.camera, step) for step in range(first, last + 1)}
    return cells | {
        (tick // CELL_TICKS, (x + right) // CELL_M, (y + down) // CELL_M)
        for tick, (x, y) in sighting.floor.items()
        for right in shifts_m
        for down in shifts_m
    }
