"""A run's results as training data. It only reads them, so a live run may go on meanwhile."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.identity.labels import Labels, choose_labels
from reid_pipeline.identity.offline import link_all
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.dataset import Tracklet, check_empty, write_dataset
from reid_pipeline.results.settings import results_config


@dataclass(frozen=True)
class Exported:
    people: int
    in_several_cameras: int
    tracks: int
    crops: int
    doubtful_tracks: int
    doubtful_people: int


def export_dataset(results: Path, output: Path) -> Exported:
    config = results_config(results)
    check_empty(output)
    with folder.reading_results(results) as database:
        if not database.crops.any():
            raise InputError(
                f"{results}: holds no crops; run with results.crops: true, and export before retention.thumbnails"
            )
        labels = _labels(config, database)
        chosen = (sighting for chains in labels.people.values() for chain in chains for sighting in chain)
        if not any(database.crops.between(s.track, s.start_s, s.end_s) for s in chosen):
            raise InputError(f"{results}: nobody who was seen well has both crops and embeddings; export another run")
        cameras: dict[int, set[str]] = {}
        sizes: list[int] = []

        def tracklets() -> Iterator[Tracklet]:
            for identity, chains in labels.people.items():
                for chain in chains:
                    if crops := [crop for s in chain for crop in database.crops.between(s.track, s.start_s, s.end_s)]:
                        cameras.setdefault(identity, set()).add(chain[0].camera)
                        sizes.append(len(crops))
                        yield Tracklet(identity, chain[0].track, crops)

        write_dataset(output, tracklets(), database.fingerprint)
    linked = sum(len(own) > 1 for own in cameras.values())
    return Exported(len(cameras), linked, len(sizes), sum(sizes), labels.doubtful_tracks, labels.doubtful_people)


def _labels(config: Config, database: ResultsDatabase) -> Labels:
    """The offline pass, with every id held where it is, weighs each link with all of the footage in view."""
    ledger, static_objects = database.identities.everything(), set(database.identities.static_objects())
    named: dict[Sighting, int] = {}

    def pinned(sightings: Sequence[Sighting]) -> dict[Sighting, int]:
        named.update({s: identity for s in sightings if (identity := ledger.identity_at(s.track, s.start_s))})
        return named

    chooser = link_all(config, database.observations.all(), pinned)
    people = [sighting for sighting, identity in named.items() if identity not in static_objects]
    return choose_labels(chooser, people, {s for s in people if ledger.is_pinned(s.track, s.start_s)})
