"""Format 1 with all that a live site can hold, written by the release that had it.

Tracks 1 to 9 had the ids 1, 2, 1, 2, 3, 4, 5, 1 then 7, and 6. Then 5 was merged into 4, and 4 into 3. Track 4 was
split off as 8, 1 was tagged as staff, and 7 was forgotten. Track 10 waits in the spool, and a request to forget 6
in the store.
"""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import redis

from reid_pipeline.analytics.people import journey
from reid_pipeline.analytics.reader import reading
from tests.reid_pipeline.folders import asking, config, ids, live, logged, relinked, rows

STORED = Path(__file__).with_name("v1-corrected")
AS_STORED, GONE_ON = [1, 2, 1, 8, 3, 3, 3, 1, 6], [1, 2, 1, 8, 3, 3, 3, 1, 9]
KILL = """if True:
    import os, sys, pathlib
    from reid_pipeline.results import database, migration
    migration.write_meta = lambda *_, **__: os.kill(os.getpid(), 9)
    database.ResultsDatabase(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture(params=["embedded", "redis"])
def site(request, tmp_path, redis_url):
    shutil.copy(STORED / f"{request.param}.db", tmp_path / "results.db")
    with redis.from_url(redis_url) as client:
        for command in json.loads((STORED / "redis.json").read_text()):
            client.execute_command(*(word.encode("latin-1") for word in command))
    return config(store=redis_url if request.param == "redis" else None)


def test_they_are_read_as_they_are(site, tmp_path):
    with reading(tmp_path, site) as reader:
        assert (journey(reader, 5).aliases, journey(reader, 1).person.staff) == ([4, 5], True)
    assert (ids(tmp_path), rows(tmp_path, "PRAGMA user_version")) == (AS_STORED, [(1,)])


def test_a_run_goes_on_and_each_correction_holds_until_it_is_undone(site, tmp_path):
    live(tmp_path, site, [])
    assert ids(tmp_path) == relinked(tmp_path) == GONE_ON
    assert rows(tmp_path, "SELECT * FROM tombstones") == [(6,), (7,)]
    assert [event["end_s"] for event in logged(tmp_path) if event.get("track") == 8] == [84]
    staff, split, outer, inner = (
        name for (name,) in rows(tmp_path, "SELECT name FROM corrections WHERE NOT undone ORDER BY id DESC")
    )
    asking(tmp_path).undo(outer)
    assert (ids(tmp_path)[4:7], rows(tmp_path, "SELECT * FROM aliases")) == ([3, 4, 4], [(5, 4)])
    for name in inner, split, staff:
        asking(tmp_path).undo(name)
    assert (ids(tmp_path), rows(tmp_path, "SELECT * FROM staff")) == ([1, 2, 1, 2, 3, 4, 5, 1, 9], [])


def test_a_kill_during_the_migration_loses_nothing(site, tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILL, tmp_path / "results.db"])
    assert killed.returncode == -signal.SIGKILL
    assert (ids(tmp_path), rows(tmp_path, "PRAGMA user_version")) == (AS_STORED, [(1,)])
    live(tmp_path, site, [])
    assert ids(tmp_path) == GONE_ON


def test_migrated_results_have_the_tables_of_new_ones(site, tmp_path):
    live(tmp_path, site, [])
    live(tmp_path / "new", site.model_copy(update={"store_prefix": "new"}), [])
    query = "SELECT m.name, c.* FROM sqlite_master AS m LEFT JOIN pragma_table_info(m.name) AS c ORDER BY 1, 2"
    assert rows(tmp_path, query) == rows(tmp_path / "new", query)
