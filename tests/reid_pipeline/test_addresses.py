import pytest

from maf_core import InputError
from reid_pipeline.addresses import expand, is_live, is_url, redact, scrub
from reid_pipeline.config import load_config
from tests.reid_pipeline.sites import write_config


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://admin:secret@door.test:554/main", "rtsp://door.test:554/main"),
        ("rtsp://admin:se@c/r#e?t@door.test/main", "rtsp://door.test/main"),
        ("http://door.test/video?user=admin&password=secret", "http://door.test/video"),
        ("rtsp://door.test/user=admin_password=secret_channel=1", "rtsp://door.test/"),
        ("rtsps://recorder.test:7441/Ab3dEf9hhunter22?enableSrtp", "rtsps://recorder.test:7441/***"),
        ("http://averylongcameraname/Ab3dEf9hhunter22/mjpeg/1", "http://averylongcameraname/***/mjpeg/1"),
        ("rtsp://door.test/h264Preview_01_main", "rtsp://door.test/h264Preview_01_main"),
        ("unix:///run/averylongfoldername/redis.sock", "unix:///run/averylongfoldername/redis.sock"),
        ("/site/averylongfoldername/lobby.mp4", "/site/averylongfoldername/lobby.mp4"),
        ("http://door.test/video?password=se@cret", "http://***"),
        ("redis://store.test?password=se@cret", "redis://***"),
        ("redis://:secret@store.test/2", "redis://store.test/2"),
        ("/site/rtsp:/admin:secret@door.test/main", "/site/door.test/main"),
        ("/site/admin:secret@door.test/main", "/site/door.test/main"),
        ("/site/08:00/lobby #1.mp4", "/site/08:00/lobby #1.mp4"),
        ("C:\\site\\lobby@night.mp4", "C:\\site\\lobby@night.mp4"),
    ],
)
def test_an_address_is_shown_without_its_secrets(address, shown):
    assert redact(address) == shown


def test_a_drive_letter_is_no_scheme():
    assert is_url("rtsp://door.test")
    assert not is_url("C://site/lobby.mp4")


@pytest.mark.parametrize(
    ("written", "value", "url"),
    [
        ("rtsp://admin:${V}@door.test/main", "p@ss/#%1", "rtsp://admin:p%40ss%2F%23%251@door.test/main"),
        ("rtsp://${V}@door.test/main", "admin:p@ss", "rtsp://admin:p%40ss@door.test/main"),
        ("http://door.test/video?password=${V}", "a&b", "http://door.test/video?password=a%26b"),
        ("rtsp://me:x@${V}", "door.test:554/main?channel=1\r", "rtsp://me:x@door.test:554/main?channel=1"),
        ("${V}", "rtsp://me:a%40b@door.test", "rtsp://me:a%40b@door.test"),
        ("rtsp://me:pa$$word$V@door.test", "unused", "rtsp://me:pa$$word$V@door.test"),
    ],
)
def test_a_variable_may_hold_any_sign(monkeypatch, written, value, url):
    monkeypatch.setenv("V", value)
    assert expand(written) == url


def test_an_unset_variable_is_named():
    with pytest.raises(InputError, match="NO_SUCH_SECRET is not set"):
        expand("rtsp://me:${NO_SUCH_SECRET}@door.test")


def test_a_foreign_text_loses_its_secrets(monkeypatch):
    monkeypatch.setenv("TOKEN", "secret")
    text = (
        f"Bad: '{expand('rtsps://door.test/${TOKEN}')}'\nat rtsp://me:my secret@door.test/a, http://door.test?p=secret"
    )
    assert scrub(text) == "Bad: 'rtsps://door.test/${TOKEN}'\nat rtsp://door.test/a, http://door.test"


@pytest.mark.parametrize(
    ("written", "loaded", "live"),
    [
        ("0", "device://0", True),
        ("/dev/video2", "device:///dev/video2", True),
        ("1", "{}/1", False),
        ("${DOOR}", "${DOOR}", True),
        ("${OTHER_MACHINES_DOOR}", "${OTHER_MACHINES_DOOR}", True),
        ("rtsp://door.test/${DAY}", "rtsp://door.test/${DAY}", True),
        ("${DAY}", "{}/monday", False),
        ("${DAY}/a.mp4", "{}/monday/a.mp4", False),
    ],
)
def test_a_source_is_a_device_a_stream_with_its_variables_or_a_path(tmp_path, monkeypatch, written, loaded, live):
    monkeypatch.setenv("DOOR", "rtsp://door.test/secret")
    monkeypatch.setenv("DAY", "monday")
    (tmp_path / "1").mkdir()
    (camera,) = load_config(write_config(tmp_path, [{"id": "a", "source": written}])).cameras
    assert (camera.source, is_live(camera.source)) == (loaded.replace("{}", str(tmp_path)), live)
