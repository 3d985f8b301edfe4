"""What only a shared store can meet."""

import shutil
import socket
import subprocess
import traceback

import pytest
import redis

from maf_core import InputError
from reid_pipeline.identity.purge import Purge
from reid_pipeline.store.protocol import Commit, StoreAway
from reid_pipeline.store.redis import Kept, RedisStore
from reid_pipeline.store.scripts import KEY_TYPES
from reid_pipeline.types import Interval, Track
from tests.reid_pipeline.folders import until
from tests.reid_pipeline.samples import following, named, observation, pending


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
    store.commit(following(store, None, {}, []))  # so that the server has the script
    commit = following(store, None, {}, [named(1)])
    read, losses = redis.Connection.read_response, [redis.ConnectionError()]

    def lose_one(*arguments, **options):
        reply = read(*arguments, **options)
        if losses:
            raise losses.pop()
        return reply

    monkeypatch.setattr(redis.Connection, "read_response", lose_one)
    store.commit(commit)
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
        store.commit(Commit(token, "", 1, {"a": b"1"}, [named(1)]))
    assert (len(pending(store)), store.events(0, 9)) == (1, [])


def test_a_full_server_takes_no_observation_but_lets_the_linker_go_on(redis_url, server):
    store = RedisStore(redis_url, "model")
    store.append(observation(1))
    server.config_set("maxmemory", 1)
    try:
        with pytest.raises(StoreAway, match="maxmemory"):
            store.append(observation(2))
        store.commit(following(store, 1, {"a": b"1"}, [named(1)]))
    finally:
        server.config_set("maxmemory", 0)
    assert (store.head().appended, store.load(), store.events(0, 9)) == (1, {"a": b"1"}, [(1, named(1))])


@pytest.mark.parametrize("code", ["MISCONF", "BUSY", "NOREPLICAS", "MASTERDOWN"])
def test_a_state_that_passes_by_itself_is_waited_for(start_redis, closed_port, tmp_path, code):
    (files := tmp_path / "files").mkdir()
    port = start_redis("--dir", str(files), "--save", "3600 1", "--lua-time-limit", "1")
    store, server = RedisStore(f"redis://127.0.0.1:{port}", "model"), redis.Redis("127.0.0.1", port)
    with socket.create_connection(("127.0.0.1", port)) as other:
        if code == "MISCONF":
            shutil.rmtree(files)
            server.bgsave()
        elif code == "BUSY":
            other.sendall(b'EVAL "while true do end" 0\r\n')
        elif code == "NOREPLICAS":
            server.config_set("min-replicas-to-write", 1)
        else:
            server.config_set("replica-serve-stale-data", "no")
            server.replicaof("127.0.0.1", closed_port)
        try:
            with pytest.raises(StoreAway, match="takes no writes for now"):
                until(lambda: store.append(observation()))
        finally:
            with socket.create_connection(("127.0.0.1", port)) as last:
                last.sendall(b"SHUTDOWN NOSAVE\r\n")
                last.recv(1)


def test_of_two_models_that_open_an_empty_store_only_the_first_writes(redis_url):
    first, second = RedisStore(redis_url, "model-a"), RedisStore(redis_url, "model-b")
    first.append(observation(1))
    with pytest.raises(InputError, match="another model"):
        second.append(observation(2))
    assert first.head().appended == 1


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


def test_the_streams_level_off_but_keep_what_is_not_linked_or_read(redis_url, server):
    store = RedisStore(redis_url, "model")
    store.kept = Kept(observations=2, unread_observations=6, events=3)

    def kept_after_linking(position):
        store.commit(following(store, position, {}, [named(1)]))
        return store.observations(0, 99)[0][0]

    for sequence in range(1, 21):
        store.append(observation(sequence))
    assert kept_after_linking(5) == 4
    store.bookmark("restarting", 4)
    assert (kept_after_linking(9), kept_after_linking(12)) == (5, 7)
    server.hset("reid:readers", "restarting", "4 0")  # as if it had last been heard in 1970
    assert (kept_after_linking(13), kept_after_linking(20)) == (12, 19)
    assert [position for position, _ in store.events(0, 99)] == [2, 3, 4, 5]


@pytest.fixture(scope="module")
def tls(start_redis, tmp_path_factory):
    """The URL of a server that wants TLS, a certificate and a password, and the file for every certificate."""
    pem = tmp_path_factory.mktemp("tls") / "redis.pem"
    key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", pem.with_suffix(".key")
    names = "-subj", "/CN=redis", "-addext", "subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", "req", "-x509", *key, *names, "-out", pem], check=True, capture_output=True)
    pem.write_text(pem.read_text() + pem.with_suffix(".key").read_text())
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    files = (part for name in ("cert", "key", "ca-cert") for part in (f"--tls-{name}-file", str(pem)))
    user = "--user", "site", "on", ">hunter2/#", "~reid:*", "+@all", "-@dangerous"
    start_redis("--tls-port", str(port), *files, *user)
    return f"rediss://site:${{REDIS_PASSWORD}}@127.0.0.1:{port}/0", pem


def test_tls_with_a_password_from_the_environment_and_a_user_kept_to_its_prefix(tls, monkeypatch):
    monkeypatch.setenv("REDIS_PASSWORD", "hunter2/#")
    url, pem = tls
    store = RedisStore(f"{url}?ssl_ca_certs={pem}&ssl_certfile={pem}", "model")
    store.append(observation())
    store.commit(following(store, 1, {}, [named(1)], purge=Purge([Interval(Track("lobby", 1, 2), 0)], {2})))
    assert store.events(0, 9) == [(1, named(1))]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "certificate is not trusted"),
        ("?ssl_ca_certs={pem}", "certificate"),
        ("?ssl_ca_certs=/nowhere.pem", "does not exist"),
        ("?ssl_ca_cert={pem}", "check its options"),
    ],
)
def test_a_fault_in_the_tls_options_is_named(tls, monkeypatch, options, cause):
    monkeypatch.setenv("REDIS_PASSWORD", "hunter2/#")
    shown = refusal(tls[0] + options.format(pem=tls[1]))
    assert cause in shown.splitlines()[-1]
    assert "hunter2" not in shown
