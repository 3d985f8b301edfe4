import base64
import socket
import sqlite3
import time
from contextlib import closing
from io import BytesIO

import numpy as np
import pytest
import redis
from PIL import Image

from reid_pipeline.health import CameraHealth, Snapshot
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.mot import corners, read_mot
from reid_pipeline.types import BOX, Frame
from tests.reid_pipeline.analytics.walks import NOON_S, Walk, site, write_results
from tests.reid_pipeline.sites import query


def picture_of(view):
    return np.asarray(Image.open(BytesIO(base64.b64decode(view["picture"].partition(",")[2]))), float)


def test_a_view_has_the_boxes_of_its_moment_and_blurs_them_on_request(serve, results, scene):
    plain, blurred = (
        serve(results, f"results.blur={blur}").get("api/cameras/entrance/view?time_s=1").json()
        for blur in (False, True)
    )
    labels = read_mot(scene / "gt" / "entrance.txt")
    (figure,) = plain["figures"]
    assert figure["identity"] == 1
    assert figure["xyxy"] == pytest.approx(corners(labels[labels[:, 0] == 16])[0], abs=3)
    left, top, right, bottom = map(round, figure["xyxy"])
    change = np.abs(picture_of(plain) - picture_of(blurred))
    assert change[top:bottom, left:right].mean() > 10 > 1 > change[:, -30:].mean()


def test_a_view_says_why_it_has_no_picture(serve, tmp_path):
    write_results(tmp_path, [Walk(1, "lobby", 0, 5)], site())
    client = serve(tmp_path)
    moved = client.get(f"api/cameras/lobby/view?time_s={NOON_S + 2}").json()
    assert (moved["problem"].partition(";")[0], len(moved["figures"])) == ("gone.mp4 has moved or changed", 1)
    assert client.get(f"api/cameras/lobby/view?time_s={NOON_S + 9}").json()["problem"] == "No footage at this time"


def test_a_floor_plan_covers_the_metres_around_its_origin(serve, tmp_path):
    Image.new("RGB", (400, 300), "teal").save(tmp_path / "plan.jpg")
    plan = {"image": str(tmp_path / "plan.jpg"), "metres_per_pixel": 0.05, "origin": [100, 20]}
    write_results(tmp_path, [], site(floor_plan=plan))
    client = serve(tmp_path)
    assert client.get("api/floor").json() == {"area_m": [-5, -1, 15, 14], "has_plan": True}
    assert Image.open(BytesIO(client.get("api/floor/plan").content)).size == (400, 300)
    (tmp_path / "plan.jpg").unlink()
    assert "plan.jpg: No such file" in client.get("api/floor").json()["detail"]


def test_live_cameras_give_their_own_pictures_and_health(serve, tmp_path):
    class Live:
        def health(self):
            return [CameraHealth("lobby", "up", None, now_s, 0.25, 50, 2, 1)]

        def snapshot(self, camera):
            frame = Frame(1, now_s, 200, 120, lambda width, height: np.full((height, width, 3), 77, np.uint8))
            boxes = [(track, 1, now_s, (10, 10, 30, 60), 1, False, True) for track in (0, 1, 2)]
            return Snapshot(frame, 1, np.array(boxes, BOX)) if camera == "lobby" else None

    now_s = time.time()
    config = site([{"id": name, "source": f"rtsp://127.0.0.1/{name}"} for name in ("lobby", "hall")])
    write_results(tmp_path, [Walk(7, "lobby", 0, 1), Walk(8, "hall", -60, -59)], config, now_s - 1)
    client = serve(tmp_path, live=Live())
    view = client.get("api/cameras/lobby/view").json()
    assert ([figure["identity"] for figure in view["figures"]], picture_of(view).mean()) == ([7, None], 77)
    assert client.get("api/cameras/hall/view").json()["figures"] == []
    assert [(h["state"], h["dropped"]) for h in client.get("api/cameras").json()] == [("up", 2), ("down", None)]


def test_a_split_and_a_staff_tag_change_the_counts_until_they_are_undone(serve, results):
    client = serve(results)

    def visitors():
        return client.get("api/counts").json()["site"]["visitors"]

    sighting = client.get("api/people/1").json()["visits"][1]["sightings"][0]
    body = {"camera": "corridor", "startup": 1, "track": sighting["track"], "time_s": sighting["start_s"] + 0.5}
    split = client.post("api/corrections/split", json=body).json()
    assert (split["previous"], visitors()) == (1, 3)
    assert client.get(f"api/people/{split['identity']}").json()["visits"][0]["sightings"][0]["link"]["corrected"]
    staff = client.post("api/corrections/staff", json={"identity": 2}).json()
    assert (client.get("api/people/2").json()["person"]["staff"], visitors()) == (True, 2)
    for correction, expected in (staff, 3), (split, 2):
        assert client.delete(f"api/corrections/{correction['name']}").status_code == 204
        assert visitors() == expected
    assert [(c["kind"], c["undone"]) for c in client.get("api/corrections").json()] == [("staff", 1), ("split", 1)]


def test_forgetting_leaves_no_vector_or_thumbnail_in_the_folder_or_in_redis(cli, labelled, serve, redis_url, tmp_path):
    cli("run", labelled, "-o", tmp_path, "--set", f"store={redis_url}")
    own = "FROM clips JOIN crops ON clip = clips.id JOIN spans USING (source, track) WHERE identity = 1"
    clips, *blobs = zip(*query(tmp_path, f"SELECT clip, embedding, jpeg {own}"), strict=True)
    traces = {blob[len(blob) // 2 :][:32] for column in blobs for blob in column}

    def found():
        with redis.Redis.from_url(redis_url) as server:
            server.config_set("rdbcompression", "no")
            stored = [server.dump(key) or b"" for key in server.scan_iter()]
        files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
        return [any(trace in data for trace in traces for data in place) for place in (files, stored)]

    client = serve(tmp_path)
    assert found() == [True, True]
    assert client.get(f"api/clips/{clips[0]}/thumbnail").content.startswith(b"\xff\xd8")
    assert client.get("api/search/person?identity=2").json()[0]["identity"] == 1
    assert client.delete("api/people/1").json() == {"deleted_videos": []}
    assert found() == [False, False]
    assert client.get("api/search/person?identity=2").json() == []
    assert client.get("api/people/1").status_code == client.get(f"api/clips/{clips[0]}/thumbnail").status_code == 404


def test_a_viewer_who_stops_reading_holds_up_neither_the_writer_nor_other_viewers(serve, results):
    client = serve(results)
    with socket.socket() as line, closing(sqlite3.connect(results / "results.db", timeout=120)) as db:
        line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        line.connect((client.base_url.host, client.base_url.port))
        line.sendall(b"GET /api/cameras/entrance/view?time_s=1 HTTP/1.1\r\nHost: localhost\r\n\r\n" * 600)
        assert line.recv(12) == b"HTTP/1.1 200"
        with db:
            db.execute("INSERT INTO meta VALUES ('written', '1')")
        assert db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0)  # nobody has an old snapshot
        assert client.get("api/cameras/entrance/view?time_s=2").json()["picture"]


def test_a_photo_is_never_compared_with_another_models_vectors(serve, results, photo):
    with closing(ResultsDatabase(results / "results.db")) as database:
        database.set_meta(settings=database.meta()["settings"] | {"model": {"weights": "other"}})
    refusal = serve(results).post("api/search/photo", content=photo[0].read_bytes())
    assert "made with other weights" in refusal.json()["detail"]


def test_a_bad_request_gets_one_message(serve, results, photo):
    client, picture = serve(results), photo[0].read_bytes()
    for answer, status, message in [
        (client.get("api/people/99"), 404, "nobody has the id 99"),
        (client.get(f"api/people/{2**64}"), 422, "path.identity"),
        (client.get("api/people?camera=roof"), 404, 'no camera has the id "roof"'),
        (client.get("api/cameras/roof/view"), 404, 'no camera has the id "roof"'),
        (client.get("api/counts?from_s=nan"), 422, "query.from_s"),
        (client.get("api/counts?from_s=5&to_s=4"), 400, "ends before it begins"),
        (client.get("api/search/sighting?seen_by=entrance&startup=1&track=99&time_s=1"), 404, "no such sighting"),
        (client.get("api/floor/plan"), 404, "no floor_plan"),
        (client.post("api/search/photo", content=b"text"), 400, "is not a whole JPEG"),
        (client.post("api/search/photo?box=0,0,9999,9", content=picture), 400, "not inside its 448 by 288 pixels"),
        (client.post("api/cameras/entrance/calibration", json={"points": [], "matches": []}), 400, "4 to 30"),
        (client.post("api/corrections/merge", json={"identity": 1}), 422, "body.other"),
        (client.post("api/corrections/merge", json={"identity": 1, "other": 99}), 404, "99"),
    ]:
        assert (answer.status_code, message in answer.json()["detail"]) == (status, True), answer.text


def test_a_corrections_state_is_true_or_false(serve, results):
    client = serve(results)
    made = client.post("/api/corrections/staff", json={"identity": 1}).json()
    client.delete(f"/api/corrections/{made['name']}")
    assert made["undone"] is False and client.get("/api/corrections").json()[0]["undone"] is True
