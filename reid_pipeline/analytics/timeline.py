"""When the results have footage, and when they have people, for the marks under a player."""

from dataclasses import dataclass

from reid_pipeline.analytics.reader import OBSERVATION_S, Reader
from reid_pipeline.analytics.visits import joined

STEPS = 1000  # about as many as the slider has pixels


@dataclass(frozen=True)
class Timeline:
    footage: list[tuple[float, float]]  # start_s and end_s
    people: list[tuple[float, float]]


def timeline(reader: Reader) -> Timeline:
    if (extent := reader.extent()) is None:
        return Timeline([], [])
    step_s = max(extent.end_s - extent.start_s, 1) / STEPS
    people = reader.db.execute(
        "SELECT min(start_s), max(end_s) FROM sightings WHERE identity NOT IN fixtures "
        "GROUP BY cast(start_s / ? AS INTEGER)",
        [step_s],
    )
    return Timeline(
        joined(_footage(reader, extent.start_s, max(step_s, OBSERVATION_S)), step_s), joined(people, step_s)
    )


def _footage(reader: Reader, start_s: float, step_s: float) -> list[tuple[float, float]]:
    """Hops through the index of observations, so that weeks cost as little as an hour."""
    spans, end_s = [], start_s - 1
    while (first_s := reader.value("SELECT min(time_s) FROM observations WHERE time_s > ?", end_s)) is not None:
        begins_s = end_s if first_s - end_s <= OBSERVATION_S else first_s - 1
        end_s = reader.value("SELECT max(time_s) FROM observations WHERE time_s <= ?", first_s + step_s)
        spans.append((max(begins_s, start_s), end_s))
    return spans
