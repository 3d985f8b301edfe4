import tracemalloc
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

from reid_pipeline.analytics import tabular
from reid_pipeline.analytics.counts import count
from reid_pipeline.analytics.reader import ALWAYS, Period, reading
from reid_pipeline.maintenance import export
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.exports import write_mot
from reid_pipeline.results.mot import read_mot
from tests.reid_pipeline.analytics.bustle import bustling_site, write_bustle
from tests.reid_pipeline.analytics.walks import NOON_S, Walk, site, write_results
from tests.reid_pipeline.films import film, pictures_of
from tests.reid_pipeline.maintenance.test_activity import RULES, TILL, announced
from tests.reid_pipeline.samples import box, follow, named, observation

MINUTE = "--from", "2026-03-01T13:01", "--to", "2026-03-01T13:02"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    write_bustle(folder := tmp_path_factory.mktemp("bustle"), 0, bustling_site(rules=RULES, timezone="Europe/Paris"))
    return folder


def opened(path):
    return pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)


@pytest.mark.parametrize("name", ["boxes.csv", "boxes.parquet"])
def test_boxes_equal_the_mot_files_in_pandas_and_duckdb(cli, results, tmp_path, name):
    cli("export", results, "boxes", "--output", path := tmp_path / name)
    for table in opened(path), duckdb.sql(f"FROM '{path}'").df():
        for camera, rows in table.groupby("camera"):
            columns = rows[["frame", "identity", "left", "top", "width", "height", "score"]].to_numpy()
            assert np.array_equal(columns, np.loadtxt(results / "mot" / f"{camera}.txt", delimiter=",")[:, :7])
        assert table["camera"].nunique() == 2
        assert pd.Timestamp(table["time"][0]).timestamp() == pytest.approx(table["time_s"][0], abs=1e-3)


def test_frames_count_through_a_cameras_files(cli, tmp_path):
    with closing(ResultsDatabase(tmp_path / "results.db")) as database:
        database.set_meta(settings=(config := site(["lobby"])).model_dump(mode="json"))
        for startup in 1, 2:
            database.finish_source(database.add_source("lobby", startup, (0, 1), f"{startup}.mp4", 0), 10, None)
            database.observations.add(observation(1, [box(1, 2), box(1, 4)], startup=startup))
            follow(database, [named(startup, startup=startup)])
        write_mot(config, tmp_path, database)
    cli("export", tmp_path, "boxes", "-o", path := tmp_path / "boxes.csv")
    assert list(opened(path)["frame"]) == list(read_mot(tmp_path / "mot/lobby.txt")[:, 0]) == [2, 3, 4, 12, 13, 14]
    assert opened(path)["time"][0] == "00:00:00.100"


@pytest.mark.parametrize("what", ["visits", "boxes", "activity"])
def test_a_period_selects_among_the_rows_of_the_whole(cli, results, tmp_path, what):
    cli("export", results, what, "-o", tmp_path / "whole.parquet")
    cli("export", results, what, "-o", tmp_path / "part.parquet", *MINUTE)
    whole, part = opened(tmp_path / "whole.parquet"), opened(tmp_path / "part.parquet")
    assert len(part) > 10
    assert part.equals(whole[whole["time"].dt.minute == 1].reset_index(drop=True))


def test_visits_add_up_to_the_counts(cli, results, tmp_path):
    cli("export", results, "visits", "-o", tmp_path / "visits.csv")
    visits = opened(tmp_path / "visits.csv")
    totals = visits.groupby(visits["zone"].fillna(visits["camera"]))["dwell_s"].agg(["count", "sum"])
    with reading(results, bustling_site()) as reader:
        counts = count(reader)
    for place in counts.cameras + counts.zones:
        assert list(totals.loc[place.zone or place.camera]) == pytest.approx([place.visits, place.dwell_s], abs=0.01)


def test_exported_activity_has_the_ids_of_the_log(cli, results, tmp_path):
    cli("export", results, "activity", "-o", tmp_path / "activity.csv")
    write_bustle(tmp_path, 0, config := bustling_site(rules=RULES))
    assert list(opened(tmp_path / "activity.csv")["id"]) == [message.id for message in announced(tmp_path, config)]


def test_names_stay_text(cli, tmp_path):
    name, zone = '=1+1/#+ "é",\n', [[0, 0], [100, 0], [100, 200], [0, 200]]
    config = site([{"id": "lobby", "zones": {name: zone}}], rules=[{"name": name, "zone": name, "more_than": 0}])
    write_results(tmp_path, [Walk(1, "lobby", 0, 2, TILL)], config)
    for path, shown in (tmp_path / "activity.csv", f"'{name}"), (tmp_path / "activity.parquet", name):
        cli("export", tmp_path, "activity", "-o", path)
        assert duckdb.sql(f"SELECT zone, rule FROM '{path}' WHERE kind = 'alert'").fetchall() == [(shown, shown)]


@pytest.mark.parametrize("what", ["visits", "boxes", "activity"])
@pytest.mark.parametrize("name", ["none.csv", "none.parquet"])
def test_a_period_with_nobody_gives_a_table_with_no_rows(cli, results, tmp_path, what, name):
    cli("export", results, what, "-o", tmp_path / name, "--from", "2030-01-01")
    assert (len(table := opened(tmp_path / name)), "identity" in table) == (0, True)


def test_memory_does_not_grow_with_the_period(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "PART_S", 10)
    peaks = []
    with write_results(tmp_path, [Walk(1, "lobby", 0, 600)], site()) as reader:
        for period in Period(end_s=NOON_S + 60), ALWAYS:
            tracemalloc.start()
            tabular.write_csv(tmp_path / "boxes.csv", *export.boxes(reader, period), None)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def striped(*lefts):
    """Returns a room with people in stripes, whose feet are at y = 100."""
    picture = np.full((120, 320, 3), 60, np.uint8)
    for left in lefts:
        picture[50:100, left : left + 20] = np.array([0, 0, 250, 250], np.uint8)[np.arange(20) % 4, None]
    return picture


@pytest.fixture
def filmed(tmp_path):
    """Person 1 stands beside person 2 in the lobby for 2 s, and then in the hall, which also saw the second of them."""
    cameras = [{"id": name, "source": tmp_path / f"{name}.mp4"} for name in ("lobby", "hall")]
    film(tmp_path / "lobby.mp4", [striped(40, 200)] * 25, rate=5)
    film(tmp_path / "hall.mp4", [striped(120)] * 25, rate=5)
    walks = [Walk(1, "lobby", 0, 2, [(50, 100)] * 2), Walk(2, "lobby", 0, 3, [(210, 100)] * 2)]
    write_results(
        tmp_path,
        [*walks, Walk(1, "hall", 1, 4, [(130, 100)] * 2)],
        site([c | {"source": str(c["source"])} for c in cameras]),
        0,
    )
    with closing(ResultsDatabase(tmp_path / "results.db")) as database, database.connection as db:
        for camera in cameras:
            db.execute("UPDATE sources SET size = ? WHERE camera = ?", (camera["source"].stat().st_size, camera["id"]))
    return tmp_path


def sharp(picture):
    """Returns the left edges of the people whose stripes can be made out."""
    contrasts = {
        left: np.abs(np.diff(picture[80:95, left + 4 : left + 16, 2].astype(float))).mean() for left in (40, 120, 200)
    }
    return [left for left, contrast in contrasts.items() if contrast > 30]


def test_a_journey_shows_one_person_from_camera_to_camera_and_nobody_else(cli, filmed):
    cli("export", filmed, "journey", "--person", 1, "-o", video := filmed / "journey.mp4")
    assert [sharp(picture) for picture in pictures_of(video)] == [[40]] * 11 + [[120]] * 10
    cli("export", filmed, "journey", "--person", 1, "-o", video, "--from", "0:03", "--set", "results.blur=true")
    assert [sharp(picture) for picture in pictures_of(video)] == [[]] * 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["visits", "-o", "results.db"], "does not end in .csv or .parquet"),
        (["visits", "-o", "missing/visits.csv"], "cannot be written"),
        (["visits", "-o", "visits.csv", "--person", "1"], "--person"),
        (["journey", "-o", "kept.mp4"], "--person"),
        (["journey", "-o", "kept.mp4", "--person", "9"], "nobody has the id 9"),
        (["journey", "-o", "kept.mp4", "--person", "2", "--from", "0:04"], "not seen in this period"),
        (["journey", "-o", "kept.mp4", "--person", "1"], "has moved or changed"),
        (["journey", "-o", "lobby.mp4", "--person", "2"], "is an input of the run"),
    ],
)
def test_a_slip_is_named_and_changes_no_file(cli, filmed, monkeypatch, arguments, message):
    monkeypatch.chdir(filmed)
    (filmed / "hall.mp4").rename(filmed / "kept.mp4")
    before = {path: path.read_bytes() for path in filmed.glob("*.mp4")}
    assert message in cli("export", filmed, *arguments, status=2).output
    assert {path: path.read_bytes() for path in filmed.glob("*.mp4")} == before
