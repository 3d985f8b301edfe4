"""What a run does with the results that are there already."""

import shutil
import signal

import pytest
import redis

from reid_pipeline.results import folder
from reid_pipeline.store.redis import RedisStore
from tests.reid_pipeline.sites import CAMERAS, events, exports, frames, in_new_process, query, write_config

# The real method runs, and the signal comes at an exact step, whatever the machine's speed.
SIGNAL_AT = """
import itertools, signal
from reid_pipeline.store.embedded import EmbeddedStore
calls, real = itertools.count(1), EmbeddedStore.{method}
def interrupted(*arguments):
    if next(calls) == {call}:
        signal.raise_signal({number})
    return real(*arguments)
EmbeddedStore.{method} = interrupted
"""


@pytest.fixture
def results(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "results")


def test_ctrl_c_leaves_valid_results_that_resume(cli, labelled, unbroken, tmp_path):
    ctrl_c = SIGNAL_AT.format(method="append", call=8, number=int(signal.SIGINT))
    stopped = in_new_process("run", labelled, "-o", tmp_path, before=ctrl_c)
    assert (stopped.returncode, "Stopped early" in stopped.stderr) == (130, True), stopped.stderr
    assert events(tmp_path) == events(unbroken)[:2]
    assert (frames(tmp_path, "entrance"), frames(tmp_path, "corridor")) == (list(range(1, 61)), [])
    cli("run", labelled, "-o", tmp_path)
    assert exports(tmp_path) == exports(unbroken)


@pytest.mark.parametrize(("method", "call"), [("append", 11), ("commit", 11), ("events", 16)])
def test_a_killed_job_resumes_to_the_same_result(cli, labelled, unbroken, tmp_path, method, call):
    kill = SIGNAL_AT.format(method=method, call=call, number=int(signal.SIGKILL))
    assert in_new_process("batch", labelled, "-o", tmp_path, before=kill).returncode == -signal.SIGKILL
    assert 0 < len(events(tmp_path)) < len(events(unbroken))
    cli("batch", labelled, "-o", tmp_path)
    assert exports(tmp_path) == exports(unbroken)
    for table in "boxes", "clips", "crops":
        assert query(tmp_path, f"SELECT * FROM {table}") == query(unbroken, f"SELECT * FROM {table}")


def test_keys_that_change_no_id_may_be_edited(cli, labelled, unbroken, results):
    edits = (
        "cameras.0.zones={a: [[0, 0], [9, 0], [9, 9]]}",
        "cameras.1.lines={a: [[0, 0], [9, 0]]}",
        "results.blur=true",
    )
    edits += "cameras.0.playback=http://nvr.test", "floor_plan={image: a.png, metres_per_pixel: 1}", "retention=36500d"
    cli("run", labelled, "-o", results, *(f"--set={edit}" for edit in edits))
    assert exports(results) == exports(unbroken)
    assert "nvr.test" in query(results, "SELECT value FROM meta WHERE key = 'settings'")[0][0]


def test_a_finished_run_has_nothing_to_do_by_whatever_path_its_config_is_named(cli, scene, tmp_path, monkeypatch):
    site = shutil.copytree(scene, tmp_path / "site")
    config = write_config(site, [{"id": name, "source": f"{name}.mp4", "boxes": "gt"} for name in CAMERAS])
    assert "270 frames" in cli("run", config, "-o", site / "results").stdout
    before = exports(site / "results")
    monkeypatch.chdir(site / "gt")
    said = cli("run", "../cameras.yaml", "-o", "../results").stdout
    assert said.startswith("2 people and 2 handovers between 2 cameras.")
    assert "frames" not in said
    assert exports(site / "results") == before


def test_another_config_is_refused_and_nothing_is_lost(cli, labelled, unbroken, results):
    said = cli("run", labelled, "-o", results, "--set", "speed=fast", status=2).stderr
    assert "another config (speed differs); give another --output, or --overwrite" in said
    assert exports(results) == exports(unbroken)


def test_overwrite_replaces_the_earlier_runs_files_and_no_others(cli, labelled, results):
    (results / "mot" / "notes.txt").write_text("mine")
    cli("run", labelled, "-o", results, "--set", "cameras.1.id=hall", "--overwrite")
    assert exports(results).keys() == {"events.jsonl", "entrance.txt", "hall.txt", "notes.txt"}
    assert {event["camera"] for event in events(results)} == {"entrance", "hall"}


def test_overwrite_loses_nothing_if_the_run_cannot_start(cli, labelled, unbroken, results):
    no_detector = "--set", "cameras.0.boxes=null", "--set", "detector.model=gone.pt"
    cli("run", labelled, "-o", results, "--overwrite", *no_detector, status=2)
    assert exports(results) == exports(unbroken)


def test_exports_without_their_database_are_not_replaced_unasked(cli, labelled, unbroken, results):
    (results / folder.DATABASE).unlink()
    assert "holds results that cannot be resumed" in cli("run", labelled, "-o", results, status=2).stderr
    assert exports(results) == exports(unbroken)


def test_footage_is_never_overwritten_by_its_annotated_copy(cli, scene, tmp_path):
    video = shutil.copytree(scene, tmp_path / "video") / "entrance.mp4"
    config = write_config(tmp_path, [{"id": "entrance", "source": video, "boxes": scene / "gt"}])
    assert "is an input" in cli("run", config, "-o", tmp_path, "--video", "--overwrite", status=2).stderr
    assert video.read_bytes() == (scene / "entrance.mp4").read_bytes()


def test_two_runs_do_not_share_a_folder(cli, labelled, tmp_path):
    with folder.locked(tmp_path):
        assert "another run is writing here" in cli("run", labelled, "-o", tmp_path, status=2).stderr


def test_results_do_not_go_on_with_a_redis_that_was_emptied(cli, labelled, unbroken, redis_url, tmp_path):
    command = "run", labelled, "-o", tmp_path, "--set", f"store={redis_url}"
    cli(*command)
    cli("relink", tmp_path)
    redis.from_url(redis_url).flushdb()
    assert "the store no longer holds the events" in cli(*command, status=2).stderr
    assert exports(tmp_path) == exports(unbroken)


def test_a_run_that_loses_redis_says_so_and_resumes(cli, labelled, unbroken, start_redis, tmp_path, monkeypatch):
    port, append = start_redis(), RedisStore.append
    admin = redis.Redis("127.0.0.1", port, single_connection_client=True)
    command = "run", labelled, "-o", tmp_path, "--set", f"store=redis://127.0.0.1:{port}"

    def append_until_5_s(store, observation):
        if observation.time_s > 5:
            admin.config_set("port", 0)
            admin.client_kill_filter(_type="normal", skipme=True)
        append(store, observation)

    with monkeypatch.context() as patch:
        patch.setattr(RedisStore, "append", append_until_5_s)
        assert "Redis cannot be reached" in cli(*command, status=2).stderr
    assert frames(tmp_path, "entrance") == frames(unbroken, "entrance")
    admin.config_set("port", port)
    cli(*command)
    assert exports(tmp_path) == exports(unbroken)
