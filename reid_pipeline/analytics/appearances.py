"""Sightings with their embeddings, read in batches so that memory does not grow with the results."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np
from scipy.sparse import csr_array

from reid_pipeline.analytics.reader import SIGHTINGS, Reader, SightingRow
from reid_pipeline.results.vectors import decode_embedding

BATCH_CLIPS = 2000


@dataclass(frozen=True)
class Appearances:
    """Of whole people, one after another."""

    sightings: list[SightingRow]
    embeddings: np.ndarray  # (N, D): the mean of each one's clips, by their quality
    weights: np.ndarray  # (N,): those qualities, summed

    @property
    def firsts(self) -> np.ndarray:
        """The row at which each person begins."""
        return np.flatnonzero(np.diff([sighting.identity for sighting in self.sightings], prepend=0))


def read_appearances(reader: Reader, clause: str, *selections: tuple) -> Iterator[Appearances]:
    """Of the sightings that an SQL clause selects with each tuple of values, and that still have an embedding."""
    query = (
        f"SELECT seen.*, quality, embedding FROM ({SIGHTINGS} AND {clause}) AS seen CROSS JOIN clips "
        "USING (source, track) WHERE time_s >= start_s AND time_s < until_s AND embedding NOT NULL AND quality "
        "ORDER BY identity, seen.source, seen.track, start_s"
    )
    rows = chain.from_iterable(reader.db.execute(query, values) for values in selections)
    batch: list[tuple] = []
    for _, own in groupby(rows, lambda row: row[0]):
        batch += own
        if len(batch) >= BATCH_CLIPS:
            yield _pooled(batch)
            batch = []
    if batch:
        yield _pooled(batch)


def sums(rows: np.ndarray, weights: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """The weighted sum of each run of rows. np.add.reduceat takes many times as long."""
    return csr_array((weights, np.arange(len(rows)), np.append(firsts, len(rows)))) @ rows


def _pooled(rows: list[tuple]) -> Appearances:
    firsts = np.array([n for n, row in enumerate(rows) if not n or row[:-2] != rows[n - 1][:-2]])
    qualities = np.array([row[-2] for row in rows], np.float32)
    embeddings = np.array([decode_embedding(row[-1]) for row in rows])
    weights = np.add.reduceat(qualities, firsts)
    sightings = [SightingRow(*rows[n][:-2]) for n in firsts.tolist()]
    return Appearances(sightings, sums(embeddings, qualities, firsts) / weights[:, None], weights)
