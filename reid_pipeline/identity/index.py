"""Finding the sightings that look most like one, without comparing it to all."""

import math

import faiss
import numpy as np

EXACT_UP_TO = 2048
PROBES = 12
TRAINING_PER_CELL = 24
REMEMBERED = 8192  # searches
LANES = 16  # faiss is ten times as fast on rows of a multiple of this many bytes


class PrototypeIndex:
    """Exact while it is small, and then an inverted file. It only grows: its owner replaces it when it is stale.

    It keeps one byte of each coordinate, since a search's time goes into reading memory.
    """

    def __init__(self, serials: np.ndarray, vectors: np.ndarray) -> None:
        """Unit rows (N, D), and the serial (N,) of each one's sighting."""
        rows = _whole_numbers(vectors)
        count, dimension = rows.shape
        faiss.omp_set_num_threads(1)  # the cameras need the cores, and one query gains nothing
        coding = faiss.ScalarQuantizer.QT_8bit_direct_signed, faiss.METRIC_INNER_PRODUCT
        self._index: faiss.Index
        if count <= EXACT_UP_TO:
            self._index = faiss.IndexIDMap(faiss.IndexScalarQuantizer(dimension, *coding))
        else:
            cells = round(2 * math.sqrt(count))
            inverted = faiss.IndexIVFScalarQuantizer(faiss.IndexFlatIP(dimension), dimension, cells, *coding, False)
            inverted.nprobe, inverted.cp.niter, inverted.cp.spherical = PROBES, 5, True
            inverted.cp.min_points_per_centroid, inverted.cp.max_points_per_centroid = 1, TRAINING_PER_CELL
            inverted.train(rows)
            self._index = inverted
        self._limit = max(2 * count, EXACT_UP_TO + 1)
        self._index.add_with_ids(rows, serials)
        self._found: dict[tuple[bytes, int], list[int]] = {}

    @property
    def is_stale(self) -> bool:
        """Whether it has doubled, so that its cells no longer fit and many of its rows are outdated."""
        return self._index.ntotal > self._limit

    def add(self, serials: np.ndarray, vectors: np.ndarray) -> None:
        self._index.add_with_ids(_whole_numbers(vectors), serials)

    def search(self, vector: np.ndarray, count: int) -> list[int]:
        """Returns serials in rising order. One may belong to a sighting that is gone.

        A repeated search may miss those that were added meanwhile, which make searches of their own.
        """
        if (key := (vector.tobytes(), count)) not in self._found:
            if len(self._found) == REMEMBERED:
                self._found.clear()
            serials = self._index.search(_whole_numbers(vector[None]), count)[1][0]
            self._found[key] = sorted(set(serials.tolist()) - {-1})
        return self._found[key]


def _whole_numbers(vectors: np.ndarray) -> np.ndarray:
    """Returns unit rows (N, D) scaled to fit in signed bytes, and padded with zeros."""
    count, dimension = vectors.shape
    rows = np.zeros((count, dimension + -dimension % LANES), np.float32)
    np.multiply(vectors, 127, out=rows[:, :dimension])
    return np.rint(rows, out=rows)
