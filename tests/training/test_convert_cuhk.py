import pytest

from maf_core import InputError
from maf_training.datasets import read_dataset
from scripts.convert_cuhk import convert
from tests.training import trees


def converted(name, files, folder, tmp_path):
    for file in files:
        trees.draw(tmp_path / "copy" / file, 0)
    convert(name, tmp_path / "copy", tmp_path)
    return [(t.person, t.camera, len(t.frames)) for t in read_dataset("folder", tmp_path / folder).train]


def test_cuhk03s_shots_make_one_tracklet_for_each_camera_of_the_persons_pair(tmp_path):
    files = "0842_00.jpg", "0842_04.jpg", "0842_05.jpg", "0843_09.jpg"
    expected = [("0842", "pair1a", 2), ("0842", "pair1b", 1), ("0843", "pair2b", 1)]
    assert converted("cuhk03", files, "cuhk03", tmp_path) == expected


def test_cuhk01_is_halved_by_person_into_single_images(tmp_path):
    files = "0001001.png", "0002001.png", "0002002.png", "0002003.png"
    assert converted("cuhk01", files, "cuhk01-even", tmp_path) == [("0002", "a", 1), ("0002", "a", 1), ("0002", "b", 1)]
    assert [path.name for path in (tmp_path / "cuhk01-odd").iterdir()] == ["0001"]


def test_a_folder_without_the_pictures_is_named(tmp_path):
    with pytest.raises(InputError, match="gone: holds no pictures named like PPPP_NN"):
        convert("cuhk03", tmp_path / "gone", tmp_path)
