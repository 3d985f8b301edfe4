"""What both stores promise."""

import sqlite3
from contextlib import ExitStack, closing

import pytest
import redis

from maf_core import InputError
from reid_pipeline.identity.purge import Purge
from reid_pipeline.store import open_store
from reid_pipeline.store.protocol import Commit, LeaseLost
from reid_pipeline.types import Interval, Track
from tests.reid_pipeline.samples import contents, following, full_observation, merged, named, observation, pending


@pytest.fixture(params=["embedded", "redis"])
def url(request):
    return request.getfixturevalue("redis_url") if request.param == "redis" else None


@pytest.fixture
def connect(url, tmp_path):
    with ExitStack() as stores:
        yield lambda model="model-a": stores.enter_context(closing(open_store(url, tmp_path / "store.db", model)))


@pytest.fixture
def store(connect):
    return connect()


def state(store):
    return [position for position, _ in pending(store)], store.load(), store.events(0, 100)


def test_a_new_store_is_empty(store):
    assert state(store) == ([], {}, [])
    assert (store.head().appended, store.head().events) == (0, 0)


def test_each_start_up_of_a_camera_gets_a_new_number(store, connect):
    assert [store.begin("lobby"), store.begin("hall"), connect().begin("lobby")] == [1, 1, 2]


def test_observations_wait_whole_and_in_order_of_arrival(store):
    sent = [full_observation(), observation(1, camera="hall"), observation(1, camera="hall", startup=2)]
    for item in sent:
        store.append(item)
    assert [(at, contents(item)) for at, item in pending(store)[:2]] == [(1, contents(sent[0])), (2, contents(sent[1]))]
    assert store.head().appended == 3


def test_a_repeated_observation_is_harmless_also_once_it_is_linked(store):
    for sequence in 1, 2, 2, 1:
        store.append(observation(sequence))
    assert [item.sequence for _, item in pending(store)] == [1, 2]
    store.commit(following(store, 2, {}, []))
    store.append(observation(2))
    assert (pending(store), store.head().appended) == ([], 2)


def test_a_commit_moves_the_position_the_gallery_and_the_events_for_every_reader(store, connect):
    for sequence in 1, 2, 3:
        store.append(observation(sequence))
    store.commit(following(store, 1, {"a": b"\x00\xff", "b": b"1", "c": b"1"}, [named(1), named(2)]))
    store.commit(following(store, 2, {"b": b"2", "c": None, "never": None}, [merged(2, into=1)]))
    events = [(1, named(1)), (2, named(2)), (3, merged(2, into=1))]
    assert state(connect()) == ([3], {"a": b"\x00\xff", "b": b"2"}, events)
    assert (store.events(1, 1), store.head().events) == (events[1:2], 3)


def test_a_commit_with_no_position_leaves_the_queue(store):
    for sequence in 1, 2:
        store.append(observation(sequence))
    store.commit(following(store, 1, {}, []))
    store.commit(following(store, None, {"a": b"1"}, []))
    assert state(store) == ([2], {"a": b"1"}, [])


def test_a_commit_of_a_whole_day_fits(store):
    changes = {f"sighting/{serial}": b"record" for serial in range(10_000)}
    store.commit(following(store, None, changes, [named(1)] * 10_000))
    assert (store.load(), store.head().events) == (changes, 10_000)


def test_a_commit_that_is_tried_again_counts_once(store):
    commit = following(store, None, {}, [named(1)])
    store.commit(commit)
    store.commit(commit)
    assert store.events(0, 9) == [(1, named(1))]


def test_a_commit_that_fails_halfway_writes_nothing(store):
    store.append(observation())
    with pytest.raises(TypeError):
        store.commit(following(store, 1, {"a": b"1"}, [named(1), named(object())]))
    assert state(store) == ([1], {}, [])


def test_a_request_waits_until_a_commit_answers_it(store, connect):
    for key in "aab":
        connect().submit(key, f"the request {key}")
    assert store.requests() == {"a": "the request a", "b": "the request b"}
    store.commit(following(store, None, {"answer": b"1"}, [], answered="a"))
    assert (list(store.requests()), store.record("answer"), store.record("other")) == (["b"], b"1", None)


def test_a_commit_that_does_not_follow_the_last_writes_nothing(store):
    stale = following(store, None, {"a": b"1"}, [named(1)])
    store.commit(following(store, None, {}, []))
    with pytest.raises(LeaseLost):
        store.commit(stale)
    assert state(store) == ([], {}, [])


def test_a_new_epoch_begins_once_however_many_notice_the_loss(store):
    store.commit(following(store, None, {}, [named(1)]))
    lost = store.reserve(5).epoch
    first, second = store.reserve(9, lost), store.reserve(7, lost)
    assert first == second and first.epoch not in ("", lost)
    assert (first.since, first.reserved) == (1, 9)


def test_erasing_reaches_the_observations_that_wait(store):
    store.append(full_observation())
    store.commit(following(store, None, {}, [], purge=Purge([Interval(Track("entrée", 1, 1), 0)])))
    store.append(observation())
    (first, left), (second, _) = pending(store)
    assert ([clip.track for clip in left.clips], left.boxes["track"].tolist()) == ([2], [0, 0, 2])
    assert (first, second, store.head().backlog) == (1, 2, 2)


def test_renewing_the_lease_keeps_the_token(store):
    assert store.acquire() == store.acquire() == 1


def test_a_linker_that_was_replaced_can_write_nothing(store, connect, url):
    store.append(observation())
    old = store.acquire()
    if url:
        redis.from_url(url).delete("reid:lease")  # as when it runs out
    assert connect().acquire() > old
    with pytest.raises(LeaseLost):
        store.commit(Commit(old, "", 1, {"a": b"1"}, [named(1)]))
    assert state(store) == ([1], {}, [])


def test_the_next_linker_goes_on_where_the_last_closed(connect):
    first = connect()
    for sequence in 1, 2:
        first.append(observation(sequence))
    first.commit(following(first, 1, {"a": b"1"}, [named(1)]))
    first.close()
    second = connect()
    second.commit(following(second, 2, {"b": b"2"}, [named(2)]))
    assert state(second) == ([], {"a": b"1", "b": b"2"}, [(1, named(1)), (2, named(2))])


def test_another_models_store_is_refused(store, connect):
    store.begin("lobby")
    with pytest.raises(InputError, match=r"another model \(model-a, not model-b\).*set model.weights"):
        connect("model-b")


def test_a_newer_format_is_refused(store, connect, url, tmp_path):
    store.begin("lobby")
    if url:
        redis.from_url(url).hset("reid:meta", "version", 3)
    else:
        with closing(sqlite3.connect(tmp_path / "store.db")) as db, db:
            db.execute("UPDATE store SET version = 3")
    with pytest.raises(InputError, match=r"format, 3, is newer.*upgrade"):
        connect()
