"""Links to the user's own recorder."""

import math
from datetime import datetime

from reid_pipeline.analytics.reader import Period, Reader
from reid_pipeline.config.places import playback_url

LEAD_IN_S = 2.0  # a recorder starts playing this much earlier


def recorder_link(reader: Reader, camera: str, period: Period) -> str | None:
    if (template := reader.camera(camera).playback) is None:
        return None
    zone = reader.config.timezone
    start, end = (datetime.fromtimestamp(s, zone) for s in (period.start_s - LEAD_IN_S, math.ceil(period.end_s)))
    return playback_url(template, camera, start, end)
