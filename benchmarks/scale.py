"""How linking grows with the gallery and with the footage, on simulated observations.

python -m benchmarks.scale [--small 10000] [--large 100000]
"""

import argparse
import resource
import time
from itertools import islice

import numpy as np

from benchmarks.simulation import CAMERAS_PER_VISIT, Simulation
from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.assembly import Assembler, add_clip
from reid_pipeline.identity.group import Group
from reid_pipeline.identity.ledger import Ledger
from reid_pipeline.identity.linker import Linker
from reid_pipeline.identity.offline import link_all
from reid_pipeline.identity.records import take_records
from reid_pipeline.identity.sighting import encode_sighting
from reid_pipeline.types import Event

TIMED_OBSERVATIONS = 1500
QUERIES = 500


def site_of(tracks: int) -> Simulation:
    """Busy enough that 100,000 tracks fit in one match window."""
    return Simulation(people=tracks // CAMERAS_PER_VISIT, cameras=20, arrivals_per_s=0.7)


def online(prototypes: int) -> float:
    """Seconds for one observation, against a gallery that holds so many prototypes under their true ids."""
    simulation, assembler, sightings = site_of(prototypes + 2000), Assembler(SiteConfig()), {}
    observations = simulation.observations()
    while len(sightings) < prototypes:
        growth = assembler.take(next(observations))
        sightings |= {sighting.serial: sighting for sighting in growth.sightings}
        for sighting, clip in growth.clips:
            add_clip(sighting, clip)
    ledger = Ledger()
    for sighting in sightings.values():
        sighting.is_settled = not sighting.is_open
        ledger.apply(Event("matched", 0, simulation.truth[sighting.track] + 1, None, sighting.track, sighting.start_s))
    ledger.next_identity = simulation.people + 1
    records = {f"sighting/{serial}": encode_sighting(sighting) for serial, sighting in sightings.items()}
    records |= take_records(ledger) | {"counters": b'{"serial": %d}' % assembler.next_serial}
    linker = Linker(SiteConfig(), records)

    gallery, found = linker.gallery, []
    stored = list(gallery.sightings.values())
    vectors = gallery.units(stored)
    for row in np.linspace(0, prototypes - 1, QUERIES).astype(int):
        nearest = stored[np.argsort(vectors @ vectors[row])[-2]]  # the last is the query itself
        appearance = gallery.appearance(Group([stored[row]]))
        assert appearance is not None
        found.append(nearest in gallery.nearest(appearance))

    timed = list(islice(observations, TIMED_OBSERVATIONS))
    start = time.process_time()
    for observation in timed:
        linker.link(observation)
        linker.take_changes()
    each_s = (time.process_time() - start) / len(timed)
    print(f"online, {prototypes:,} prototypes: {1000 * each_s:.2f} ms an observation, recall {np.mean(found):.1%}")
    return each_s


def offline(tracks: int) -> float:
    simulation = site_of(tracks)
    start = time.process_time()
    gallery = link_all(SiteConfig(), simulation.observations()).gallery
    elapsed_s, peak_gb = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    people = f"{len(gallery.people):,} ids for {simulation.people:,} people"
    print(f"offline, {tracks:,} tracks: {elapsed_s:.0f} s, peak {peak_gb:.2f} GB, {people}", flush=True)
    return elapsed_s


def long_stay(tracks: int) -> float:
    """The offline pass on two people who come round again and again, with a twentieth as many tracks."""
    visits = tracks // 20
    simulation = Simulation(people=2, cameras=2, cameras_per_visit=visits // 2)
    start = time.process_time()
    gallery = link_all(SiteConfig(), simulation.observations()).gallery
    elapsed_s = time.process_time() - start
    print(f"long stay, {visits:,} tracks: {elapsed_s:.1f} s, {len(gallery.people):,} ids for 2 people", flush=True)
    return elapsed_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=10_000)
    parser.add_argument("--large", type=int, default=100_000)
    arguments = parser.parse_args()
    for measure in online, long_stay, offline:
        small, large = measure(arguments.small), measure(arguments.large)
        print(f"{measure.__name__}: {large / small:.1f} times the time", flush=True)


if __name__ == "__main__":
    main()
