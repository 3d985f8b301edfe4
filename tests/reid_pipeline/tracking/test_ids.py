import numpy as np
import pytest

from maf_core import InputError
from reid_pipeline.tracking.ids import UNTRACKED, track_ids


@pytest.mark.parametrize(
    "given",
    [
        np.array([2**63, 2**63 + 1, 2**64 - 1], np.uint64),
        np.array([2**31, 0, 2**32 - 1], np.uint32),
        np.array([-(2**63), -2, -1]),
        np.array([1, 2, -1], np.int8),
        np.array([1, 2, np.nan], np.float32),
        np.array([2**100, 2**101, None]),
        np.array(["7", "8", "-1"]),
        [2**63, 2**63 + 1, -1],
    ],
    ids=lambda given: str(getattr(given, "dtype", "list")),
)
def test_two_tracks_stay_two_and_the_third_box_is_on_none(given):
    first, second, third = track_ids(given).tolist()
    assert third == UNTRACKED
    assert len({first, second, third}) == 3


@pytest.mark.parametrize("value", [1.5, np.inf, "x"])
def test_what_is_no_whole_number_is_refused(value):
    with pytest.raises(InputError, match="whole numbers"):
        track_ids(np.array([value]))
