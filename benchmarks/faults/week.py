"""A simulated week through a live run's site, as fast as it goes. It prints the sizes at the end of each day as JSON.

python -m benchmarks.faults.week CAMERAS.yaml DAY_S PEOPLE_A_DAY
"""

import json
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import redis

from benchmarks.faults.worker import open_site
from benchmarks.simulation import Simulation
from reid_pipeline.config import load_config
from reid_pipeline.store.redis import Kept, RedisStore

DAYS = 7
CROP_BYTES = 2500
AHEAD = 128  # observations that are not linked yet; more would pile up in Redis on a slow machine


def main(cameras: str, day_s: str, people_a_day: str) -> None:
    config, output = load_config(cameras), Path(cameras).with_name("results")
    # Streams of about a day, as at a site that is busy enough to fill them.
    RedisStore.kept = Kept(observations=min(5 * int(people_a_day), 1000), events=5 * int(people_a_day))
    simulation = Simulation(people=10**9, arrivals_per_s=int(people_a_day) / int(day_s))
    random, days = np.random.default_rng(0), []
    with ExitStack() as resources:
        site = open_site(resources, config, output)
        server = config.store and resources.enter_context(redis.from_url(config.store))
        for number, observation in enumerate(simulation.observations()):
            while (health := site.health()).spooled + health.backlog > AHEAD:
                site.take_events()
                time.sleep(0.05)
            if observation.time_s > (len(days) + 1) * int(day_s):
                simulation.truth.clear()
                sizes = {
                    "memory": psutil.Process().memory_info().rss,
                    "folder": sum(path.stat().st_size for path in output.glob("[!.]*") if "-" not in path.name),
                    "redis": sum(server.memory_usage(key, samples=0) or 0 for key in server.keys("*")) if server else 0,
                }
                days.append(sizes | {"observations": number})
                if len(days) == DAYS:
                    break
            clips = tuple(replace(clip, crops=(random.bytes(CROP_BYTES),)) for clip in observation.clips)
            site.add(replace(observation, clips=clips))
        site.drain()
    print(json.dumps(days))


if __name__ == "__main__":
    main(*sys.argv[1:])
