"""Several workers round one durable Redis, and the audit of what they leave."""

import json
import sqlite3
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import takewhile
from pathlib import Path
from urllib.parse import quote

import redis

from benchmarks.faults import worker
from benchmarks.faults.rig import PASSWORD, PASSWORD_MARK, free_port, launch, until, write_config
from reid_pipeline.codec import encode_event
from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.linker import Linker
from reid_pipeline.maintenance.sites import reopen_site
from reid_pipeline.results.settings import results_config
from reid_pipeline.store.redis import RedisStore
from reid_pipeline.types import Observation, Track

ROOT = Path(__file__).parents[2]


class DurableRedis:
    def __init__(self, resources: ExitStack, folder: Path) -> None:
        self._resources, self._log, self.port = resources, folder / "redis" / "log.txt", free_port()
        self._log.parent.mkdir()
        self.url = f"redis://:${{REDIS_PASSWORD}}@127.0.0.1:{self.port}/0"
        self.plain_url = self.url.replace("${REDIS_PASSWORD}", quote(PASSWORD))
        self.client = resources.enter_context(redis.from_url(self.plain_url))
        self.start()

    def start(self) -> None:
        self._log.write_text("")
        settings = ["--bind", "127.0.0.1", "--port", self.port, "--requirepass", PASSWORD, "--save", ""]
        durable = ["--appendonly", "yes", "--appendfsync", "always"]
        self.process = launch(self._resources, ["redis-server", *settings, *durable], self._log)
        until(lambda: "Ready to accept" in self._log.read_text(), "redis-server", 60)

    def counter(self, name: str) -> int:
        return int(self.client.hget("reid:meta", name) or 0)


class Worker:
    def __init__(self, resources: ExitStack, home: Path, arguments: Sequence[object]) -> None:
        self._resources, self._arguments, self.home, self.log = resources, arguments, home, home / "log.txt"
        self.start()

    def start(self) -> None:
        command = ["env", f"PYTHONPATH={ROOT}", sys.executable, "-m", worker.__name__, self.home, *self._arguments]
        self.process = launch(self._resources, command, self.log)

    def health(self) -> dict:
        """Empty until this very process has reported."""
        assert self.process.poll() is None, f"a worker has ended:\n{self.log.read_text()[-3000:]}"
        health = json.loads(path.read_text()) if (path := self.home / "health.json").exists() else {}
        return health if health.get("pid") == self.process.pid else {}

    def rows(self, query: str) -> list[tuple]:
        with closing(sqlite3.connect(self.home / "results" / "results.db")) as db:
            return db.execute(query).fetchall()


class Cluster:
    def __init__(
        self, resources: ExitStack, folder: Path, scene: str, speed: float, shares: Sequence[Sequence[str]]
    ) -> None:
        self._scene, self.redis, self._speed = scene, DurableRedis(resources, folder), speed
        cameras = {camera: "rtsp://127.0.0.1/unused" for share in shares for camera in share}
        self.workers = []
        self.origin_s = time.time() + 2
        for number, share in enumerate(shares):
            home = write_config(folder / f"worker-{number}", cameras, store=self.redis.url).parent
            self.workers.append(Worker(resources, home, [scene, self.origin_s, speed, *share]))
        until(lambda: all(each.health() for each in self.workers), "the workers")

    def linker(self) -> Worker:
        def the_one() -> Worker | None:
            linkers = [each for each in self.workers if each.health().get("is_linker")]
            return linkers[0] if len(linkers) == 1 else None

        return until(the_one, "a linker")

    def wait_for_linking(self) -> None:
        before = self.redis.counter("position")
        until(lambda: self.redis.counter("position") > before, "linking to go on")

    def finish(self) -> None:
        """By SIGTERM. Then each folder catches up with those that ended after it."""
        until(lambda: all(each.health() for each in self.workers), "the workers")
        for each in self.workers:
            each.process.terminate()
        for each in self.workers:
            assert each.process.wait(60) == 0, each.log.read_text()
        for results in [each.home / "results" for each in self.workers] * 2:
            with reopen_site(results, results_config(results, [f"store={self.redis.plain_url}"])) as (site, _):
                site.drain(threading.Event())

    def audit(self) -> dict[str, object]:
        """Every clip weighs on its sighting, so one that was lost or linked twice shows in the gallery."""
        sent = self._spooled()
        weights: dict[Track, float] = defaultdict(float)
        ends_s = {}
        for observation in sent:
            for clip in observation.clips:
                weights[Track(observation.camera, 1, clip.track)] += clip.quality
            for number in observation.boxes["track"].tolist():
                ends_s[Track(observation.camera, 1, number)] = observation.time_s
        with closing(RedisStore(self.redis.plain_url, "simulated")) as store:
            sightings = Linker(SiteConfig(), store.load()).gallery.sightings.values()
            events = [encode_event(event) for _, event in store.events(0, 10**6)]
            assert (store.head().appended, store.head().backlog) == (len(sent), 0), "Redis has other observations"
        linked = Counter((s.track, round(s.weight, 3), s.end_s) for s in sightings)
        expected = Counter((track, round(weight, 3), ends_s[track]) for track, weight in weights.items())
        assert linked == expected, f"lost: {expected - linked}; linked wrongly or twice: {linked - expected}"

        identities = sorted((s.camera, s.track.number, s.identity) for s in sightings)
        for each in self.workers:
            assert each.rows("PRAGMA integrity_check") == [("ok",)]
            stored = each.rows("SELECT camera, sequence FROM observations JOIN sources ON source = sources.id")
            assert sorted(stored) == sorted((o.camera, o.sequence) for o in sent), f"{each.home} lacks observations"
            assert sorted(each.rows("SELECT camera, track, identity FROM sightings")) == identities, "ids differ"
            assert (each.home / "results" / "events.jsonl").read_text().splitlines() == events, "events differ"
        files = [path for each in self.workers for path in each.home.rglob("*") if path.is_file()]
        assert not [path for path in files if PASSWORD_MARK.encode() in path.read_bytes()], "the password got out"
        return {"observations, each linked once": len(sent), "events, the same in every folder": len(events)}

    def _spooled(self) -> list[Observation]:
        lines = {line for each in self.workers for line in (each.home / "spooled.txt").read_text().splitlines()}
        until_s = (time.time() - self.origin_s) * self._speed
        scene = takewhile(lambda observation: observation.time_s < until_s, worker.SCENES[self._scene]())
        return [observation for observation in scene if f"{observation.camera} {observation.sequence}" in lines]
