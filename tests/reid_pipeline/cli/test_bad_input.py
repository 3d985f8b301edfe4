"""Status 2 and one message with the place, the cause and the remedy, before any model is loaded."""

import re
import shutil

import pytest

from reid_pipeline.embedding import FoundEmbedder
from reid_pipeline.runner import models
from reid_pipeline.store.redis import RedisStore

GOOD = "cameras:\n- {id: a, source: entrance.mp4}\n"
MISTAKES = {
    "unknown key": (
        GOOD + "- {id: b, sorce: x}",
        r'cameras.yaml: cameras\[1\].sorce: unknown key; did you mean "source"',
    ),
    "no cameras": ("cameras:", "cameras: should list 1 to"),
    "duplicate id": (GOOD + "- {id: A, source: x}", r'cameras\[1\].id: "A" is a duplicate of cameras\[0\].id; rename'),
    "unsafe id": (GOOD + "- {id: ../b, source: x}", r"cameras\[1\].id: is no safe file name; use"),
    "missing video": (
        GOOD + "- {id: b, source: gone.mp4}",
        r"cameras\[1\].source: .*gone.mp4: no such file; a relative",
    ),
    "unreadable video": (
        "cameras: [{id: a, source: broken.mp4}]",
        r"\[0\].source: .*broken.mp4: has no index.*; export",
    ),
    "singular homography": (
        GOOD + "- {id: b, source: x, homography: [[1, 2, 3], [2, 4, 6], [0, 0, 1]]}",
        r"cameras\[1\].homography: is singular; fit it again",
    ),
    "ambiguous start": (
        GOOD + "- {id: b, source: x, start: 01/03/2026 08:00}",
        r"\[1\].start: could be 3 January 2026 or 1 March 2026; write it as 2026-03-01",
    ),
    "half a pattern": (GOOD + "- {id: b, source: x, time_pattern: '%d-%m'}", "time_pattern: should hold a year"),
    "zone in shares": (
        "cameras: [{id: a, source: entrance.mp4, zones: {till: [[0, 0], [1, 0], [0.5, 0.9]]}}]",
        r"cameras\[0\].zones.till: is in shares of the picture; give pixels",
    ),
    "line outside": (
        "cameras: [{id: a, source: entrance.mp4, lines: {door: [[0, 900], [1900, 900]]}}]",
        r"cameras\[0\].lines.door: lies outside the \d+x\d+ picture",
    ),
    "mask outside": (
        "cameras: [{id: a, source: entrance.mp4, ignore: [[[0, 2000], [2000, 0], [2000, 2000]]]}]",
        r"cameras\[0\].ignore\[0\]: lies outside",
    ),
    "unknown zone": (GOOD + "timezone: Paris", "timezone: .*Paris"),
    "half a zone": (GOOD + "timezone: Europe", "timezone: .*Europe"),
    "unknown overlap": (GOOD + "overlaps: [[a, b]]", r'overlaps\[0\]: no camera has the id "b"'),
    "missing boxes": (GOOD + "- {id: b, source: corridor.mp4, boxes: gone.txt}", r"\[1\].boxes: .*gone.txt: No such"),
    "missing detector": (GOOD + "detector: {model: gone.pt}", "detector.model: gone.pt: no such file; give"),
    "missing weights": (GOOD + "model: {weights: gone.safetensors}", "gone.safetensors: no such file; give"),
    "bare glob": ("cameras:\n- id: a\n  source: *.mp4", "line 3: not valid YAML.*single quotes"),
    "no space": (GOOD + "- {id: b, source:rtsp://me:hunter2@127.0.0.1/}", r"\[1\].source: put a space after the colon"),
    "no scheme": (GOOD + "- {id: b, source: 'me:hunter2@127.0.0.1/main'}", r"\[1\].source: .*127.0.0.1/main: no such"),
    "unset variable": (GOOD + "store: redis://:${NO_SUCH_SECRET}@127.0.0.1", "store: .* NO_SUCH_SECRET is not set"),
    "recording's key": (
        GOOD + "- {id: b, source: 'rtsp://127.0.0.1/', start: 2026-03-01}",
        r"\[1\]: start is only for recordings",
    ),
    "unknown decoder": (GOOD + "hwaccel: abacus", 'hwaccel: this FFmpeg has no "abacus"'),
    "too many cameras": ("cameras:\n" + 1001 * "- {id: a, source: x}\n", "should list 1 to 1000 cameras"),
    "too long": (GOOD + 1_000_000 * "#", "larger than 1,000,000 bytes"),
    "no Redis URL": (GOOD + "store: me:hunter2@127.0.0.1", "store: should be a URL such as redis://"),
}


@pytest.fixture
def refusal(cli, scene, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(scene, tmp_path / "site"))
    for owner, loader in (FoundEmbedder, "load"), (models, "open_detector"):
        monkeypatch.setattr(owner, loader, lambda *_, **__: pytest.fail("a model was loaded"))
    (tmp_path / "site" / "broken.mp4").write_bytes((scene / "entrance.mp4").read_bytes()[:5000])

    def refusal(command, config, *flags):
        (tmp_path / "site" / "cameras.yaml").write_text(config)
        result = cli(command, "cameras.yaml", *flags, status=2)
        (message,) = result.output.splitlines()
        assert message.startswith("error: ")
        assert "hunter2" not in message
        assert not (tmp_path / "site" / "results" / "results.db").exists()
        return message

    return refusal


@pytest.mark.parametrize("command", ["check", "run", "batch"])
class TestEveryCommand:
    @pytest.mark.parametrize(("config", "message"), MISTAKES.values(), ids=MISTAKES)
    def test_a_mistake_in_the_config(self, refusal, command, config, message):
        assert re.search(message, refusal(command, config))

    def test_a_redis_that_cannot_be_reached(self, refusal, command, closed_port):
        message = refusal(command, GOOD + f"store: redis://:hunter2@127.0.0.1:{closed_port}")
        assert f"store: redis://127.0.0.1:{closed_port}: Redis cannot be reached; start redis-server" in message

    def test_a_store_of_another_model(self, refusal, command, redis_url):
        RedisStore(redis_url, "other").begin("a")
        assert re.search(
            "store: .* another model .*; set model.weights", refusal(command, GOOD + f"store: {redis_url}")
        )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--from", "yesterday"], '--from: "yesterday" is not a date and time; write it as'),
        (["--from", "2026-03-02", "--to", "2026-03-01"], "--from is not before --to"),
        (["--reuse-boxes", "gt"], "gt: holds no results.db"),
        (["--output", "entrance.mp4"], "entrance.mp4: cannot be used as a folder"),
        (["--set", "sped=fast"], 'sped: unknown key; did you mean "speed"'),
    ],
)
def test_a_mistake_in_a_flag(refusal, flags, message):
    assert message in refusal("batch", GOOD, *flags)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("detector: {plugin: gone}", 'detector.plugin: no package offers "gone"'),
        ("tracker: {plugin: gone}", 'tracker.plugin: no package offers "gone"'),
        ("floor_plan: {image: gone.png, metres_per_pixel: 1}", "gone.png: no such file"),
    ],
)
def test_check_looks_for_all_that_the_config_names(refusal, key, message):
    assert message in refusal("check", GOOD + key)


def test_run_does_not_skip_a_file_as_batch_does(refusal):
    assert "broken.mp4: has no index" in refusal("run", GOOD + "- {id: b, source: broken.mp4}")
