"""The store in Redis 7 or later, which any number of processes can feed."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

import redis
from redis.backoff import ExponentialBackoff
from redis.retry import Retry

from maf_core import InputError
from reid_pipeline.addresses import redact
from reid_pipeline.codec import decode_event, decode_observation, encode_event, encode_observation
from reid_pipeline.store import scripts
from reid_pipeline.store.protocol import FORMAT_VERSION, Commit, LeaseLost, StoreAway, check_origin
from reid_pipeline.types import Event, Observation

PREFIX = "reid"
LEASE_S = 5.0
CONNECT_TIMEOUT_S = 2.0


class RedisStore:
    """Opening one only reads. The first write marks the store with its format and model."""

    def __init__(self, url: str, fingerprint: str, lease_s: float = LEASE_S) -> None:
        self._place, self._fingerprint, self._lease_s = f"store: {redact(url)}", fingerprint, lease_s
        self._keys = {name: f"{PREFIX}:{name}" for name in scripts.KEY_TYPES}
        self._owner = uuid.uuid4().hex
        self._redis: Any
        try:
            self._redis = redis.Redis.from_url(
                url, socket_connect_timeout=CONNECT_TIMEOUT_S, retry=Retry(ExponentialBackoff(), retries=1)
            )
            with self._explained():
                self._check_key_types()
                version, stored = self._redis.hmget(self._keys["meta"], "version", "fingerprint")
        except InputError:
            raise
        except (ValueError, TypeError):
            raise InputError(f"{self._place}: not a Redis URL; percent-encode any / ? # in its password") from None
        if version is not None:
            check_origin(
                self._place, int(version), cast(bytes, stored).decode(), fingerprint, "in another Redis database"
            )

    def begin(self, camera: str) -> int:
        return self._run(scripts.BEGIN, camera)

    def append(self, observation: Observation) -> None:
        source = f"{observation.camera}/{observation.startup}"
        self._run(scripts.APPEND, source, observation.sequence, encode_observation(observation))

    def pending(self, limit: int) -> list[tuple[int, Observation]]:
        entries = self._read("observations", self._counter("position"), limit)
        return [(position, decode_observation(fields[b"data"])) for position, fields in entries]

    def last_observation(self) -> int:
        return self._counter("appended")

    def acquire(self) -> int | None:
        return self._run(scripts.ACQUIRE, self._owner, round(1000 * self._lease_s))

    def load(self) -> dict[str, bytes]:
        with self._explained():
            return {key.decode(): record for key, record in self._redis.hscan_iter(self._keys["gallery"], count=1000)}

    def commit(self, commit: Commit) -> None:
        events = [encode_event(event) for event in commit.events]
        changes = [part for key, record in commit.changes.items() for part in (key, record or b"")]
        if not self._run(
            scripts.COMMIT, commit.token, commit.name, commit.position or "", len(events), *events, *changes
        ):
            raise LeaseLost

    def events(self, after: int, limit: int) -> list[tuple[int, Event]]:
        return [(position, decode_event(fields[b"json"])) for position, fields in self._read("events", after, limit)]

    def last_event(self) -> int:
        return self._counter("events")

    def close(self) -> None:
        with suppress(StoreAway):  # then the lease runs out by itself
            self._run(scripts.RELEASE, self._owner)
        self._redis.close()

    def _check_key_types(self) -> None:
        for name, key in self._keys.items():
            if self._redis.type(key).decode() not in ("none", scripts.KEY_TYPES[name]):
                raise InputError(f"{self._place}: the key {key} holds other data; give a free database")

    def _run(self, script: str, *arguments: Any) -> Any:
        with self._explained():
            call = self._redis.register_script(script)
            return call(list(self._keys.values()), [FORMAT_VERSION, self._fingerprint, *arguments])

    def _counter(self, name: str) -> int:
        with self._explained():
            return int(self._redis.hget(self._keys["meta"], name) or 0)

    def _read(self, stream: str, after: int, limit: int) -> list[tuple[int, dict[bytes, bytes]]]:
        with self._explained():
            entries = self._redis.xrange(self._keys[stream], after + 1, count=limit)
        return [(int(name.removesuffix(b"-0")), fields) for name, fields in entries]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except redis.AuthenticationError:
            raise InputError(f"{self._place}: Redis refused the login; check the URL's user and password") from None
        except (redis.ConnectionError, redis.TimeoutError):
            raise StoreAway(f"{self._place}: Redis cannot be reached; start redis-server, or correct the URL") from None
        except redis.RedisError as error:
            raise InputError(f"{self._place}: Redis said: {error}; give a free database of Redis 7 or later") from None
