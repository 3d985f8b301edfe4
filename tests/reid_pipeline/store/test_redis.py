"""What only a shared store can meet."""

import traceback

import pytest
import redis

from maf_core import InputError
from reid_pipeline.store.protocol import Commit, StoreAway
from reid_pipeline.store.redis import RedisStore
from reid_pipeline.store.scripts import KEY_TYPES
from tests.reid_pipeline.samples import named, observation


@pytest.fixture
def server(redis_url):
    with redis.from_url(redis_url) as client:
        yield client


def refusal(url):
    """All that a traceback would show."""
    with pytest.raises(InputError) as error:
        RedisStore(url, "model")
    return "".join(traceback.format_exception(error.value))


def test_opening_a_store_writes_nothing(redis_url, server):
    RedisStore(redis_url, "model").close()
    assert server.keys() == []


def test_a_standby_waits_until_the_lease_runs_out(redis_url, server):
    holder, standby = RedisStore(redis_url, "model", lease_s=600), RedisStore(redis_url, "model", lease_s=600)
    assert (holder.acquire(), standby.acquire()) == (1, None)
    assert 0 < server.ttl("reid:lease") <= 600
    server.pexpireat("reid:lease", 1)
    assert (standby.acquire(), holder.acquire()) == (2, None)


def test_a_standby_that_closes_leaves_the_lease_alone(redis_url):
    RedisStore(redis_url, "model", lease_s=600).acquire()
    RedisStore(redis_url, "model").close()
    assert RedisStore(redis_url, "model").acquire() is None


def test_a_commit_whose_reply_is_lost_counts_once(redis_url, monkeypatch):
    store = RedisStore(redis_url, "model")
    store.commit(Commit(token := store.acquire(), None, {}, []))  # so that the server has the script
    read, losses = redis.Connection.read_response, [redis.ConnectionError()]

    def lose_one(*arguments, **options):
        reply = read(*arguments, **options)
        if losses:
            raise losses.pop()
        return reply

    monkeypatch.setattr(redis.Connection, "read_response", lose_one)
    store.commit(Commit(token, None, {}, [named(1)]))
    assert (losses, store.events(0, 9)) == ([], [(1, named(1))])


@pytest.mark.parametrize("name", KEY_TYPES)
def test_another_programs_key_is_refused_on_opening(redis_url, server, name):
    server.rpush(f"reid:{name}", "theirs")
    assert f"the key reid:{name} holds other data" in refusal(redis_url)


def test_a_key_that_is_taken_later_stops_a_commit_before_it_writes(redis_url, server):
    store = RedisStore(redis_url, "model")
    store.append(observation())
    token = store.acquire()
    server.rpush("reid:gallery", "theirs")
    with pytest.raises(InputError, match="reid:gallery holds other data"):
        store.commit(Commit(token, 1, {"a": b"1"}, [named(1)]))
    assert (len(store.pending(9)), store.events(0, 9)) == (1, [])


def test_a_full_server_takes_no_observation_but_lets_the_linker_go_on(redis_url, server):
    store = RedisStore(redis_url, "model")
    store.append(observation(1))
    server.config_set("maxmemory", 1)
    try:
        with pytest.raises(StoreAway, match="maxmemory"):
            store.append(observation(2))
        store.commit(Commit(store.acquire(), 1, {"a": b"1"}, [named(1)]))
    finally:
        server.config_set("maxmemory", 0)
    assert (store.last_observation(), store.load(), store.events(0, 9)) == (1, {"a": b"1"}, [(1, named(1))])


def test_of_two_models_that_open_an_empty_store_only_the_first_writes(redis_url):
    first, second = RedisStore(redis_url, "model-a"), RedisStore(redis_url, "model-b")
    first.append(observation(1))
    with pytest.raises(InputError, match="another model"):
        second.append(observation(2))
    assert first.last_observation() == 1


def test_a_server_that_is_away_is_named_without_the_password(closed_port):
    url = f"redis://user:hunter2@127.0.0.1:{closed_port}/0"
    with pytest.raises(StoreAway, match=f"redis://127.0.0.1:{closed_port}/0: Redis cannot be reached; start"):
        RedisStore(url, "model")
    assert "hunter2" not in refusal(url)


@pytest.mark.parametrize(("password", "cause"), [("hunter2", "refused the login"), ("hunter2/x", "percent-encode")])
def test_a_wrong_password_is_not_repeated(redis_url, password, cause):
    shown = refusal(redis_url.replace("//", f"//nobody:{password}@"))
    assert cause in shown
    assert "hunter2" not in shown
