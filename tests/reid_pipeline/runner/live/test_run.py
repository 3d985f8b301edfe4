"""Live runs as the library and the commands give them. benchmarks/faults does the same with real processes."""

import json
import threading
from contextlib import ExitStack
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from reid_pipeline import InputError, load_config, run
from reid_pipeline.embedding import FoundEmbedder
from reid_pipeline.runner import models
from reid_pipeline.runner.live.run import LiveRun
from reid_pipeline.runner.session import Options
from reid_pipeline.web import monitor
from tests.reid_pipeline.films import film
from tests.reid_pipeline.sites import events, query, write_config
from tests.reid_pipeline.webcams import somebody


class SameLook:
    def __init__(self, *_, **__):
        pass

    def embed_tracklets(self, clips):
        return np.full((len(clips), 384), 384**-0.5, np.float32)


@pytest.fixture
def site(webcam, closed_port, tmp_path, monkeypatch):
    """The path of a config with one camera that works and one that is down."""
    monkeypatch.setattr(FoundEmbedder, "load", SameLook)
    monkeypatch.setattr(models, "open_detector", lambda *_: somebody)
    monkeypatch.setattr(models, "find_detector", lambda _: "stand-in")
    gone = f"rtsp://me:hunter2@127.0.0.1:{closed_port}/main"
    return write_config(tmp_path, [{"id": "door", "source": webcam.url}, {"id": "yard", "source": gone}])


def first_event(config, results, *overrides, **options):
    for event in run(load_config(config, overrides), results, **options):
        return event
    return None


def test_leaving_the_loop_ends_the_tracks_and_a_restart_carries_on_with_an_edited_site(site, webcam, tmp_path):
    first = first_event(site, results := tmp_path / "results")
    assert (first.kind, first.identity, first.track.camera) == ("new", 1, "door")
    assert query(results, "SELECT ended FROM observations ORDER BY id DESC LIMIT 1") == [("[1]",)]
    assert not [thread for thread in threading.enumerate() if thread.name.startswith(("camera", "receiver", "site"))]

    cameras = f"cameras=[{{id: door, source: '{webcam.url}2'}}]"
    second = first_event(site, results, cameras, "speed=fast")
    assert second.track.startup > first.track.startup
    assert events(results)[0]["startup"] == first.track.startup
    with pytest.raises(InputError, match=r"another config \(store_prefix differs"):
        first_event(site, results, "store_prefix=other")
    with pytest.raises(InputError, match="holds results of live cameras"):
        first_event(site, results, f"cameras=[{{id: door, source: '{film(tmp_path / 'a.mp4')}'}}]")


def test_a_run_with_no_events_can_be_stopped(site):
    threading.Timer(0.5, (stop := threading.Event()).set).start()
    assert list(run(load_config(site), cameras=["yard"], stop=stop)) == []


def test_a_fault_of_the_detector_ends_the_run(site):
    with pytest.raises(ZeroDivisionError):
        first_event(site, None, detector=lambda _: 1 / 0)


def get(url):
    try:
        answer = build_opener(ProxyHandler({})).open(url)
    except HTTPError as error:
        answer = error
    with answer:
        return answer.status, answer.read().decode()


def test_metrics_and_health_follow_the_run(site, tmp_path, monkeypatch):
    with ExitStack() as resources:
        served = resources.enter_context(monitor.monitoring("0"))
        assert served.url.startswith("http://127.0.0.1:")
        assert get(f"{served.url}/health") == (503, '{"status": "starting"}')
        served.run = LiveRun(load_config(site), tmp_path / "results", Options(), resources, threading.Event())
        resources.callback((running := served.run.events()).close)
        next(running)
        status, health = get(f"{served.url}/health")
        assert status == 200
        assert json.loads(health) == {"status": "degraded", "cameras": {"door": "up", "yard": "down"}, "store": "up"}
        families = text_string_to_metric_families(get(f"{served.url}/metrics")[1])
        values = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
        assert (values["reid_camera_up", "door"], values["reid_camera_up", "yard"], values["reid_linker",]) == (1, 0, 1)
        assert values["reid_camera_frames_total", "door"] >= 3
        monkeypatch.setattr(monitor, "STUCK_S", 0)
        assert get(f"{served.url}/health")[0] == 503


def test_check_names_the_cameras_that_fail_and_measures_the_others(cli, site, closed_port):
    refusal = cli("check", site, status=2).stderr
    assert refusal.startswith(f"error: cameras[1].source: rtsp://127.0.0.1:{closed_port}/main: cannot be read")
    assert "door: live, 160x120 at " in cli("check", site, "--cameras", "door").stdout


def test_bench_measures_a_copy_of_the_stream(cli, site):
    assert "cameras in real time" in cli("bench", site, "--cameras", "door", "--seconds", 1).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--cameras", "door,hall"], '--cameras: the config has no "hall"; use some of door,yard'),
        (["run", "--set", "cameras.1.source=a.mp4"], '"door" is live and "yard" is a recording'),
        (
            ["run", "--set", "cameras.1.source=rtps://me:hunter2@127.0.0.1"],
            "[1].source: rtps://127.0.0.1: unknown kind",
        ),
        (["run", "--set", "cameras.1.source=${NO_SUCH_URL}"], "[1].source: the environment variable NO_SUCH_URL is"),
        (["run", "--set", "cameras.0.boxes=a.txt"], "cameras[0]: boxes is only for recordings"),
        (["run", "--video"], "--video: live pictures are not kept"),
        (["run", "--metrics", "localhost"], "--metrics: give a port"),
        (["batch"], "is live; use `run`"),
    ],
)
def test_what_no_retry_would_mend_is_refused(cli, site, tmp_path, arguments, message):
    (line,) = cli(arguments[0], site, "-o", tmp_path / "results", *arguments[1:], status=2).stderr.splitlines()
    assert message in line
    assert not (tmp_path / "results").exists()


def test_a_refusal_is_json_in_a_json_log(cli, site, webcam):
    entry = json.loads(cli("run", site, "--log", "json", "--metrics", webcam.server_port, status=2).stderr)
    assert (entry["level"], entry["time"][-1]) == ("error", "Z")
    assert "cannot listen on 127.0.0.1" in entry["message"]


def test_a_camera_keeps_its_size_over_a_restart_until_its_source_and_its_pixels_both_change(site, webcam, tmp_path):
    def width(*overrides):
        widths = []
        first_event(
            site, tmp_path / "results", *overrides, detector=lambda bgr: widths.append(bgr.shape[1]) or somebody(bgr)
        )
        return set(widths)

    zone, moved = "cameras.0.zones={till: [[0, 0], [9, 0], [9, 9]]}", f"cameras.0.source={webcam.url}2"
    assert width() == {160}
    webcam.size = 320, 240
    assert width(zone) == width(zone, moved) == {160}
    assert width(zone.replace("9", "18"), f"{moved}3") == {320}


def test_a_key_in_a_cameras_path_reaches_no_result_and_no_log(site, webcam, tmp_path, caplog):
    caplog.set_level("INFO")
    first_event(site, tmp_path / "results", f"cameras.0.source={webcam.url}/Ab3dEf9hhunter22", detector=somebody)
    stored = b"".join(path.read_bytes() for path in (tmp_path / "results").rglob("*") if path.is_file())
    assert f"{webcam.url}/***".encode() in stored
    assert b"hunter22" not in stored + caplog.text.encode()
