"""What both stores promise."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeVar

from maf_core import InputError
from reid_pipeline.identity.purge import Purge
from reid_pipeline.types import Event, Observation

FORMAT_VERSION = 2
PREFIX = "reid"
READ_AT_ONCE = 256

T = TypeVar("T")


class LeaseLost(Exception):
    """Another linker has taken over. Nothing was written."""


class StoreAway(InputError):
    """The store does not answer. What was asked of it may or may not have happened, and is safe to repeat."""


class OtherModel(InputError):
    """The store holds another model's embeddings."""


class Head(NamedTuple):
    """How far a store has got. A new epoch begins whenever data is lost, so it is never taken for the old store."""

    epoch: str = ""  # random; one that takes over from another begins with that one's last 32 signs
    since: int = 0  # the last event before this epoch
    reserved: int = 0  # ids up to this one were given in earlier epochs
    commit: str = ""  # the name of the last
    events: int = 0
    trimmed: int = 0  # events up to this one have made room for newer ones
    appended: int = 0  # observations
    position: int = 0  # of the last observation that a commit covers

    @property
    def backlog(self) -> int:
        return self.appended - self.position


@dataclass(frozen=True)
class Commit:
    """One step of the linker, which is written whole or not at all."""

    token: int
    follows: str  # the name of the commit before it
    position: int | None  # of the last observation that it covers; None leaves the position where it is
    changes: Mapping[str, bytes | None]  # the ledger's and the gallery's records; None deletes one
    events: Sequence[Event]
    answered: str | None = None  # the key of the request that it answers
    purge: Purge | None = None  # no byte of what it takes out may stay in the store
    name: str = field(default_factory=lambda: uuid.uuid4().hex)  # by which a store knows a repeat


@dataclass(frozen=True)
class Reembedding:
    """All of a store's vectors under another model, which are written whole or not at all."""

    token: int
    fingerprint: str
    records: Mapping[str, bytes]  # the whole gallery
    observations: Iterable[tuple[int, Observation]]  # all that the store has, with their positions
    last_observation: int  # as it was when the gallery was read


class Store(Protocol):
    """A queue of observations, the linker's records, and a log of events."""

    def begin(self, camera: str) -> int:
        """A start-up number that this camera has never had."""

    def append(self, observation: Observation) -> None:
        """Queue an observation, unless its start-up has got this far already."""

    def head(self) -> Head: ...

    def reserve(self, identity: int, lost: str | None = None) -> Head:
        """Keeps ids up to this one from being given, and begins a new epoch if the present one is `lost`."""

    def observations(self, after: int, limit: int) -> list[tuple[int, Observation]]:
        """The oldest after a position that the store still has, linked or not."""

    def bookmark(self, reader: str, position: int) -> None:
        """Ask that the observations after a position be kept for a reader, for a while."""

    def submit(self, key: str, request: str) -> None:
        """Leaves a request for the linker."""

    def requests(self) -> dict[str, str]:
        """Returns those that no commit has answered, by key."""

    def acquire(self) -> int | None:
        """Take or renew the linker's lease. The token changes only if another linker has held it since."""

    def load(self) -> dict[str, bytes]:
        """Returns all records, for the holder of the lease."""

    def record(self, key: str) -> bytes | None: ...

    def commit(self, commit: Commit) -> None:
        """Raises LeaseLost unless the token is the newest and it follows the last commit. A repeat changes nothing."""

    def reembed(self, change: Reembedding) -> None:
        """Raises LeaseLost unless the token is the newest and no observation has come. Open the store anew after it."""

    def events(self, after: int, limit: int) -> list[tuple[int, Event]]:
        """Returns the oldest events after a position. A purge leaves gaps, and may leave several at one position."""

    def close(self) -> None:
        """Give up the lease and the connection."""


def read_all(read: Callable[[int, int], list[tuple[int, T]]], after: int = 0) -> Iterator[tuple[int, T]]:
    """Yields all that a store's `observations` or `events` has after a position."""
    while batch := read(after, READ_AT_ONCE):
        yield from batch
        after = batch[-1][0]


def check_origin(place: str, version: int, stored: str, fingerprint: str, remedy: str) -> None:
    """Refuse a store of a later format, or one with another model's embeddings."""
    if version > FORMAT_VERSION:
        raise InputError(f"{place}: its format, {version}, is newer than this release reads; upgrade reid-pipeline")
    if stored != fingerprint:
        raise OtherModel(
            f"{place}: this store was made with another model ({stored}, not {fingerprint}), and embeddings of two "
            f"models do not compare; set model.weights to that model, move the gallery with `reid-pipeline reembed`, "
            f"or start a new one {remedy}"
        )
