"""MARS (Zheng et al., 2016), the video extension of Market-1501."""

from pathlib import Path

from scipy.io import loadmat

from maf_training.datasets.files import LayoutError, locate, parsing
from maf_training.datasets.market import POPULATION
from maf_training.datasets.types import Dataset, Tracklet, Trial

LAYOUT = """\
bbox_train/0001/0001C1T0001F001.jpg
bbox_test/
info/train_name.txt, test_name.txt, tracks_train_info.mat, tracks_test_info.mat, query_IDX.mat"""

JUNK = -1


def read_mars(root: Path) -> Dataset:
    """The official protocol, in which the gallery includes the queries."""
    train, test = _tracklets(root, "train"), _tracklets(root, "test")
    with parsing(path := locate(root, "query_IDX.mat")):
        queries = [test[number] for number in loadmat(str(path))["query_IDX"].astype(int).ravel()]
    return Dataset(POPULATION, list(train.values()), [Trial(queries, list(test.values()))])


def _tracklets(root: Path, part: str) -> dict[int, Tracklet]:
    """By their row in the table, from 1. People are named as in Market-1501."""
    folder = locate(root, f"bbox_{part}")
    with parsing(path := locate(root, f"{part}_name.txt")):
        names = path.read_text("utf-8-sig").split()
    tracklets = {}
    with parsing(path := locate(root, f"tracks_{part}_info.mat")):
        table = loadmat(str(path))[f"track_{part}_info"].astype(int).tolist()
        for number, (first, last, person, camera) in enumerate(table, start=1):
            if person == JUNK:
                continue
            home = folder / f"{person:04d}"
            frames = tuple(home / names[line] for line in range(first - 1, last))
            if not frames[-1].is_file():
                raise LayoutError(f"{frames[-1].relative_to(root)} is missing")
            tracklets[number] = Tracklet(home.name, f"c{camera}", frames)
    return tracklets
