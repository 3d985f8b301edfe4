"""Observations and events that are quick to write down."""

import numpy as np

from reid_pipeline.store.protocol import Commit
from reid_pipeline.types import BOX, Clip, Event, Observation, Track


def box(track, frame, left=0.0, score=1.0):
    """10 by 20 pixels, in footage of ten frames a second."""
    return track, frame, (frame - 1) / 10, (left, 0, left + 10, 20), score, False, True


def observation(sequence=1, boxes=(), camera="lobby", startup=1, **rest):
    return Observation(camera, startup, sequence, float(sequence), np.array(list(boxes), BOX), **rest)


def full_observation():
    clips = (
        Clip(1, 0.1, np.array([0.6, 0.8], np.float32), 0.5, (b"\xff\xd8one", b"\x00two")),
        Clip(2, 0.2, np.array([1, 0], np.float32), 0.25),
    )
    return observation(3, [box(1, 1, 0.1), box(0, 1, 50, 0.2), box(2, 2)], "entrée", clips=clips, ended=(2,))


def contents(observation, crops=True):
    """An observation as plain values, which compare."""
    clips = [(c.track, c.time_s, c.embedding.tolist(), c.quality, crops and c.crops) for c in observation.clips]
    return vars(observation) | {"boxes": observation.boxes.tobytes(), "clips": clips}


def named(identity, track=1, start_s=0.0, end_s=None, camera="lobby", startup=1):
    return Event("new", start_s, identity, None, Track(camera, startup, track), start_s, end_s)


def merged(identity, into):
    return Event("merged", 0.0, into, identity)


def follow(database, events):
    with database.connection:
        for event in events:
            database.identities.apply(event)


def following(store, *contents, **rest):
    """The store's next commit."""
    return Commit(store.acquire(), store.head().commit, *contents, **rest)


def pending(store):
    return store.observations(store.head().position, 100)
