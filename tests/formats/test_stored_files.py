"""What each version of the formats stored still opens, whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
import redis

from tests.formats.record import CAMERAS, embedding_by, held_by, opened


@pytest.fixture(params=["v1", "v2"])
def stored(request):
    return Path(__file__).with_name(request.param)


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def test_a_checkpoint_gives_the_same_embedding(stored, expected):
    assert embedding_by(stored / "model.safetensors") == pytest.approx(expected["embedding"], abs=1e-4)


def test_results_hold_all_that_they_held(stored, expected, tmp_path):
    shutil.copy(stored / "results.db", tmp_path)
    with opened(tmp_path) as (_, database):
        assert held_by(database) == expected["results"]


@pytest.mark.parametrize("store", ["embedded", "redis"])
def test_a_gallery_knows_its_people_when_they_return(stored, store, tmp_path, redis_url):
    shutil.copy(stored / "results.db", tmp_path)
    if store == "redis":  # the sample's two stores were filled apart, so these results know nothing of that one's epoch
        with closing(sqlite3.connect(tmp_path / "results.db")) as db, db:
            db.execute("UPDATE meta SET value = json_remove(value, '$.epochs') WHERE key = 'cursor'")
    with redis.from_url(redis_url) as client:
        for command in json.loads((stored / "redis.json").read_text()):
            client.execute_command(*(word.encode("latin-1") for word in command))
    with opened(tmp_path, redis_url if store == "redis" else None) as (site, database):
        for camera in CAMERAS:
            database.add_source(camera, site.store.begin(camera), (100, 160))
        returns = [again(observation, after_s=100) for observation in database.observations.all()]
        kinds = {event.kind for observation in returns for event in site.add(observation)}
        query = "SELECT DISTINCT camera, track, identity FROM sightings WHERE startup = ? ORDER BY track"
        before, after = (database.connection.execute(query, [startup]).fetchall() for startup in (1, 2))
    assert len({identity for *_, identity in before}) == 3
    assert (kinds, after) == ({"matched"}, before)


def again(observation, after_s):
    boxes = observation.boxes.copy()
    boxes["time_s"] += after_s
    clips = tuple(replace(clip, time_s=clip.time_s + after_s) for clip in observation.clips)
    return replace(observation, startup=2, time_s=observation.time_s + after_s, boxes=boxes, clips=clips)
