import pandas as pd
import pytest

from maf_core import InputError
from reid_pipeline.types import Event, Track
from reid_plugins import IdentityHook, corrected_ids

ROWS = {"camera": ["a", "a", "a", "b"], "track": [1, 1, 1, 1], "time_s": [0, 1, 2, 1], "global_id": [-1, 5, 5, 6]}
TRACK = Track("a", 1, 1)


@pytest.mark.parametrize("form", [dict, pd.DataFrame])
@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([], [-1, 5, 5, 6]),
        ([Event("new", 0, 5, track=TRACK, start_s=0)], [5, 5, 5, 6]),
        ([Event("split", 0, 7, 5, TRACK, start_s=1, end_s=2)], [-1, 7, 5, 6]),
        ([Event("split", 0, 7, 5, TRACK, start_s=2), Event("merged", 0, 6, 7)], [-1, 5, 6, 6]),
        ([Event("matched", 0, 9, track=Track("c", 1, 1), start_s=0), Event("staff", 0, 5)], [-1, 5, 5, 6]),
        ([Event("forgotten", 0, 2, aliases=(5,))], [-1, -1, -1, 6]),
    ],
)
def test_events_change_the_rows_that_they_name(form, events, expected):
    rows = form(ROWS)
    assert corrected_ids(rows, events).tolist() == expected
    assert list(rows["global_id"]) == [-1, 5, 5, 6]


def test_rows_from_before_the_first_clip_get_their_id(embedder, shots):
    rows = []
    with IdentityHook(embedder=embedder) as hook:
        for shot in shots["entrance"][3:23]:
            data = hook.update("a", shot.bgr, shot.people, shot.time_s).data
            rows.append(("a", data["track"][0], shot.time_s, data["global_id"][0]))
    table = pd.DataFrame(rows, columns=list(ROWS))
    assert (table["global_id"][0], set(corrected_ids(table, hook.take_events()))) == (-1, {1})


def test_a_missing_column_or_time_is_named():
    with pytest.raises(InputError, match="time_s has gaps"):
        corrected_ids(ROWS | {"time_s": [None] * 4}, [])
    with pytest.raises(InputError, match='no column "track"'):
        corrected_ids({"camera": []}, [])
