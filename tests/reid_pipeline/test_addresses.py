import pytest

from reid_pipeline.addresses import is_url, redact


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://admin:secret@door.test:554/main", "rtsp://door.test:554/main"),
        ("rtsp://admin:se@c/r#e?t@door.test/main", "rtsp://door.test/main"),
        ("http://door.test/video?user=admin&password=secret", "http://door.test/video"),
        ("rtsp://door.test/user=admin_password=secret_channel=1", "rtsp://door.test/"),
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
