"""Whoever follows the events ends with the linker's own identities."""

from contextlib import closing

import pytest

from benchmarks.simulation import Simulation
from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.linker import Linker
from reid_pipeline.identity.offline import link_all
from reid_pipeline.identity.reconcile import announced
from reid_pipeline.results.database import ResultsDatabase


@pytest.mark.parametrize("seed", range(3))
def test_through_merges_splits_reviews_and_the_offline_pass(tmp_path, seed):
    footage = list(
        Simulation(people=16, cameras=3, arrivals_per_s=0.6, dimension=24, noise=0.9, seed=seed).observations()
    )
    for observation in footage:
        observation.boxes["cut"] = observation.boxes["xyxy"][:, 0] == 200  # each track's second box
    linker, site = Linker(SiteConfig(), {}), SiteConfig()
    events = [event for observation in footage for event in linker.link(observation)]
    assert {"new", "matched", "merged", "split"} == {event.kind for event in events}
    assert all(event.identity < event.previous for event in events if event.kind == "merged")
    assert all(0 <= event.confidence <= 1 for event in events)
    regrouped = link_all(site, footage)

    with closing(ResultsDatabase(tmp_path / "results.db")) as database:
        for camera in {observation.camera for observation in footage}:
            database.add_source(camera, 1, (0, 0))

        def follow():
            database.identities.apply(list(enumerate(events, start=1)))
            before = announced(regrouped, database.identities.all_spans())
            assert list(before.values()) == [sighting.identity for sighting in linker.gallery.sightings.values()]
            return before

        events += linker.adopt(regrouped, follow())
        after = follow()
    pairs = {(sighting.identity, identity) for sighting, identity in after.items()}
    assert len(pairs) == len(regrouped.gallery.people) == len(set(after.values()))
    assert linker.adopt(regrouped, after) == []


def test_the_offline_pass_corrects_the_ids_that_were_not_to_be_revised():
    footage = list(Simulation(people=16, cameras=3, arrivals_per_s=0.6, dimension=24, noise=0.9).observations())
    linker = Linker(SiteConfig.model_validate({"identity": {"revise": False}}), {})
    spans = {e.track: [(e.start_s, e.identity)] for observation in footage for e in linker.link(observation)}
    regrouped = link_all(SiteConfig(), footage)
    assert linker.adopt(regrouped, announced(regrouped, spans))
    twins = zip(regrouped.gallery.sightings.values(), linker.gallery.sightings.values(), strict=True)
    pairs = {(label.identity, stored.announced, stored.identity) for label, stored in twins if stored.announced}
    assert len(pairs) == len({label for label, _, _ in pairs}) == len({shown for _, shown, _ in pairs})
