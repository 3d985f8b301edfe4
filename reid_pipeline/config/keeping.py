"""What a site keeps, and for how long."""

from datetime import timedelta
from typing import Annotated, Any, NamedTuple

from pydantic import PlainSerializer, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from maf_core.settings import Section
from reid_pipeline.config.values import Duration

FOREVER = "forever"


class ResultsConfig(Section):
    crops: bool = True  # keep each clip's crops, so that they can be looked at and embedded again
    fixtures: bool = True  # false leaves out whatever never moves: a poster, but also somebody who sits still
    blur: bool = False  # make people unrecognisable in annotated video and in the page's camera views


class Kept(NamedTuple):
    """None is for ever."""

    embeddings: timedelta | None = None
    thumbnails: timedelta | None = None
    results: timedelta | None = None
    counts: timedelta | None = None


# A service that is left alone must level off. Two years of counts compare a month with the same one before.
LIVE = Kept(timedelta(days=7), timedelta(days=7), timedelta(days=30), timedelta(days=730))


def _or_forever(value: Any, duration: ValidatorFunctionWrapHandler) -> Any:
    """Not a union, which would answer a slip with two errors."""
    return timedelta.max if value == FOREVER else duration(value)


def _as_text(lifetime: timedelta) -> str:
    return FOREVER if lifetime == timedelta.max else f"{lifetime.total_seconds():f}s"


Lifetime = Annotated[Duration, WrapValidator(_or_forever), PlainSerializer(_as_text)]


class Retention(Section):
    """What is not given has a default in a live run, and is kept for ever in a recording's results."""

    embeddings: Lifetime | None = None
    thumbnails: Lifetime | None = None
    results: Lifetime | None = None  # boxes, ids and events; embeddings and thumbnails go with them at the latest
    counts: Lifetime | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_for_all_but_counts(cls, value: Any) -> Any:
        return dict.fromkeys(("embeddings", "thumbnails", "results"), value) if isinstance(value, str) else value

    def in_force(self, is_live: bool) -> Kept:
        embeddings, thumbnails, results, counts = (
            getattr(self, name) or (default if is_live else timedelta.max) for name, default in LIVE._asdict().items()
        )
        lifetimes = min(embeddings, results), min(thumbnails, results), results, counts
        return Kept(*(None if lifetime == timedelta.max else lifetime for lifetime in lifetimes))
