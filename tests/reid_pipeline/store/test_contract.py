"""What both stores promise."""

import sqlite3
from contextlib import ExitStack, closing

import pytest
import redis

from maf_core import InputError
from reid_pipeline.store import open_store
from reid_pipeline.store.protocol import Commit, LeaseLost
from reid_pipeline.types import Request, Stretch, Track
from tests.reid_pipeline.samples import contents, full_observation, merged, named, observation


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
    return [position for position, _ in store.pending(100)], store.load(), store.events(0, 100)


def test_a_new_store_is_empty(store):
    assert state(store) == ([], {}, [])
    assert (store.last_observation(), store.last_event()) == (0, 0)


def test_each_start_up_of_a_camera_gets_a_new_number(store, connect):
    assert [store.begin("lobby"), store.begin("hall"), connect().begin("lobby")] == [1, 1, 2]


def test_observations_wait_whole_and_in_order_of_arrival(store):
    sent = [full_observation(), observation(1, camera="hall"), observation(1, camera="hall", startup=2)]
    for item in sent:
        store.append(item)
    assert [(at, contents(item)) for at, item in store.pending(2)] == [(1, contents(sent[0])), (2, contents(sent[1]))]
    assert store.last_observation() == 3


def test_a_repeated_observation_is_harmless_also_once_it_is_linked(store):
    for sequence in 1, 2, 2, 1:
        store.append(observation(sequence))
    assert [item.sequence for _, item in store.pending(9)] == [1, 2]
    store.commit(Commit(store.acquire(), 2, {}, []))
    store.append(observation(2))
    assert (store.pending(9), store.last_observation()) == ([], 2)


def test_a_commit_moves_the_position_the_gallery_and_the_events_for_every_reader(store, connect):
    for sequence in 1, 2, 3:
        store.append(observation(sequence))
    store.commit(Commit(store.acquire(), 1, {"a": b"\x00\xff", "b": b"1", "c": b"1"}, [named(1), named(2)]))
    store.commit(Commit(store.acquire(), 2, {"b": b"2", "c": None, "never": None}, [merged(2, into=1)]))
    events = [(1, named(1)), (2, named(2)), (3, merged(2, into=1))]
    assert state(connect()) == ([3], {"a": b"\x00\xff", "b": b"2"}, events)
    assert (store.events(1, 1), store.last_event()) == (events[1:2], 3)


def test_a_commit_with_no_position_leaves_the_queue(store):
    for sequence in 1, 2:
        store.append(observation(sequence))
    store.commit(Commit(store.acquire(), 1, {}, []))
    store.commit(Commit(store.acquire(), None, {"a": b"1"}, []))
    assert state(store) == ([2], {"a": b"1"}, [])


def test_a_commit_of_a_whole_day_fits(store):
    changes = {f"sighting/{serial}": b"record" for serial in range(10_000)}
    store.commit(Commit(store.acquire(), None, changes, [named(1)] * 10_000))
    assert (store.load(), store.last_event()) == (changes, 10_000)


def test_a_commit_that_is_tried_again_counts_once(store):
    commit = Commit(store.acquire(), None, {}, [named(1)])
    store.commit(commit)
    store.commit(commit)
    assert store.events(0, 9) == [(1, named(1))]


def test_a_commit_that_fails_halfway_writes_nothing(store):
    store.append(observation())
    with pytest.raises(TypeError):
        store.commit(Commit(store.acquire(), 1, {"a": b"1"}, [named(1), named(object())]))
    assert state(store) == ([1], {}, [])


def test_a_request_waits_until_a_commit_answers_it(store, connect):
    first = Request("forgotten", "b", 1, stretches=(Stretch(Track("lobby", 1, 1), 0.5),), made_s=1)
    second = Request("merged", "a", 1, 2, made_s=2)
    for request in first, first, second:
        connect().submit(request)
    assert store.requests() == [first, second]
    store.commit(Commit(store.acquire(), None, {}, [], answered=first.key))
    assert store.requests() == [second]


def test_erasing_reaches_the_observations_that_wait(store):
    store.append(full_observation())
    store.commit(Commit(store.acquire(), None, {}, [], erased=[Stretch(Track("entrée", 1, 1), 0)]))
    store.append(observation())
    (first, left), (second, _) = store.pending(9)
    assert ([clip.track for clip in left.clips], left.boxes["track"].tolist()) == ([2], [0, 0, 2])
    assert (first, second, store.backlog()) == (1, 2, 2)


def test_renewing_the_lease_keeps_the_token(store):
    assert store.acquire() == store.acquire() == 1


def test_a_linker_that_was_replaced_can_write_nothing(store, connect, url):
    store.append(observation())
    old = store.acquire()
    if url:
        redis.from_url(url).delete("reid:lease")  # as when it runs out
    assert connect().acquire() > old
    with pytest.raises(LeaseLost):
        store.commit(Commit(old, 1, {"a": b"1"}, [named(1)]))
    assert state(store) == ([1], {}, [])


def test_the_next_linker_goes_on_where_the_last_closed(connect):
    first = connect()
    for sequence in 1, 2:
        first.append(observation(sequence))
    first.commit(Commit(first.acquire(), 1, {"a": b"1"}, [named(1)]))
    first.close()
    second = connect()
    second.commit(Commit(second.acquire(), 2, {"b": b"2"}, [named(2)]))
    assert state(second) == ([], {"a": b"1", "b": b"2"}, [(1, named(1)), (2, named(2))])


def test_another_models_store_is_refused(store, connect):
    store.begin("lobby")
    with pytest.raises(InputError, match=r"another model \(model-a, not model-b\).*set model.weights"):
        connect("model-b")


def test_a_newer_format_is_refused(store, connect, url, tmp_path):
    store.begin("lobby")
    if url:
        redis.from_url(url).hset("reid:meta", "version", 2)
    else:
        with closing(sqlite3.connect(tmp_path / "store.db")) as db, db:
            db.execute("UPDATE store SET version = 2")
    with pytest.raises(InputError, match=r"format, 2, is newer.*upgrade"):
        connect()
