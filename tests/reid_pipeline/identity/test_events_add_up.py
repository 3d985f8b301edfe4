"""Whoever follows the events ends with the linker's own identities."""

import pytest

from benchmarks.simulation import Simulation
from reid_pipeline.codec import decode_event, encode_event
from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.ledger import Ledger
from reid_pipeline.identity.linker import Linker
from reid_pipeline.identity.offline import link_all


@pytest.mark.parametrize("seed", [1, 6])  # with which every kind of event comes up
def test_through_merges_splits_reviews_and_the_offline_pass(seed):
    footage = list(
        Simulation(people=12, cameras=3, arrivals_per_s=0.6, dimension=48, noise=0.7, seed=seed).observations()
    )
    for observation in footage:
        observation.boxes["cut"] = observation.boxes["xyxy"][:, 0] == 200  # each track's second box
    linker, site = Linker(SiteConfig(), {}), SiteConfig()
    events = [event for observation in footage for event in linker.link(observation)]
    assert {"new", "matched", "merged", "split"} == {event.kind for event in events}
    assert all(0 <= event.confidence <= 1 for event in events if event.track)
    regrouped, replica = link_all(site, footage), Ledger()

    def follow(events):
        for event in events:
            replica.apply(decode_event(encode_event(event)))
        shown = [replica.identity_at(s.track, s.start_s) for s in regrouped.gallery.sightings.values()]
        assert shown == [sighting.identity for sighting in linker.gallery.sightings.values()]
        assert {replica.resolve(identity) for identity in range(1, replica.next_identity)} == set(shown)
        return shown

    follow(events)
    after = follow(linker.adopt(regrouped, replica))
    pairs = set(zip((sighting.identity for sighting in regrouped.gallery.sightings.values()), after, strict=True))
    assert len(pairs) == len(regrouped.gallery.people) == len(set(after))
    assert linker.adopt(regrouped, replica) == []


def test_the_offline_pass_corrects_the_ids_that_were_not_to_be_revised():
    footage = list(Simulation(people=16, cameras=3, arrivals_per_s=0.6, dimension=24, noise=0.9).observations())
    linker = Linker(SiteConfig.model_validate({"identity": {"revise": False}}), {})
    assert {event.kind for observation in footage for event in linker.link(observation)} == {"new", "matched"}
    regrouped = link_all(SiteConfig(), footage)
    assert linker.adopt(regrouped, Ledger())
    pairs = {(s.identity, linker.ledger.identity_at(s.track, s.start_s)) for s in regrouped.gallery.sightings.values()}
    assert len(pairs) == len({label for label, _ in pairs}) == len({shown for _, shown in pairs})
