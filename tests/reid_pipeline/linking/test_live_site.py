from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

import pytest
import redis

from maf_core import InputError
from reid_pipeline.linking.ordering import Waiting
from reid_pipeline.linking.outbox import Outbox
from reid_pipeline.linking.service import LinkService
from reid_pipeline.linking.site import Site
from reid_pipeline.store.redis import RedisStore
from tests.reid_pipeline.folders import MODEL, asking, config, filmed, ids, live, living, rows, until
from tests.reid_pipeline.identity.script import Walk
from tests.reid_pipeline.samples import observation


def visits(*letters):
    """One after another in the lobby, as a list of observations for each."""
    footage = filmed(*(Walk("lobby", 20 * n, [letter] * 5) for n, letter in enumerate(letters)))
    return [footage[20 * n : 20 * n + 20] for n in range(len(letters))]


def waiting(output):
    with closing(Outbox(output / "outbox.db")) as outbox:
        return [seen.sequence for _, seen in outbox.observations(0, 99)]


def test_after_a_restart_people_keep_their_ids_and_newcomers_get_others(tmp_path, url):
    for visit in visits(*"ABAC"):
        live(tmp_path, config(store=url), visit)
    assert ids(tmp_path) == [1, 2, 1, 3]
    assert not (tmp_path / "mot").exists()


def test_start_up_numbers_rise_even_if_the_clock_was_set_back(tmp_path):
    live(tmp_path, config(), [observation(startup=10**13)])
    with living(tmp_path, config()) as site:
        assert 10**13 < site.begin("lobby") < site.begin("lobby")


def test_observations_wait_on_disk_while_redis_is_away(tmp_path, closed_port, redis_url):
    with living(tmp_path, config(store=f"redis://127.0.0.1:{closed_port}")) as site:
        for seen in visits("A")[0]:
            site.add(seen)
        until(lambda: site.health().spooled == 20)
        assert "cannot be reached" in site.health().problem
        assert site.drain() == []
    assert rows(tmp_path, "SELECT count(*) FROM observations") == [(20,)]
    assert [event.kind for event in live(tmp_path, config(store=redis_url), [])] == ["new"]
    assert waiting(tmp_path) == []


def test_a_full_outbox_lets_its_oldest_go_and_counts_them(tmp_path, closed_port, monkeypatch):
    monkeypatch.setattr("reid_pipeline.maintenance.sites.Outbox", partial(Outbox, limit=3))
    with living(tmp_path, config(store=f"redis://127.0.0.1:{closed_port}")) as site:
        for sequence in range(1, 6):
            site.add(observation(sequence))
        assert site.health().spool_dropped == 2
    assert waiting(tmp_path) == [3, 4, 5]


def test_a_wrong_password_stops_the_start(tmp_path, redis_url):
    with pytest.raises(InputError, match="refused the login"):
        live(tmp_path, config(store=redis_url.replace("//", "//nobody:wrong@")), [])


def test_each_process_has_the_whole_site_and_a_standby_takes_over(tmp_path, redis_url):
    site = config(store=redis_url)
    footage = filmed(Walk("lobby", 0, ["A"] * 4), Walk("hall", 10, ["A"] * 4), Walk("hall", 40, ["B"] * 4))
    with ExitStack() as a, ExitStack() as b:
        first, standby = a.enter_context(living(tmp_path / "a", site)), b.enter_context(living(tmp_path / "b", site))
        until(lambda: first.health().is_linker or standby.health().is_linker)
        if standby.health().is_linker:
            first, standby, a = standby, first, b
        for seen in footage[:40]:
            (first if seen.camera == "lobby" else standby).add(seen)
        until(lambda: ids(tmp_path / "a") == ids(tmp_path / "b") == [1, 1])
        a.close()
        for seen in footage[40:]:
            standby.add(seen)
        standby.drain()
        assert standby.health().is_linker
    for name in "ab":
        live(tmp_path / name, site, [])
        assert (ids(tmp_path / name), rows(tmp_path / name, "SELECT count(*) FROM clips")) == ([1, 1, 2], [(12,)])


def test_sites_with_different_prefixes_share_nothing(tmp_path, redis_url):
    for prefix, visit in zip(("north", "south"), visits(*"AB"), strict=True):
        live(tmp_path / prefix, config(store=redis_url, store_prefix=prefix), visit)
        assert ids(tmp_path / prefix) == [1]
    assert {key.split(b":")[0] for key in redis.from_url(redis_url).scan_iter()} == {b"north", b"south"}


def test_no_id_is_given_again_when_redis_has_lost_everything(tmp_path, redis_url):
    before, after = visits(*"AB")
    with living(tmp_path, config(store=redis_url)) as site:
        for seen in before:
            site.add(seen)
        until(lambda: ids(tmp_path))
        site.drain()
    redis.from_url(redis_url).flushall()
    live(tmp_path, config(store=redis_url), after)
    live(tmp_path, config(store=redis_url), [])
    assert ids(tmp_path) == [1, 1002]
    assert rows(tmp_path, "SELECT position, identity FROM events") == [(1, 1), (2, 1002)]


def test_no_id_is_given_again_when_redis_is_back_at_an_old_snapshot(tmp_path, redis_url):
    server, (first, lost, *later) = redis.from_url(redis_url), visits(*"ABCA")
    live(tmp_path, config(store=redis_url), first)
    snapshot = {key: server.dump(key) for key in server.scan_iter()}
    live(tmp_path, config(store=redis_url), lost)
    for key, value in snapshot.items():
        server.restore(key, 0, value, replace=True)
    live(tmp_path, config(store=redis_url), later[0] + later[1])
    assert ids(tmp_path) == [1, 2, 1003, 1]
    assert rows(tmp_path, "SELECT count(*) FROM events") == [(4,)]


def test_no_id_is_given_again_when_redis_is_lost_twice_with_nobody_in_view(tmp_path, redis_url):
    before, after = visits(*"AB")
    for footage in before, [], after:
        redis.from_url(redis_url).flushall()
        live(tmp_path, config(store=redis_url), footage)
    assert ids(tmp_path) == [1, 2002]


@pytest.mark.parametrize("is_emptied", [True, False])
def test_a_lost_store_that_gave_our_ids_to_others_is_not_taken_for_the_old(tmp_path, redis_url, is_emptied):
    server, site, (first, second, *others) = redis.from_url(redis_url), config(store=redis_url), visits(*"ABCDE")
    live(tmp_path / "ours", site, first)
    snapshot = {key: server.dump(key) for key in server.scan_iter()}
    live(tmp_path / "ours", site, second)
    server.flushall()
    for key, value in () if is_emptied else snapshot.items():
        server.restore(key, 0, value)
    live(tmp_path / "theirs", site, [seen for visit in others for seen in visit])
    with pytest.raises(InputError, match="has since given to others the ids"):
        live(tmp_path / "ours", site, [])
    assert ids(tmp_path / "ours") == [1, 2]


def test_folders_go_on_when_a_lost_store_is_restored_after_all(tmp_path, redis_url):
    server, site, (first, second, third, fourth) = redis.from_url(redis_url), config(store=redis_url), visits(*"ABCA")
    for name, footage in ("a", first + second), ("b", []):
        live(tmp_path / name, site, footage)
    backup = {key: server.dump(key) for key in server.scan_iter()}
    asking(tmp_path / "a").forget(1)
    server.flushall()
    for name, footage in ("a", third), ("b", []):
        live(tmp_path / name, site, footage)
    server.flushall()
    for key, value in backup.items():
        server.restore(key, 0, value)
    for name, footage in ("a", fourth), ("b", []):
        live(tmp_path / name, site, footage)
    assert ids(tmp_path / "a") == [2, 1003, 1]
    assert ids(tmp_path / "b")[-2:] == [1003, 1]
    asking(tmp_path / "a").forget(1)  # whom the backup brought back
    assert ids(tmp_path / "a") == [2, 1003]


def test_a_site_that_only_sends_leaves_out_whoever_is_forgotten(tmp_path, redis_url):
    site, (footage,) = config(store=redis_url), visits("A")
    live(tmp_path, site, footage[:2])
    asking(tmp_path).forget(1)
    with closing(Site(partial(RedisStore, redis_url, MODEL), site, Outbox(), None, is_live=True)) as sender:
        sender.outbox.put(footage[2])
        sender.step()
        assert [seen.clips for _, seen in sender.store.observations(2, 9)] == [()]


def test_two_processes_recover_from_one_loss_together(tmp_path, redis_url):
    site, (before, after) = config(store=redis_url), visits(*"AB")
    live(tmp_path / "a", site, before)
    live(tmp_path / "b", site, [])
    redis.from_url(redis_url).flushall()
    live(tmp_path / "a", site, after)
    live(tmp_path / "b", site, [])
    assert ids(tmp_path / "a") == ids(tmp_path / "b") == [1, 1002]


def at(camera, time_s):
    return replace(observation(round(time_s), camera=camera), time_s=time_s)


def taken(waiting, now_s):
    return [(seen.camera, seen.time_s) for seen in waiting.take(now_s)]


def test_cameras_that_keep_pace_are_not_kept_waiting():
    waiting = Waiting({}, wait_s=1)
    for position, (camera, time_s) in enumerate([("a", 1.0), ("b", 1.9), ("a", 2.1), ("b", 2.9), ("a", 3.0)], start=1):
        waiting.add([(position, at(camera, time_s))], time_s)
        assert taken(waiting, time_s) == [(camera, time_s)]


def test_a_late_camera_is_waited_for_a_second_at_most():
    waiting = Waiting({}, wait_s=1)
    waiting.add(enumerate([at("b", 1), at("a", 1), at("a", 3)], start=1), 0)
    assert taken(waiting, 0) == [("a", 1), ("b", 1)]
    waiting.add([(4, at("b", 2)), (5, at("a", 4))], 0.5)
    assert taken(waiting, 0.5) == [("b", 2), ("a", 3)]
    assert (taken(waiting, 1.4), taken(waiting, 1.5)) == ([], [("a", 4)])


def test_a_cameras_own_observations_stay_in_order_when_its_clock_steps_back():
    waiting = Waiting({}, wait_s=1)
    waiting.add(enumerate([at("a", 9), at("a", 2)], start=1), 0)
    assert taken(waiting, 1) == [("a", 9), ("a", 2)]


def test_what_was_linked_out_of_turn_is_not_linked_again_by_the_next_linker(redis_url, monkeypatch):
    linked = []
    monkeypatch.setattr("reid_pipeline.identity.linker.Linker.link", lambda _, seen: linked.append(seen.camera) or [])
    with closing(RedisStore(redis_url, MODEL)) as store:
        store.append(at("early", 3))
        store.append(at("late", 1))
        LinkService(store, config(), wait_s=600).step(store.head())
        assert (linked, store.head().backlog) == (["late"], 2)
    with closing(RedisStore(redis_url, MODEL)) as store:
        LinkService(store, config()).step(store.head())
        assert (linked, store.head().backlog) == (["late", "early"], 0)
