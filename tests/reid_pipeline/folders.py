"""Results folders that are fed scripted observations, with no video and no model."""

import json
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import redis

from reid_pipeline.config import Config
from reid_pipeline.maintenance.relink import relink
from reid_pipeline.maintenance.requests import Requests
from reid_pipeline.maintenance.sites import live_site, open_site, reopen_site
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.settings import results_config
from tests.reid_pipeline.identity import script

MODEL = "scripted"


def config(**keys):
    return Config.model_validate({"cameras": script.cameras("lobby", "hall"), **keys})


def filmed(*walks):
    """The script's observations, in which each clip has a vector and a crop that no other has."""
    random = np.random.default_rng(0)

    def distinct(clip):
        vector = clip.embedding + random.normal(0, 0.01, len(clip.embedding)).astype(np.float32)
        return replace(clip, embedding=vector, crops=(random.bytes(int(random.integers(500, 6000))),))

    return [replace(seen, clips=tuple(map(distinct, seen.clips))) for seen in script.observations(*walks)]


@contextmanager
def opened(output, config):
    with folder.locked(output), closing(ResultsDatabase(output / folder.DATABASE)) as database:
        database.set_meta(settings=config.model_dump(mode="json") | {"model": {"weights": MODEL}})
        yield database


@contextmanager
def recording(output, config):
    with opened(output, config) as database:
        sources = [
            database.add_source(camera.id, 1, (0, 1), camera.source, 0)
            for camera in config.cameras
            if not database.sources(camera.id)
        ]
        with open_site(config, output, database) as site:
            site.follow()
            yield site
            for source in sources:
                database.finish_source(source, 0, None)


def record(output, config, observations):
    with recording(output, config) as site:
        return [event for observation in observations for event in site.add(observation)]


@contextmanager
def living(output, config):
    with opened(output, config) as database, live_site(config, output, database) as site:
        yield site


def live(output, config, observations):
    with living(output, config) as site:
        return [event for observation in observations for event in site.add(observation)] + site.drain()


def asking(output, seen=None):
    return Requests(output, results_config(output), seen)


@contextmanager
def reopened(output):
    with reopen_site(output, results_config(output)) as (site, _):
        yield site


def relinked(output):
    with reopen_site(output, site_config := results_config(output)) as (site, database):
        relink(site_config, database, site, threading.Event())
    return ids(output)


def logged(output):
    return [json.loads(line) for line in (output / folder.EVENTS).read_text().splitlines()]


def rows(output, query, *values):
    with closing(sqlite3.connect(output / folder.DATABASE)) as db:
        return db.execute(query, values).fetchall()


def ids(output):
    """Of the sightings, in order of track and time."""
    return [identity for (identity,) in rows(output, "SELECT identity FROM sightings ORDER BY track, start_s")]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def traces(observations, tracks):
    """The start, middle and end of each of these tracks' vectors and crops."""
    clips = [clip for seen in observations for clip in seen.clips if clip.track in tracks]
    blobs = [blob for clip in clips for blob in (clip.embedding.tobytes(), *clip.crops)]
    return {piece for blob in blobs for piece in (blob[:16], blob[len(blob) // 2 :][:16], blob[-16:])}


def found(pieces, *outputs, url=None):
    """Whether any piece is in the bytes of these folders or of Redis.

    Another process reads the files, since closing one here would drop SQLite's locks on it.
    """
    stored = [subprocess.check_output(["cat", *filter(Path.is_file, output.rglob("*"))]) for output in outputs]
    if url:
        with redis.from_url(url) as server:
            server.config_set("rdbcompression", "no")
            stored += [server.dump(key) or b"" for key in server.scan_iter()]
    everything = b"".join(stored)
    return any(piece in everything for piece in pieces)
