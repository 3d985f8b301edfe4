"""Dividing a period into steps, on round times of the site's clock."""

import math
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from reid_pipeline.analytics.reader import Period

HOUR_S, DAY_S = 3600, 86400
STEPS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, HOUR_S, 3 * HOUR_S, 6 * HOUR_S, DAY_S, 7 * DAY_S)
MOST_STEPS = 100  # so a day of 25 hours has the steps of any other


def step_for(period: Period, least_s: float = 0) -> int:
    least_s = max((period.end_s - period.start_s) / MOST_STEPS, least_s)
    return next((step_s for step_s in STEPS_S if step_s >= least_s), math.ceil(least_s / DAY_S) * DAY_S)


def edges(period: Period, step_s: int, zone: ZoneInfo) -> list[float]:
    """Returns a period's ends and the round times between them. Steps over an hour follow the clock's changes."""
    start_s, end_s = period.start_s, period.end_s
    midnight = datetime.fromtimestamp(start_s, zone).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    first = int((start_s - midnight.timestamp()) // step_s)
    round_s = (
        (midnight + timedelta(seconds=n * step_s)).timestamp() if step_s > HOUR_S else midnight.timestamp() + n * step_s
        for n in range(first - 1, first + int((end_s - start_s) // step_s) + 4)
    )
    return sorted({start_s, end_s, *(time_s for time_s in round_s if start_s < time_s < end_s)})


def hour_of(time_s: float, zone: ZoneInfo) -> float:
    """Returns when the hour on the site's clock began. In India that is on no hour of UTC."""
    local = datetime.fromtimestamp(time_s // 1, zone)
    return time_s // 1 - 60 * local.minute - local.second
