import json

import pytest

from reid_pipeline.codec import decode_event, decode_observation, encode_event, encode_observation
from reid_pipeline.types import Event, Track
from tests.reid_pipeline.samples import contents, full_observation, merged, named, observation

SPLIT = Event("split", 1772352003.25, 7, 2, Track('café "A"', 2, 5), 0.0, 1.5, "hall", 0.0, {"appearance": -1.5})


@pytest.mark.parametrize("original", [observation(), full_observation()], ids=["empty", "full"])
def test_an_observation_comes_back_as_it_went(original):
    assert contents(decode_observation(encode_observation(original))) == contents(original)


@pytest.mark.parametrize("event", [named(1), merged(2, into=1), SPLIT], ids=lambda event: event.kind)
def test_an_event_comes_back_as_it_went(event):
    assert decode_event(encode_event(event)) == event


def test_an_event_is_flat_json_with_only_the_fields_of_its_kind():
    assert json.loads(encode_event(merged(2, into=1))) == {"kind": "merged", "time_s": 0, "identity": 1, "previous": 2}
    assert json.loads(encode_event(named(4, track=9))).items() >= {"camera": "lobby", "startup": 1, "track": 9}.items()
