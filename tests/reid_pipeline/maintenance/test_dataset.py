import json

import numpy as np
import pytest
from PIL import Image

from maf_core import InputError
from maf_training.datasets import read_dataset
from reid_pipeline.results.dataset import Tracklet, write_dataset
from reid_pipeline.types import Track
from tests.reid_pipeline.folders import MODEL, asking, config, ids, record, recording
from tests.reid_pipeline.identity.script import LOOKS, Walk, cameras
from tests.reid_pipeline.pictured import look_in, pictured


@pytest.fixture
def export(cli, tmp_path):
    """For each exported person, their tracks' folders."""

    def export():
        cli("export-dataset", tmp_path / "results", "-o", dataset := tmp_path / "dataset")
        people = (person for person in dataset.iterdir() if person.is_dir())
        return {int(p.name): sorted(str(track.relative_to(p)) for track in p.glob("*/*")) for p in people}

    return export


def two_people():
    return Walk("lobby", 0, ["A"] * 5), Walk("lobby", 1, ["B"] * 5, left=200), Walk("hall", 12, ["A"] * 5)


def like_a(share):
    return share * LOOKS["A"] + (1 - share**2) ** 0.5 * LOOKS["C"]


def test_linked_tracks_become_a_model_labelled_dataset_that_training_reads(export, tmp_path):
    record(tmp_path / "results", config(), pictured(*two_people()))
    assert export() == {1: ["hall/1-3", "lobby/1-1"], 2: ["lobby/1-2"]}
    dataset = read_dataset("folder", tmp_path / "dataset")
    assert dataset.is_model_labelled
    assert [(t.person, "".join(map(look_in, t.crops()))) for t in dataset.train] == [
        ("1", "AAAAA"),
        ("1", "AAAAA"),
        ("2", "BBBBB"),
    ]
    assert json.loads((tmp_path / "dataset/dataset.json").read_text())["weights"] == MODEL


def test_a_track_that_slid_to_somebody_else_is_shared_out(export, tmp_path):
    record(tmp_path / "results", config(), pictured(Walk("lobby", 0, ["A"] * 6 + ["B"] * 6, cuts=(6,))))
    looks = {person: {look_in(Image.open(p)) for p in tmp_path.glob(f"dataset/{person}/*/*/*")} for person in export()}
    assert looks == {1: {"A"}, 2: {"B"}}


def test_a_doubtful_link_is_left_out(export, tmp_path):
    record(tmp_path / "results", config(), pictured(*two_people()[:2], Walk("hall", 12, [like_a(0.56)] * 4)))
    assert ids(tmp_path / "results") == [1, 2, 1]
    assert export() == {1: ["lobby/1-1"], 2: ["lobby/1-2"]}


def test_a_users_merge_joins_tracks_that_do_not_look_alike(export, tmp_path):
    record(tmp_path / "results", config(), pictured(*two_people()[:2], Walk("hall", 12, ["C"] * 5)))
    asking(tmp_path / "results").merge(1, 3)
    assert export() == {1: ["hall/1-3", "lobby/1-1"], 2: ["lobby/1-2"]}


def test_look_alikes_in_one_frame_are_two_people(export, tmp_path):
    record(tmp_path / "results", config(), pictured(Walk("lobby", 0, ["A"] * 5), Walk("lobby", 1, ["A"] * 5, left=200)))
    assert export() == {1: ["lobby/1-1"], 2: ["lobby/1-2"]}


def test_somebody_who_got_a_new_id_the_next_day_is_not_taught_as_two_people(export, tmp_path):
    walks = Walk("lobby", 0, ["A"] * 6), Walk("lobby", 1, ["B"] * 5, left=200), Walk("lobby", 86400, ["A"] * 5)
    record(tmp_path / "results", config(), pictured(*walks))
    assert ids(tmp_path / "results") == [1, 2, 3]
    assert export() == {1: ["lobby/1-1"], 2: ["lobby/1-2"]}


def test_a_users_split_tells_look_alikes_apart(export, tmp_path):
    record(tmp_path / "results", config(), pictured(*two_people()))
    asking(tmp_path / "results").split(Track("hall", 1, 3), 13)
    assert export() == {1: ["lobby/1-1"], 2: ["lobby/1-2"], 3: ["hall/1-3"]}


def test_the_forgotten_and_fixtures_are_not_exported_even_beside_a_run(export, tmp_path):
    record(results := tmp_path / "results", config(), pictured(*two_people(), Walk("hall", 30, ["C"] * 5, left=200)))
    asking(results).forget(1)
    with recording(results, config()) as site:
        site.replica.database.identities.set_static_objects([3])
        assert export() == {2: ["lobby/1-2"]}


def test_a_cameras_id_stays_text(export, tmp_path):
    site = config(cameras=cameras("007", "Café 1.0"))
    record(tmp_path / "results", site, pictured(Walk("007", 0, ["A"] * 5), Walk("Café 1.0", 12, ["A"] * 5)))
    assert export() == {1: ["007/1-1", "Café 1.0/1-2"]}


def test_what_cannot_be_exported_is_refused_and_nothing_is_written(cli, tmp_path):
    record(tmp_path / "bare", config(), pictured(*two_people(), uncropped={1, 2, 3}))
    record(tmp_path / "glimpse", config(), pictured(Walk("lobby", 0, ["A"], quality=0.3)))
    for results, message in ("bare", "holds no crops"), ("glimpse", "nobody who was seen well"), ("no", "results.db"):
        assert message in cli("export-dataset", tmp_path / results, "-o", tmp_path / "dataset", status=2).output
    assert not (tmp_path / "dataset").exists()
    assert "not an empty folder" in cli("export-dataset", tmp_path / "glimpse", "-o", tmp_path, status=2).output


def test_an_export_that_was_cut_short_is_not_trained_on(tmp_path):
    def cut_short():
        yield Tracklet(1, Track("lobby", 1, 1), [np.zeros(4).tobytes()])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_dataset(tmp_path, cut_short(), MODEL)
    with pytest.raises(InputError, match="export did not finish"):
        read_dataset("folder", tmp_path)
