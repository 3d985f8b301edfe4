"""What the page's requests cost among few and among many simulated people, over HTTP.

python -m benchmarks.page [--small 1000] [--large 100000]
"""

import argparse
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from reid_pipeline.config import Config
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.folder import DATABASE
from reid_pipeline.types import BOX, Clip, Event, Observation, Track
from reid_pipeline.web.server import listen, serving

CONFIG = Config.model_validate({"cameras": [{"id": f"c{n}", "source": f"c{n}.mp4"} for n in range(4)]})
PARTY = 10  # people who arrive together
PARTY_EVERY_S = 10
DIMENSION = 384
ROUNDS = 31


def write_people(folder: Path, people: int) -> None:
    """Each crosses two cameras, and leaves an embedding and a thumbnail's worth of bytes in both."""
    random = np.random.default_rng(0)
    with closing(ResultsDatabase(folder / DATABASE)) as database:
        database.set_meta(settings=CONFIG.model_dump(mode="json"))
        for camera in CONFIG.cameras:
            database.add_source(camera.id, 1, (0, people), camera.source, 0)
        for party in range(people // PARTY):
            ids = range(party * PARTY + 1, (party + 1) * PARTY + 1)
            for step, kind in enumerate(("new", "matched")):
                camera, start_s = CONFIG.cameras[(party + step) % 4].id, party * PARTY_EVERY_S + 5.0 * step
                boxes = [(n, 1, start_s + age_s, (0, 0, 20, 50), 1, False, True) for age_s in (0, 0.9) for n in ids]
                looks = random.standard_normal((PARTY, DIMENSION), np.float32) / DIMENSION**0.5
                clips = tuple(Clip(n, start_s, look, 0.8, (bytes(2000),)) for n, look in zip(ids, looks, strict=True))
                database.observations.add(Observation(camera, 1, party + 1, start_s + 1, np.array(boxes, BOX), clips))
                events = (Event(kind, start_s, n, None, Track(camera, 1, n), start_s, confidence=0.9) for n in ids)
                with database.connection:
                    for event in events:
                        database.identities.apply(event)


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
        "a search of everybody": ("search/person?identity=1", 1),
        "the counts of everybody": ("counts", 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--small", type=int, default=1000)
    parser.add_argument("--large", type=int, default=100_000)
    sizes = tuple(vars(parser.parse_args()).values())
    with ExitStack() as stack:
        clients = []
        for people in sizes:
            write_people(folder := Path(stack.enter_context(TemporaryDirectory())), people)
            url = stack.enter_context(serving(stack.enter_context(listen("127.0.0.1", 0)), folder, CONFIG))
            clients.append(stack.enter_context(httpx.Client(base_url=f"{url}api/", timeout=None, trust_env=False)))

        def cost_ms(client: httpx.Client, path: str) -> float:
            start = time.perf_counter()
            client.get(path).raise_for_status()
            return 1000 * (time.perf_counter() - start)

        print(f"{'median ms':<26}{sizes[0]:>9,}{sizes[1]:>9,}    ratio")
        for name, (_, rounds) in requests(sizes[0]).items():
            paths = [requests(people)[name][0] for people in sizes]
            # In turns, so that both sizes meet the same load on the machine.
            small, large = np.median([list(map(cost_ms, clients, paths)) for _ in range(rounds)], axis=0)
            print(f"{name:<26}{small:>9.1f}{large:>9.1f}{large / small:>9.2f}", flush=True)


if __name__ == "__main__":
    main()
