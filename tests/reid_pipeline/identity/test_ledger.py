from reid_pipeline.identity.ledger import Ledger
from reid_pipeline.types import Event, Track
from tests.reid_pipeline.samples import named

SPLIT = Event("split", 9, 2, 1, Track("lobby", 1, 2), 0)


def test_an_id_that_loses_all_of_its_footage_becomes_an_alias():
    ledger = Ledger()
    ledger.accept([named(1, track=2), named(2, track=3)])
    assert [(event.kind, event.previous) for event in ledger.accept([SPLIT])] == [("split", 1), ("merged", 1)]
    assert ledger.resolve(1) == 2


def test_an_id_whose_older_footage_was_let_go_is_not_taken_for_empty():
    ledger = Ledger()
    ledger.accept([named(1, track=1), named(1, track=2), named(2, track=3)])
    ledger.let_go({track for track in ledger.tracks if track.number > 1})
    assert ledger.accept([SPLIT]) == [SPLIT]
