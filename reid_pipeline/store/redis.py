"""The store in Redis 7 or later, which any number of processes can feed."""

import logging
import ssl
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import groupby, islice
from typing import Any, NamedTuple, cast

import redis
from redis.backoff import ExponentialBackoff
from redis.retry import Retry

from maf_core import InputError
from reid_pipeline.addresses import expand, redact
from reid_pipeline.codec import decode_event, decode_observation, encode_event, encode_observation
from reid_pipeline.identity.purge import Purge
from reid_pipeline.store import scripts
from reid_pipeline.store.protocol import (
    FORMAT_VERSION,
    PREFIX,
    Commit,
    Head,
    LeaseLost,
    Reembedding,
    StoreAway,
    check_origin,
    read_all,
)
from reid_pipeline.types import Event, Observation

LEASE_S = 5.0
CONNECT_TIMEOUT_S = 2.0
READ_AT_ONCE = 1000
# The states that a server leaves by itself. redis-py has classes for some, and leaves the code on the others' text.
PASSING_ERRORS = redis.exceptions.OutOfMemoryError, redis.ReadOnlyError, redis.exceptions.MasterDownError
PASSING_CODES = "MISCONF", "BUSY", "NOREPLICAS"

log = logging.getLogger(__name__)


class Kept(NamedTuple):
    """The lengths at which the streams level off. What is not linked yet is never trimmed."""

    observations: int = 1000  # so that a process that joins sees what has just happened
    unread_observations: int = 50_000  # for a process that is restarting
    events: int = 100_000


class RedisStore:
    """Opening one only reads. The first write marks the store with its format and model."""

    kept = Kept()

    def __init__(self, url: str, fingerprint: str, lease_s: float = LEASE_S, prefix: str = PREFIX) -> None:
        url = expand(url)
        self._place, self._fingerprint, self._lease_s = f"store: {redact(url)}", fingerprint, lease_s
        self._keys = {name: f"{prefix}:{name}" for name in scripts.KEY_TYPES}
        self._owner = uuid.uuid4().hex
        self._redis: Any
        try:
            self._redis = redis.Redis.from_url(
                url, socket_connect_timeout=CONNECT_TIMEOUT_S, retry=Retry(ExponentialBackoff(), retries=1)
            )
            self._script = cache(self._redis.register_script)
            with self._explained():
                self._check_key_types()
                version, stored = self._redis.hmget(self._keys["meta"], "version", "fingerprint")
        except InputError:
            raise
        except (ValueError, TypeError):
            raise InputError(
                f"{self._place}: not a Redis URL; check its options, and percent-encode any / ? # in its password"
            ) from None
        if version is not None:
            remedy = "with another store_prefix"
            check_origin(self._place, int(version), cast(bytes, stored).decode(), fingerprint, remedy)

    def begin(self, camera: str) -> int:
        return self._run(scripts.BEGIN, camera)

    def append(self, observation: Observation) -> None:
        source = f"{observation.camera}/{observation.startup}"
        self._run(scripts.APPEND, source, observation.sequence, encode_observation(observation))

    def head(self) -> Head:
        with self._explained():
            epoch, since, reserved, commit, *counters = self._redis.hmget(self._keys["meta"], *Head._fields)
        since, reserved, *counters = (int(value or 0) for value in (since, reserved, *counters))
        return Head((epoch or b"").decode(), since, reserved, (commit or b"").decode(), *counters)

    def reserve(self, identity: int, lost: str | None = None) -> Head:
        self._run(scripts.RESERVE, identity, lost or "")
        return self.head()

    def observations(self, after: int, limit: int) -> list[tuple[int, Observation]]:
        entries = self._read("observations", after, limit)
        return [(position, decode_observation(fields[b"data"])) for position, fields in entries]

    def bookmark(self, reader: str, position: int) -> None:
        self._run(scripts.BOOKMARK, reader, position)

    def submit(self, key: str, request: str) -> None:
        self._run(scripts.SUBMIT, key, request)

    def requests(self) -> dict[str, str]:
        with self._explained():
            return {key.decode(): text.decode() for key, text in self._redis.hgetall(self._keys["requests"]).items()}

    def acquire(self) -> int | None:
        return self._run(scripts.ACQUIRE, self._owner, round(1000 * self._lease_s))

    def load(self) -> dict[str, bytes]:
        with self._explained():
            records = self._redis.hscan_iter(self._keys["gallery"], count=READ_AT_ONCE)
            return {key.decode(): record for key, record in records}

    def record(self, key: str) -> bytes | None:
        with self._explained():
            return self._redis.hget(self._keys["gallery"], key)

    def commit(self, commit: Commit) -> None:
        purge, lists = commit.purge, list[Any]()
        for pairs in (
            [("json", encode_event(event)) for event in commit.events],
            [(key, record or b"") for key, record in commit.changes.items()],
            list(self._purged_observations(purge)) if purge else [],
            list(self._purged_events(purge)) if purge and purge.reaches_events else [],
        ):
            lists += [len(pairs), *(part for pair in pairs for part in pair)]
        named = commit.token, commit.follows, commit.name, commit.position or "", commit.answered or "", *self.kept
        if not self._run(scripts.COMMIT, *named, 1 + purge.reaches_events if purge else 0, *lists):
            raise LeaseLost
        if purge and purge.intervals:
            self._rewrite_files()

    def reembed(self, change: Reembedding) -> None:
        """In pieces under other keys, since a large gallery does not fit in one command."""
        self._stage(change.token, "gallery", change.records.items())
        self._stage(change.token, "observations", ((at, encode_observation(seen)) for at, seen in change.observations))
        if not self._run(scripts.SWITCH, change.token, change.last_observation, change.fingerprint):
            raise LeaseLost

    def events(self, after: int, limit: int) -> list[tuple[int, Event]]:
        return [(position, decode_event(fields[b"json"])) for position, fields in self._read("events", after, limit)]

    def close(self) -> None:
        with suppress(InputError):  # then the lease runs out by itself
            self._run(scripts.RELEASE, self._owner)
        self._redis.close()

    def _stage(self, token: int, name: str, pairs: Iterable[tuple[str | int, bytes]]) -> None:
        rest = iter(pairs)
        while parts := [part for pair in islice(rest, READ_AT_ONCE) for part in pair]:
            if self.acquire() != token or not self._run(scripts.STAGE, token, name, *parts):
                raise LeaseLost

    def _purged_observations(self, purge: Purge) -> Iterator[tuple[int, bytes]]:
        for position, observation in read_all(self.observations):
            if (left := purge.observation(observation)) is not observation:
                yield position, encode_observation(left)

    def _purged_events(self, purge: Purge) -> Iterator[tuple[int, str]]:
        """Yields the positions that change, each with all of its events that are left, one to a line."""
        for position, entries in groupby(read_all(self.events), lambda entry: entry[0]):
            events = [event for _, event in entries]
            if (left := [piece for event in events for piece in purge.event(event)]) != events:
                yield position, "\n".join(map(encode_event, left))

    def _rewrite_files(self) -> None:
        """The server's own files hold what was erased until it writes them again."""
        try:
            if self._redis.info("persistence")["aof_enabled"]:
                self._redis.bgrewriteaof()
            if self._redis.config_get("save")["save"]:
                self._redis.bgsave()
        except redis.RedisError as error:
            log.warning("Redis did not rewrite its files (%s), so they hold the forgotten person until it does.", error)

    def _check_key_types(self) -> None:
        for name, key in self._keys.items():
            if self._redis.type(key).decode() not in ("none", scripts.KEY_TYPES[name]):
                raise InputError(f"{self._place}: the key {key} holds other data; give another store_prefix")

    def _run(self, script: str, *arguments: Any) -> Any:
        with self._explained():
            return self._script(script)(list(self._keys.values()), [*self._origin(), *arguments])

    def _origin(self) -> tuple[int, str, str]:
        """Returns what marks an empty store: its format, its model and an epoch."""
        return FORMAT_VERSION, self._fingerprint, uuid.uuid4().hex

    def _read(self, stream: str, after: int, limit: int) -> list[tuple[int, dict[bytes, bytes]]]:
        """The limit never parts the entries of one position."""
        with self._explained():
            entries = self._redis.xrange(self._keys[stream], after + 1, count=limit)
            if len(entries) == limit:
                entries += self._redis.xrange(self._keys[stream], b"(" + (last := entries[-1][0]), last.split(b"-")[0])
        return [(int(name.split(b"-")[0]), fields) for name, fields in entries]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except redis.AuthenticationError:
            raise InputError(f"{self._place}: Redis refused the login; check the URL's user and password") from None
        except (redis.ConnectionError, redis.TimeoutError) as error:
            raise self._unreached(error) from None
        except redis.RedisError as error:
            if isinstance(error, PASSING_ERRORS) or str(error).partition(" ")[0] in PASSING_CODES:
                raise StoreAway(f"{self._place}: Redis takes no writes for now: {error}") from None
            raise InputError(f"{self._place}: Redis said: {error}; give a free database of Redis 7 or later") from None

    def _unreached(self, error: Exception) -> InputError:
        """redis-py reports a certificate that it does not trust, or cannot read, as it does a server that is down."""
        cause = error.__context__
        if isinstance(cause, ssl.SSLCertVerificationError):
            return InputError(
                f"{self._place}: Redis's certificate is not trusted ({cause.verify_message}); "
                "use the name that it was made for, and give its authority's file with ?ssl_ca_certs=FILE"
            )
        if isinstance(cause, ssl.SSLError) and "CERTIFICATE_REQUIRED" in str(cause):
            return InputError(f"{self._place}: Redis wants a certificate; add ?ssl_certfile=FILE&ssl_keyfile=FILE")
        if isinstance(cause, FileNotFoundError) and "rediss://" in self._place:
            return InputError(f"{self._place}: a file that the URL's ssl options name does not exist; correct its path")
        # A server that misses the client's certificate may hang up before it says so.
        also = ", which may need a client certificate" if "rediss://" in self._place else ""
        return StoreAway(f"{self._place}: Redis cannot be reached; start redis-server, or correct the URL{also}")
