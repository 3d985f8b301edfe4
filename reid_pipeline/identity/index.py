"""Finding the sightings that look most like one, without comparing it to all."""

import math

import faiss
import numpy as np

EXACT_UP_TO = 2048
PROBES = 12
TRAINING_PER_CELL = 24


class PrototypeIndex:
    """Exact while it is small, and then an inverted file. It only grows: its owner replaces it when it is stale."""

    def __init__(self, serials: np.ndarray, vectors: np.ndarray) -> None:
        """Unit rows (N, D), and the serial (N,) of each one's sighting."""
        count, dimension = vectors.shape
        faiss.omp_set_num_threads(1)  # the cameras need the cores, and one query gains nothing
        self._index: faiss.Index
        if count <= EXACT_UP_TO:
            self._index = faiss.IndexIDMap(faiss.IndexFlatIP(dimension))
        else:
            cells = round(2 * math.sqrt(count))
            inverted = faiss.IndexIVFFlat(faiss.IndexFlatIP(dimension), dimension, cells, faiss.METRIC_INNER_PRODUCT)
            inverted.nprobe, inverted.cp.niter, inverted.cp.spherical = PROBES, 5, True
            inverted.cp.min_points_per_centroid, inverted.cp.max_points_per_centroid = 1, TRAINING_PER_CELL
            inverted.train(vectors)
            self._index = inverted
        self._limit = max(2 * count, EXACT_UP_TO + 1)
        self.add(serials, vectors)

    @property
    def is_stale(self) -> bool:
        """Whether it has doubled, so that its cells no longer fit and many of its rows are outdated."""
        return self._index.ntotal > self._limit

    def add(self, serials: np.ndarray, vectors: np.ndarray) -> None:
        self._index.add_with_ids(vectors, serials)

    def search(self, vector: np.ndarray, count: int) -> list[int]:
        """Serials, nearest first. One may repeat, or belong to a sighting that is gone."""
        return [serial for serial in self._index.search(vector[None], count)[1][0].tolist() if serial >= 0]
