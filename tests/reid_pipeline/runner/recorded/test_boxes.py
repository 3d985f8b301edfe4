from pathlib import Path
from types import SimpleNamespace

import pytest

from maf_core import InputError
from reid_pipeline.config import load_config
from reid_pipeline.runner.recorded.boxes import read_users_boxes


@pytest.fixture
def read(tmp_path):
    def read(*texts):
        """The rows of one camera's files."""
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.txt").write_text(text)
        (tmp_path / "cameras.yaml").write_text("cameras: [{id: a, source: ., boxes: .}]")
        footage = SimpleNamespace(segments={"a": [SimpleNamespace(path=Path(f"{n}.mp4")) for n in range(len(texts))]})
        return list(read_users_boxes(load_config(tmp_path / "cameras.yaml"), footage).values())

    return read


def test_a_camera_s_files_share_one_scale_of_scores(read):
    assert [rows[0, 6] for rows in read("1,-1,5,5,30,60,90", "1,-1,5,5,30,60,1")] == [0.9, 0.01]


def test_detections_that_could_start_no_track_are_refused_and_such_tracks_are_kept(read):
    assert read("1,4,5,5,30,60,0.3")[0][0, 6] == 0.3
    with pytest.raises(InputError, match=r"cameras\[0\].boxes: .* no score reaches 0.5"):
        read("1,-1,5,5,30,60,0.3")


def test_ids_that_only_number_the_rows_are_no_tracks(read):
    (rows,) = read("".join(f"{n},{n},50,5,30,60\n" for n in range(1, 20)))
    assert set(rows[:, 1]) == {-1}
