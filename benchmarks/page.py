"""What the page's requests cost among few and among many simulated sightings, over HTTP.

python -m benchmarks.page [--small 10000] [--large 100000] [--work DIR]

All of the sightings are of one day. With --work, the results are written there once, and used again.
"""

import argparse
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from reid_pipeline.config import Config
from reid_pipeline.maintenance.activity import ActivityWriter
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.folder import DATABASE
from reid_pipeline.types import BOX, Clip, Event, Observation, Track
from reid_pipeline.web.server import listen, serving

PARTY = 10  # people who arrive together
PARTY_EVERY_S = 10
DIMENSION, TRAITS = 384, 64  # people differ along few directions, so some look alike
ROUNDS = 31
OTHER_ZONES = "the counts, by other zones"


def site(edge_px: int, cameras: int) -> Config:
    """Returns four cameras, of which the first few have a zone and a line that everybody walks into."""
    places = {"zones": {"desk": [[edge_px, 0], [200, 0], [200, 99], [edge_px, 99]]}}
    places["lines"] = {"door": [[edge_px, 99], [edge_px, 0]]}
    entries = [{"id": f"c{n}", "source": f"c{n}.mp4"} | (places if n < cameras else {}) for n in range(4)]
    return Config.model_validate({"cameras": entries})


CONFIG, REDRAWN = site(45, cameras=1), site(65, cameras=4)


def write_people(folder: Path, people: int) -> None:
    """Each crosses two cameras, and leaves an embedding and a thumbnail's worth of bytes in both."""
    random = np.random.default_rng(0)
    traits, casts = (random.standard_normal((rows, DIMENSION), np.float32) for rows in (TRAITS, 4))
    folder.mkdir(parents=True)
    with closing(ResultsDatabase(folder / DATABASE)) as database:
        database.set_meta(settings=CONFIG.model_dump(mode="json"))
        activity = ActivityWriter(CONFIG, database)
        for camera in CONFIG.cameras:
            database.finish_source(database.add_source(camera.id, 1, (0, people), camera.source, 0), 5 * people, None)
        for party in range(people // PARTY):
            ids = range(party * PARTY + 1, (party + 1) * PARTY + 1)
            looks = random.standard_normal((PARTY, TRAITS), np.float32) @ traits / TRAITS**0.5
            for step, kind in enumerate(("new", "matched")):
                camera, start_s = CONFIG.cameras[(party + step) % 4].id, party * PARTY_EVERY_S + 5 * step
                walk = [(5 * start_s + n + 1, start_s + n / 5, (25 * n, 0, 25 * n + 20, 50)) for n in range(5)]
                boxes = np.array([(n, *box, 1, False, True) for box in walk for n in ids], BOX)
                views = looks + casts[(party + step) % 4] + random.standard_normal(looks.shape, np.float32)
                views /= np.linalg.norm(views, axis=1, keepdims=True)
                clips = tuple(Clip(n, start_s, view, 0.8, (bytes(2000),)) for n, view in zip(ids, views, strict=True))
                database.observations.add(Observation(camera, 1, party + 1, start_s + 0.8, boxes, clips))
                events = (Event(kind, start_s, n, None, Track(camera, 1, n), start_s, confidence=0.9) for n in ids)
                with database.connection:
                    for event in events:
                        database.identities.apply(event)
        activity.finish()


def requests(people: int) -> dict[str, tuple[str, int]]:
    """Each one's path, and how often it is timed."""
    end_s = people // PARTY * PARTY_EVERY_S
    return {
        "the list's first page": ("people", ROUNDS),
        "a page from its middle": (f"people?before={people // 2}", ROUNDS),
        "a page of one camera": ("people?camera=c1", ROUNDS),
        "who is here now": (f"people?from_s={end_s - PARTY_EVERY_S}", ROUNDS),
        "a page of a past period": (f"people?from_s={end_s // 2}&to_s={end_s // 2 + 30}", ROUNDS),
        "one person's journey": (f"people/{people // 2}", ROUNDS),
        "the site": ("site", ROUNDS),
        "the player's marks": ("timeline", 3),
        "a search of everybody": ("search/person?identity=1", 11),
        "the counts of everybody": ("counts", 11),
        OTHER_ZONES: ("counts", 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--small", type=int, default=10_000)
    parser.add_argument("--large", type=int, default=100_000)
    parser.add_argument("--work", type=Path)
    arguments = parser.parse_args()
    sizes = arguments.small, arguments.large
    with ExitStack() as stack:
        work, clients = arguments.work or Path(stack.enter_context(TemporaryDirectory())), {}
        for sightings in sizes:
            if not (folder := work / str(sightings)).exists():
                write_people(folder, sightings // 2)
            for is_redrawn, config in enumerate((CONFIG, REDRAWN)):
                url = stack.enter_context(serving(stack.enter_context(listen("127.0.0.1", 0)), folder, config))
                client = httpx.Client(base_url=f"{url}api/", timeout=None, trust_env=False)
                clients[sightings, is_redrawn] = stack.enter_context(client)

        def cost_ms(name: str, sightings: int) -> float:
            start = time.process_time()
            clients[sightings, name == OTHER_ZONES].get(requests(sightings // 2)[name][0]).raise_for_status()
            return 1000 * (time.process_time() - start)

        print(f"{'median ms of CPU':<28}{sizes[0]:>9,}{sizes[1]:>9,}    ratio")
        for name, (_, rounds) in requests(sizes[0]).items():
            # In turns, so that both sizes meet the same load on the machine.
            small, large = np.median([[cost_ms(name, size) for size in sizes] for _ in range(rounds)], axis=0)
            print(f"{name:<28}{small:>9.1f}{large:>9.1f}{large / small:>9.2f}", flush=True)


if __name__ == "__main__":
    main()
