"""Saying what to install when a host is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Put the import of a host inside, and a missing package will name the extra that brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'{error.name} is not installed; run pip install ".[{name}]" in the folder of reid-pipeline',
            name=error.name,
        ) from None
