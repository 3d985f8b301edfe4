import copy
import json
import os
import pickle
import signal
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import redis
import supervision as sv
from trackers import ByteTrackTracker

from maf_core import InputError
from reid_pipeline.linking.follower import Cursor
from reid_pipeline.linking.outbox import Outbox
from reid_pipeline.store import open_store
from reid_pipeline.types import BOX, Event, Interval, Observation, Track
from reid_plugins import IdentityHook
from reid_plugins.roster import Roster

PATIENCE_S = 60  # only so that a broken hook fails and does not hang


@pytest.fixture
def hook(embedder):
    with IdentityHook(embedder=embedder) as hook:
        yield hook


def play(hook, camera, shots, start_s=0.0):
    """The ids that each labelled person was given, frame by frame."""
    ids = defaultdict(list)
    for shot in shots:
        people = hook.update(camera, shot.bgr, shot.people, time_s=start_s + shot.time_s)
        for person, identity in zip(people.tracker_id.tolist(), people.data["global_id"].tolist(), strict=True):
            ids[person].append(identity)
    return dict(ids)


def last(ids):
    return {person: own[-1] for person, own in ids.items()}


def wait_for_id(hook, camera, shot, start_s=0.0):
    """Shows the same frame again, which adds nothing, until the background thread has brought its id."""
    deadline = time.monotonic() + PATIENCE_S
    while (identity := last(play(hook, camera, [shot], start_s))[1]) < 0 and time.monotonic() < deadline:
        time.sleep(0.02)
    return identity


def test_people_keep_their_ids_in_another_camera_after_a_real_tracker(hook, shots):
    named = defaultdict(set)
    for camera, own in shots.items():
        tracker = ByteTrackTracker(frame_rate=15)
        for shot in own:
            found = replace(shot.people, tracker_id=None, data={"person": shot.people.tracker_id})
            people = hook.update(camera, shot.bgr, tracker.update(found), time_s=shot.time_s)
            for _, _, _, _, _, data in people:
                named[camera, data["person"]] |= {data["global_id"]} - {-1}
    assert named == {("entrance", 1): {1}, ("entrance", 2): {2}, ("corridor", 1): {1}, ("corridor", 2): {2}}


def test_an_id_comes_with_the_first_clip_and_is_the_same_each_time(embedder, shots):
    runs = []
    for _ in range(2):
        with IdentityHook(embedder=embedder) as hook:
            runs.append((play(hook, "entrance", shots["entrance"][3:23]), hook.take_events()))
    assert runs[0] == runs[1]
    assert runs[0][0] == {1: [-1] * 9 + [1] * 11}  # four crops at 5 a second, of frames at 15 a second


def test_returning_person_gets_their_old_id(hook, shots):
    before = last(play(hook, "entrance", shots["entrance"]))
    again = [s._replace(people=replace(s.people, tracker_id=s.people.tracker_id + 10)) for s in shots["entrance"]]
    assert last(play(hook, "entrance", again, start_s=60)) == {11: before[1], 12: before[2]} == {11: 1, 12: 2}


def test_time_going_backward_ends_the_tracks(hook, shots):
    play(hook, "entrance", shots["entrance"][:20], start_s=100)
    # The tracker starts over too, and its id 1 is now the other person.
    other = [s._replace(people=replace(s.people, tracker_id=s.people.tracker_id - 1)) for s in shots["entrance"][38:58]]
    assert set(play(hook, "entrance", other)[1]) == {-1, 2}
    assert [event.track for event in hook.take_events()] == [Track("entrance", 1, 1), Track("entrance", 2, 2)]


def test_a_clock_that_is_set_back_a_little_ends_nothing(hook, shots):
    play(hook, "entrance", shots["entrance"][:18])
    assert play(hook, "entrance", shots["entrance"][12:24], start_s=-0.5) == {1: [1] * 12}


def test_odd_rows_stay_in_order_and_the_input_is_untouched(hook, shots):
    for shot in shots["entrance"][:18]:
        (box,) = shot.people.xyxy
        xyxy = np.array([[400, 9, 440, 99], [5, 5, 5, 5], box, box, [-99, -99, -9, -9]])
        given = sv.Detections(xyxy, tracker_id=np.array([-1, 7, 0, 0, 8]), data={"row": np.arange(5)})
        before, pixels = copy.deepcopy(given), shot.bgr.copy()
        people = hook.update("entrance", shot.bgr, given, shot.time_s)
    assert people.data["global_id"].tolist() == [-1, -1, 1, -1, -1]
    assert people.data["row"].tolist() == list(range(5))
    assert given.data.keys() == {"row"}
    for after, original in (given.xyxy, before.xyxy), (given.tracker_id, before.tracker_id), (shot.bgr, pixels):
        np.testing.assert_array_equal(after, original)


def test_no_boxes_no_tracker_ids_and_no_time(hook, pair):
    assert hook.update("a", pair[0].bgr, sv.Detections.empty()).data["global_id"].shape == (0,)
    untracked = sv.Detections(pair[0].people.xyxy)
    assert hook.update("a", pair[0].bgr, untracked).data["global_id"].tolist() == [-1, -1]


def test_ultralytics_results_are_taken_directly(hook, yolo, shots):
    for shot in [shots["entrance"][-1], *shots["entrance"][3:18]]:
        result = yolo.track(shot.bgr, tracker="bytetrack.yaml", persist=True, imgsz=224, verbose=False)[0]
        people = hook.update("entrance", result, time_s=shot.time_s)
    assert people.data["global_id"].tolist() == [1]
    result.names = {0: "bus", 1: "person"}
    assert hook.update("entrance", result, time_s=shot.time_s).data["global_id"].tolist() == [-1]


def test_threads_share_a_hook(hook, shots):
    known = last(play(hook, "entrance", shots["entrance"]))
    with ThreadPoolExecutor() as threads:
        seen = threads.map(lambda camera: last(play(hook, camera, shots["corridor"])), ["east", "west"])
    assert list(seen) == [known, known]


def test_a_file_keeps_the_gallery(embedder, shots, tmp_path):
    with IdentityHook(tmp_path / "gallery.db", embedder=embedder) as hook:
        play(hook, "entrance", shots["entrance"])
    with IdentityHook(tmp_path / "gallery.db", embedder=embedder) as hook:
        assert last(play(hook, "corridor", shots["corridor"])) == {2: 2, 1: 1}  # 2 comes first


def test_closing_names_a_track_that_was_too_short_so_far(hook, shots):
    people = hook.update("entrance", shots["entrance"][5].bgr, shots["entrance"][5].people, 0)
    assert hook.take_events() == []
    hook.close()
    (event,) = hook.take_events()
    assert (event.kind, event.track.number) == ("new", people.data["track"][0])
    with pytest.raises(InputError, match="closed"):
        play(hook, "entrance", shots["entrance"])


def test_the_config_is_used(embedder, shots, tmp_path):
    config = tmp_path / "cameras.yaml"
    config.write_text("cameras: [{id: a, source: a.mp4}, {id: b, source: b.mp4}]\noverlaps: []\n")
    with IdentityHook(config=config, embedder=embedder) as hook:
        play(hook, "a", shots["entrance"][:23])
        play(hook, "a", shots["entrance"][-1:])
        # A twin, since nobody is in two places at once.
        assert last(play(hook, "b", shots["entrance"][:36]))[1] > 1
        with pytest.raises(InputError, match='no "c"; use one of a, b'):
            play(hook, "c", shots["entrance"])


def test_bad_arguments_are_named(hook, pair):
    _, bgr, people = pair[0]
    for arguments, cause in [
        (("a", None, people), "frame is NoneType"),
        (("a", bgr[..., 0], people), "BGR uint8"),
        (("a", bgr, people.xyxy), "sv.Detections"),
        (("a", bgr, replace(people, tracker_id=np.array(["x", "y"]))), "tracker_id"),
        (("a", bgr, people, float("nan")), "time_s"),
        ((0, bgr, people), "camera"),
    ]:
        with pytest.raises(InputError, match=cause):
            hook.update(*arguments)


def test_a_bad_store_fails_at_once_and_shows_no_password(embedder, closed_port, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for store, cause in [
        (f"redis://me:secret@127.0.0.1:{closed_port}/0", "cannot be reached"),
        (f"http://me:secret@127.0.0.1:{closed_port}", "no Redis URL"),
        (f"me:secret@127.0.0.1:{closed_port}/0", "reads like an address"),
        (tmp_path / "missing" / "gallery.db", "folder that exists"),
    ]:
        with pytest.raises(InputError, match=cause) as error:
            IdentityHook(store, embedder=embedder)
        assert "me:secret" not in str(error.value)


def test_another_models_store_is_refused(embedder, redis_url):
    open_store(redis_url, "", "another").begin("a")
    with pytest.raises(InputError, match="another model"):
        IdentityHook(redis_url, embedder=embedder)


def test_processes_share_ids_through_redis(embedder, shots, redis_url):
    code = """if True:
        import pickle, sys
        from reid_plugins import IdentityHook
        with IdentityHook(store=sys.argv[1]) as hook:
            for time_s, bgr, people in pickle.load(sys.stdin.buffer):
                hook.update("corridor", bgr, people, time_s=time_s)
        print([event.identity for event in hook.take_events()])
    """
    with IdentityHook(redis_url, embedder=embedder) as hook:
        play(hook, "entrance", shots["entrance"][:20])
        assert wait_for_id(hook, "entrance", shots["entrance"][19]) == 1  # so this process holds the lease
        play(hook, "entrance", shots["entrance"][20:])
        frames = pickle.dumps([tuple(shot) for shot in shots["corridor"][60:]])
        other = subprocess.run(
            [sys.executable, "-c", code, redis_url], input=frames, stdout=subprocess.PIPE, check=True
        )
    assert json.loads(other.stdout) == [2, 1]
    assert {event.track.camera for event in hook.take_events()} == {"entrance"}


@pytest.fixture
def server(redis_url):
    with redis.Redis.from_url(redis_url) as client:
        pid = client.info()["process_id"]
        yield SimpleNamespace(
            freeze=lambda: os.kill(pid, signal.SIGSTOP), thaw=lambda: os.kill(pid, signal.SIGCONT), wipe=client.flushall
        )
        os.kill(pid, signal.SIGCONT)


def test_updates_go_on_while_redis_hangs(embedder, shots, redis_url, server):
    with IdentityHook(redis_url, embedder=embedder) as hook:
        server.freeze()
        assert play(hook, "entrance", shots["entrance"][:20]) == {1: [-1] * 20}
        server.thaw()
        assert wait_for_id(hook, "entrance", shots["entrance"][19]) == 1


def test_the_backlog_keeps_only_the_newest(embedder, shots, redis_url, server, monkeypatch):
    monkeypatch.setattr("reid_plugins.hook.Outbox", partial(Outbox, limit=3))
    with IdentityHook(redis_url, embedder=embedder) as hook:
        server.freeze()
        for second in range(50):
            hook.update("a", shots["entrance"][0].bgr, sv.Detections.empty(), second)
        server.thaw()
    assert 3 <= open_store(redis_url, "", embedder.fingerprint).head().appended <= 4  # and one at closing


def test_ids_go_on_after_redis_lost_its_data(embedder, shots, redis_url, server):
    with IdentityHook(redis_url, embedder=embedder) as hook:
        for camera in "abc":
            play(hook, camera, shots["entrance"][:18])
            before = wait_for_id(hook, camera, shots["entrance"][17])
        server.wipe()
        play(hook, "d", shots["entrance"][:18], start_s=60)
        assert wait_for_id(hook, "d", shots["entrance"][17], start_s=60) > before > 0


def test_roster_follows_splits_and_merges_and_forgets_ended_tracks():
    roster, boxes = Roster(), np.zeros(2, BOX)
    boxes["track"] = 1, 2
    roster.keep([Observation("a", 1, 1, 0, boxes)])
    for event, expected in [
        (Event("new", 0, 5, track=Track("a", 1, 1), start_s=0), [-1, 5]),
        (Event("matched", 0, 6, track=Track("a", 1, 2), start_s=0), [6, 5]),
        (Event("split", 0, 7, 6, Track("a", 1, 2), start_s=0, end_s=1), [6, 5]),  # of an interval that is over
        (Event("split", 0, 8, 6, Track("a", 1, 2), start_s=1), [8, 5]),
        (Event("merged", 0, 3, 8), [3, 5]),
        (Event("merged", 0, 3, 5), [-1, 3]),  # never one id on two rows
    ]:
        roster.follow([event], Cursor(), ())
        assert roster.identities("a", [2, 1])[0] == expected
    roster.keep([Observation("a", 1, 2, 1, boxes, ended=(1,))])
    roster.follow([Event("split", 0, 9, 3, Track("a", 1, 1), start_s=0)], Cursor(), ())
    assert roster.identities("a", [2, 1])[0] == [3, -1]


def test_an_ids_confidence_is_that_of_the_event_that_gave_it():
    roster, boxes, track = Roster(), np.zeros(1, BOX), Track("a", 1, 1)
    boxes["track"] = 1
    roster.keep([Observation("a", 1, 1, 0, boxes)])
    assert roster.identities("a", [1]) == ([-1], [0])
    for event, expected in [
        (Event("matched", 0, 5, track=track, start_s=0, confidence=0.6), 0.6),
        (Event("split", 0, 7, 5, track, start_s=0, end_s=1, confidence=0.7), 0.6),  # of an interval that is over
        (Event("merged", 0, 3, 5, confidence=0.9, intervals=(Interval(track, 1),)), 0.9),
        (Event("split", 0, 8, 3, track, start_s=2, correction="by a user"), 1),
    ]:
        roster.follow([event], Cursor(), ())
        assert roster.identities("a", [1])[1] == [expected]


def test_each_row_with_an_id_has_its_confidence(hook, shots):
    rows = [hook.update("entrance", shot.bgr, shot.people, time_s=shot.time_s).data for shot in shots["entrance"][3:23]]
    assert [data["id_confidence"][0] for data in rows] == [0] * 9 + [1] * 11  # the first person is surely new
