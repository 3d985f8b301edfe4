import pytest
from pydantic import ValidationError

from tests.reid_pipeline.analytics.walks import site


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"playback": "javascript:alert(1)"}, "should start with http"),
        ({"playback": "rtsp://admin:hunter2@recorder/{start}"}, "holds a password"),
        ({"playback": "https://recorder/play?user=a&password=hunter2"}, "holds a password"),
        ({"playback": "https://recorder/{begin}"}, "cannot fill {begin}"),
        ({"playback": "https://recorder/{start.year}"}, "cannot fill"),
        ({"playback": "https://recorder/{start"}, "expected '}'"),
        ({"lines": {"door": [[1, 2], [1, 2]]}}, "both ends on one point"),
    ],
)
def test_a_bad_place_is_refused_without_its_password(keys, message):
    with pytest.raises(ValidationError, match=message) as refusal:
        site([{"id": "lobby", **keys}])
    assert "hunter2" not in str(refusal.value)


def test_zones_and_lines_may_be_commented_out():
    assert site([{"id": "lobby", "zones": None, "lines": None}]).cameras[0].zones == {}
