import json
from contextlib import ExitStack

import httpx
import numpy as np
import pytest
from typer.testing import CliRunner

from benchmarks.faults.receivers import Receiver
from maf_core import InputError
from reid_pipeline.cli import app
from reid_pipeline.results.settings import SHOWING, results_config
from reid_pipeline.web.server import TOKEN_VARIABLE, listen, serving
from reid_plugins import IdentityHook
from tests.plugins.test_hook import last, play
from tests.reid_pipeline.sites import query
from tests.reid_pipeline.webcams import until

PEOPLE = "SELECT DISTINCT camera, identity FROM sightings WHERE identity ORDER BY 1, 2"


def command(*arguments):
    result = CliRunner().invoke(app, [str(argument) for argument in arguments])
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def results(embedder, shots, tmp_path):
    with IdentityHook(embedder=embedder, output=tmp_path / "results") as hook:
        for camera, own in shots.items():
            play(hook, camera, own)
    return tmp_path / "results"


def test_results_open_in_the_page_and_in_search(results, monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    with (
        listen("127.0.0.1", 0) as listener,
        serving(listener, results, results_config(results, (), SHOWING), None) as url,
        httpx.Client(base_url=url, timeout=300, trust_env=False) as page,
    ):
        assert page.get("api/counts").json()["site"]["visitors"] == 2
        view = page.get("api/cameras/entrance/view", params={"time_s": 1}).json()
        assert [figure["identity"] for figure in view["figures"]] == [1]
        assert page.get("api/people/1").is_success
    assert query(results, "SELECT count(*) > 0 FROM crops") == [(1,)]
    assert [match["identity"] for match in json.loads(command("search", results, "--like", 1, "--json"))] == [2]


def test_a_person_is_forgotten_after_the_hook_has_ended(results):
    command("forget", results, 1)
    assert query(results, PEOPLE) == [("corridor", 2), ("entrance", 2)]


@pytest.mark.parametrize("in_redis", [False, True])
def test_a_person_is_forgotten_while_the_hook_waits_for_frames(embedder, shots, tmp_path, redis_url, in_redis):
    with IdentityHook(redis_url if in_redis else None, embedder=embedder, output=tmp_path) as hook:
        play(hook, "entrance", shots["entrance"])
    with IdentityHook(redis_url if in_redis else None, embedder=embedder, output=tmp_path) as hook:
        command("forget", tmp_path, 1)
        assert query(tmp_path, PEOPLE) == [("entrance", 2)]
    assert [(event.kind, event.identity) for event in hook.take_events()] == [("forgotten", 1)]


def test_results_change_no_id(embedder, shots, tmp_path):
    runs = []
    for output in None, tmp_path:
        with IdentityHook(embedder=embedder, output=output) as hook:
            ids = [play(hook, camera, own) for camera, own in shots.items()]
        runs.append((ids, hook.take_events()))
    assert runs[0] == runs[1]


def test_a_later_hook_adds_to_the_results_but_never_the_same_time_twice(embedder, shots, results):
    with IdentityHook(embedder=embedder, output=results) as hook:
        with pytest.raises(InputError, match="another run is writing here"):
            IdentityHook(embedder=embedder, output=results)
        with pytest.raises(InputError, match="count twice"):
            play(hook, "entrance", shots["entrance"])
        assert last(play(hook, "gate", shots["corridor"], start_s=60)) == {2: 2, 1: 1}
    assert [camera.id for camera in results_config(results).cameras] == ["entrance", "corridor", "gate"]
    with IdentityHook(embedder=embedder, output=results, overwrite=True) as hook:
        play(hook, "entrance", shots["entrance"][:20])
    assert query(results, PEOPLE) == [("entrance", 1)]


def test_the_configs_crops_and_ignored_areas_hold(embedder, shots, tmp_path):
    everywhere = [[0, 0], [999, 0], [999, 999], [0, 999]]
    cameras = [
        {"id": "a", "source": "rtsp://me:secret@127.0.0.1/a"},
        {"id": "b", "source": "b", "ignore": [everywhere]},
    ]
    (config := tmp_path / "cameras.yaml").write_text(json.dumps({"cameras": cameras, "results": {"crops": False}}))
    with IdentityHook(config=config, embedder=embedder, output=tmp_path / "results") as hook:
        assert [last(play(hook, camera, shots["entrance"][:20])) for camera in "ab"] == [{1: 1}, {1: -1}]
    assert query(tmp_path / "results", "SELECT count(*) FROM crops") == [(0,)]
    assert b"secret" not in (tmp_path / "results" / "results.db").read_bytes()


def test_bad_arguments_are_named_and_lose_nothing(embedder, pair, results, closed_port):
    before = query(results, PEOPLE)
    for store, cause in (
        (results / "gallery.db", "kept in the results"),
        (f"redis://127.0.0.1:{closed_port}", "reached"),
    ):
        with pytest.raises(InputError, match=cause):
            IdentityHook(store, embedder=embedder, output=results, overwrite=True)
    with IdentityHook(embedder=embedder, output=results) as hook:
        for camera, cause in ("videos/a.mp4", "no safe file name"), ("Entrance", "duplicate"):
            with pytest.raises(InputError, match=cause):
                hook.update(camera, pair[0].bgr, pair[0].people, 60)
    assert query(results, PEOPLE) == before


def test_a_hook_that_got_no_frame_does_not_block_its_folder(embedder, shots, tmp_path):
    IdentityHook(embedder=embedder, output=tmp_path).close()
    with IdentityHook(embedder=embedder, output=tmp_path) as hook:
        play(hook, "entrance", shots["entrance"][:20])
    assert query(tmp_path, PEOPLE) == [("entrance", 1)]


def test_the_users_own_embedder_links_and_is_noted(shots, tmp_path):
    class Colours:
        fingerprint = "colours"

        def embed_tracklets(self, tracklets):
            return [np.histogramdd(crops[0].reshape(-1, 3), 4, [(0, 256)] * 3)[0].ravel() for crops in tracklets]

    with IdentityHook(embedder=Colours(), output=tmp_path) as hook:
        assert last(play(hook, "entrance", shots["entrance"])) == {1: 1, 2: 2}
    with pytest.raises(InputError, match=r"model\.weights differs"):
        IdentityHook(output=tmp_path)


def test_the_configs_rules_reach_its_sinks(embedder, shots, tmp_path):
    with ExitStack() as resources:
        receiver = Receiver(resources, tmp_path)
        keys = {
            "cameras": [{"id": "a", "source": "a", "zones": {"all": [[0, 0], [999, 0], [999, 999], [0, 999]]}}],
            "rules": [{"name": "slow", "zone": "all", "longer_than": "1s"}],
            "sinks": [{"webhook": receiver.url, "kinds": ["alert"]}],
        }
        (config := tmp_path / "cameras.yaml").write_text(json.dumps(keys))
        with pytest.raises(InputError, match="give output"):
            IdentityHook(config=config, embedder=embedder)
        with IdentityHook(config=config, embedder=embedder, output=tmp_path / "results") as hook:
            play(hook, "a", shots["entrance"])
            until(lambda: len(receiver.heard()) >= 2)
        assert [(message["rule"], message["identity"]) for _, message in receiver.heard()] == [("slow", 1), ("slow", 2)]


def test_a_later_config_sets_the_size_and_cannot_be_left_out_again(embedder, pair, results, tmp_path):
    config = tmp_path / "cameras.yaml"
    config.write_text("cameras: [{id: entrance, source: a.mp4, size: [224, 144]}]\nretention: forever\n")
    with IdentityHook(config=config, embedder=embedder, output=results) as hook:
        play(hook, "entrance", pair[:1], start_s=60)
    halved = pytest.approx(pair[0].people.xyxy[:, 2].max() / 2)
    assert query(results, "SELECT max(x2) FROM boxes WHERE time_s >= 60") == [(halved,)]
    with pytest.raises(InputError, match="was made with a config"):
        IdentityHook(embedder=embedder, output=results)
