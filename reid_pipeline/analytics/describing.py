"""Facts as messages, each with an id that its footage gives it, a box, and the confidence in who it was."""

from pathlib import PurePath

import numpy as np

from reid_pipeline.analytics.activity import Fact
from reid_pipeline.analytics.reader import Reader
from reid_pipeline.codec import decode_event
from reid_pipeline.results.activity import Message, message_id
from reid_pipeline.results.observations import boxes_around
from reid_pipeline.types import Track

EARLY_S = 0.6  # a frame between two boxes takes the id of the nearer, which may begin this much later
EVENTS = """
SELECT json FROM events WHERE identity IN (SELECT ?1 UNION ALL SELECT alias FROM aliases WHERE identity = ?1)
AND (json_extract(json, '$.track') = ?2 OR json_extract(json, '$.kind') = 'merged') ORDER BY position"""


def id_of(reader: Reader, fact: Fact) -> str:
    names = (fact.fields.get(name) for name in ("zone", "line", "rule"))
    footage = *source_name(reader, fact.presence.source), fact.presence.track, round(fact.time_s, 3)
    return message_id(fact.kind, *names, *footage)


def source_name(reader: Reader, source: int | None) -> tuple:
    """Returns what tells a source from any other, also from one of other results whose footage has no date either."""
    query = "SELECT camera, startup, path, size FROM sources WHERE id = coalesce(?, (SELECT min(id) FROM sources))"
    camera, startup, path, size = reader.db.execute(query, [source]).fetchone()
    return camera, startup, path and PurePath(path).name, size


def describe(reader: Reader, fact: Fact) -> Message:
    presence = fact.seen_in or fact.presence
    time_s = min(fact.time_s, presence.end_s)
    track = Track(presence.camera, source_name(reader, presence.source)[1], presence.track)
    boxes = boxes_around(reader.db, presence.source, time_s, time_s, [presence.track])
    box = (round(float(np.interp(time_s, boxes["time_s"], side)), 1) for side in boxes["xyxy"].T)
    return Message(
        id_of(reader, fact),
        fact.kind,
        fact.time_s,
        fact.identity,
        camera=track.camera,
        startup=track.startup,
        track=track.number,
        box=tuple(box) if len(boxes) else None,
        staff=reader.is_staff(fact.identity),
        confidence=_confidence(reader, fact.identity, track, time_s),
        **fact.fields,
    )


def _confidence(reader: Reader, identity: int, track: Track, time_s: float) -> float | None:
    """Returns that of the weakest decision that gave a track this id: its link, or a merge since. A user's is 1."""
    confidences, holder = list[float | None](), None
    for event in (decode_event(line) for (line,) in reader.db.execute(EVENTS, (identity, track.number))):
        confidence = 1.0 if event.correction else event.confidence
        if event.track == track and any(
            each.start_s - EARLY_S <= time_s < each.end_s + EARLY_S for each in event.moved
        ):
            confidences, holder = [confidence], event.identity
        elif event.kind == "merged" and event.previous == holder:
            confidences, holder = [*confidences, confidence], event.identity
    return min((confidence for confidence in confidences if confidence is not None), default=None)
