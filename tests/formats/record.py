"""Store one small site in today's formats: python -m tests.formats.record FOLDER URL_OF_AN_EMPTY_REDIS

Run it into a new folder when a format's version rises. The earlier folders stand for users' files, and never change.
"""

import json
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import redis
import torch

from benchmarks.simulation import Simulation
from maf_core import Embedder
from maf_core.checkpoint import save_checkpoint
from maf_core.config import PRESETS
from maf_core.network.maf import MAF
from reid_pipeline import load_config
from reid_pipeline.maintenance.sites import open_site
from reid_pipeline.results.database import ResultsDatabase
from tests.reid_pipeline.samples import contents
from tests.reid_pipeline.sites import write_config

CAMERAS = ("c0", "c1")
TINY = {"image_size": (28, 14), "width": 16, "heads": 2, "encoder_layers": 1, "adapter_queries": 4, "map_size": (8, 4)}
CLIP = [np.fromfunction(lambda y, x, c, t=t: (9 * y + 5 * x * c + 40 * t) % 256, (28, 14, 3)) for t in range(4)]


@contextmanager
def opened(folder, url=None):
    """The site whose results are in a folder."""
    config = load_config(write_config(folder, [{"id": name, "source": f"rtsp://127.0.0.1/{name}"} for name in CAMERAS]))
    config = config.model_copy(update={"store": url})
    with closing(ResultsDatabase(folder / "results.db")) as database:
        database.set_meta(settings=config.model_dump(mode="json") | {"model": {"weights": "a-model"}})
        with open_site(config, folder, database) as site:
            site.follow()
            yield site, database


def held_by(database):
    """What a user would miss, as JSON's values."""
    held = {
        "sightings": database.connection.execute("SELECT * FROM sightings ORDER BY start_s, track").fetchall(),
        "observations": [
            contents(observation) | {"boxes": observation.boxes.tolist()} for observation in database.observations.all()
        ],
        "crops": database.connection.execute("SELECT count(*) FROM crops").fetchone(),
    }
    return json.loads(json.dumps(held, default=np.ndarray.tolist))


def embedding_by(weights):
    return Embedder(weights, device="cpu").embed_tracklets([[frame.astype(np.uint8) for frame in CLIP]])[0].tolist()


def fill(site, database):
    for camera in CAMERAS:
        database.add_source(camera, site.store.begin(camera), (0, 60))
    people = Simulation(3, cameras=2, cameras_per_visit=2, arrivals_per_s=0.1, dimension=48, noise=0.2)
    for observation in people.observations():
        site.add(replace(observation, clips=tuple(replace(clip, crops=(b"a crop",)) for clip in observation.clips)))


def commands_to_restore(client):
    """Redis's own dumps do not load into an older server."""
    for key in sorted(client.keys()):
        match client.type(key):
            case b"hash":
                yield from ([b"HSET", key, *item] for item in client.hgetall(key).items())
            case b"zset":
                yield from ([b"ZADD", key, b"%r" % at, name] for name, at in client.zrange(key, 0, -1, withscores=True))
            case b"stream":
                yield from ([b"XADD", key, at, *sum(fields.items(), ())] for at, fields in client.xrange(key))
            case other:
                raise ValueError(f"{key} is a {other}")


def record(folder, url):
    folder.mkdir()
    with TemporaryDirectory() as work, opened(Path(work), url) as (site, database):
        fill(site, database)
    commands = [[word.decode("latin-1") for word in command] for command in commands_to_restore(redis.from_url(url))]
    (folder / "redis.json").write_text(json.dumps(commands) + "\n")
    with TemporaryDirectory() as work, opened(Path(work)) as (site, database):
        fill(site, database)
        expected = held_by(database)
        database.connection.execute("VACUUM INTO ?", [str(folder / "results.db")])
    torch.manual_seed(0)
    save_checkpoint(MAF(PRESETS["small"].model_copy(update=TINY)), folder / "model.safetensors", steps=1, int8=True)
    expected = {"results": expected, "embedding": embedding_by(folder / "model.safetensors")}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]), sys.argv[2])
