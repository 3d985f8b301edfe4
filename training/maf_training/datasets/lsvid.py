"""LS-VID (Li et al., 2019)."""

from bisect import bisect_left
from functools import cache
from itertools import takewhile
from pathlib import Path

from maf_training.datasets.files import LayoutError, locate, parsing, pictures
from maf_training.datasets.types import Dataset, Tracklet, Trial

LAYOUT = """\
tracklet_train/<person>/<person>_<tracklet>_<camera>_<frame>.jpg
tracklet_test/
list_sequence/list_seq_train.txt, list_seq_test.txt    lines of `<start of the frames' paths> <person>`
test/data/info_test.mat"""


def read_lsvid(root: Path) -> Dataset:
    """The gallery is the test tracklets that are not queries."""
    import h5py  # of the `train` extra

    train, test = _tracklets(root, "train"), dict(enumerate(_tracklets(root, "test"), start=1))
    with parsing(path := locate(root, "info_test.mat")), h5py.File(path) as info:
        queries = [test.pop(int(number)) for number in info["query"][()].ravel()]
    return Dataset("ls-vid", train, [Trial(queries, list(test.values()))])


def _tracklets(root: Path, part: str) -> list[Tracklet]:
    home = locate(root, f"tracklet_{part}").parent
    names_in = cache(lambda folder: sorted(path.name for path in pictures(folder)))
    tracklets = []
    with parsing(path := locate(root, f"list_seq_{part}.txt")):
        for prefix, person in filter(None, map(str.split, path.read_text("utf-8-sig").splitlines())):
            start = home / f"{prefix.rstrip('_')}_"
            if not (names := _starting_with(start.name, names_in(start.parent))):
                raise LayoutError(f"{path.name} lists {prefix}, which has no frames")
            camera = names[0].split("_")[2]
            tracklets.append(Tracklet(str(int(person)), camera, tuple(map(start.with_name, names))))
    return tracklets


def _starting_with(prefix: str, ordered: list[str]) -> list[str]:
    return list(takewhile(lambda name: name.startswith(prefix), ordered[bisect_left(ordered, prefix) :]))
