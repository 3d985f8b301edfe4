"""iLIDS-VID (Wang et al., 2014) and PRID-2011 (Hirzer et al., 2011): two cameras, and people halved ten times."""

import json
from pathlib import Path

from scipy.io import loadmat

from maf_training.datasets.files import locate, parsing, some_pictures, subfolders
from maf_training.datasets.types import Dataset, Tracklet, Trial

ILIDS_VID_LAYOUT = """\
i-LIDS-VID/sequences/cam1/person001/<frame>.png
i-LIDS-VID/sequences/cam2/
train-test people splits/train_test_splits_ilidsvid.mat"""

PRID_LAYOUT = """\
prid_2011/multi_shot/cam_a/person_0001/<frame>.png
prid_2011/multi_shot/cam_b/
splits_prid2011.json    not in the archive; a list of {"train": [folder names], "test": [folder names]}"""


def read_ilids_vid(root: Path) -> Dataset:
    """Each row of the table numbers the people from 1, and its first half is tested."""
    sequences = locate(root, "sequences")
    people = dict(enumerate((folder.name for folder in subfolders(sequences / "cam1")), start=1))
    with parsing(path := locate(root, "train_test_splits_ilidsvid.mat")):
        rows = [[people[number] for number in row] for row in loadmat(str(path))["ls_set"].astype(int).tolist()]
    tests = [row[: len(row) // 2] for row in rows]
    return _dataset("ilids-vid", sequences / "cam1", sequences / "cam2", list(people.values()), tests)


def read_prid(root: Path) -> Dataset:
    """Only the people whom the splits name: beyond the first 200, one name is two people in the two cameras."""
    shots = locate(root, "multi_shot")
    with parsing(path := locate(root, "splits_prid2011.json")):
        splits = json.loads(path.read_bytes())
        people = sorted({person for split in splits for person in split["train"] + split["test"]})
    return _dataset("prid2011", shots / "cam_a", shots / "cam_b", people, [split["test"] for split in splits])


def _dataset(population: str, first: Path, second: Path, people: list[str], tests: list[list[str]]) -> Dataset:
    """The first camera queries the second. `read_dataset` takes a split's test people out of `train`."""
    queries, gallery = (
        {person: Tracklet(person, camera.name, some_pictures(camera / person)) for person in people}
        for camera in (first, second)
    )
    trials = [Trial([queries[person] for person in test], [gallery[person] for person in test]) for test in tests]
    return Dataset(population, [*queries.values(), *gallery.values()], trials)
