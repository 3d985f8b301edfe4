"""What both stores promise."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from maf_core import InputError
from reid_pipeline.types import Event, Observation, Request, Stretch

FORMAT_VERSION = 1
PREFIX = "reid"


class LeaseLost(Exception):
    """Another linker has taken over. Nothing was written."""


class StoreAway(InputError):
    """The store does not answer. What was asked of it may or may not have happened, and is safe to repeat."""


class OtherModel(InputError):
    """The store holds another model's embeddings."""


@dataclass(frozen=True)
class Commit:
    """One step of the linker, which is written whole or not at all."""

    token: int
    position: int | None  # of the last observation that it covers; None leaves the position where it is
    changes: Mapping[str, bytes | None]  # the gallery's records; None deletes one
    events: Sequence[Event]
    answered: str | None = None  # the key of the request that it answers
    erased: Sequence[Stretch] = ()  # no byte of their clips may stay in the store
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
    """A queue of observations, the gallery's records, and a log of events. Positions count from 1."""

    def begin(self, camera: str) -> int:
        """A start-up number that this camera has never had."""

    def append(self, observation: Observation) -> None:
        """Queue an observation, unless its start-up has got this far already."""

    def pending(self, limit: int, after: int = 0) -> list[tuple[int, Observation]]:
        """The oldest observations after a position that no commit covers, with their positions."""

    def backlog(self) -> int:
        """How many observations no commit covers."""

    def observations(self, after: int, limit: int) -> list[tuple[int, Observation]]:
        """The oldest after a position that the store still has, linked or not."""

    def bookmark(self, reader: str, position: int) -> None:
        """Ask that the observations after a position be kept for a reader, for a while."""

    def submit(self, request: Request) -> None:
        """Leave a request for the linker. One with the same key replaces it."""

    def requests(self) -> list[Request]:
        """Those that no commit has answered, oldest first."""

    def last_observation(self) -> int:
        """The position of the newest observation, or 0."""

    def acquire(self) -> int | None:
        """Take or renew the linker's lease. The token changes only if another linker has held it since."""

    def load(self) -> dict[str, bytes]:
        """The gallery's records, for the holder of the lease."""

    def commit(self, commit: Commit) -> None:
        """Raises LeaseLost unless the token is the newest. Repeating the last commit changes nothing."""

    def reembed(self, change: Reembedding) -> None:
        """Raises LeaseLost unless the token is the newest and no observation has come. Open the store anew after it."""

    def events(self, after: int, limit: int) -> list[tuple[int, Event]]:
        """The oldest events after a position that the store still has, with their positions."""

    def last_event(self) -> int:
        """The newest event's position, or 0."""

    def close(self) -> None:
        """Give up the lease and the connection."""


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
