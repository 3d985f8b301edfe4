import hmac
import json
import logging
import socket
import subprocess
import threading
from base64 import b64decode, b64encode
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from benchmarks.faults.receivers import Broker
from benchmarks.faults.rig import free_port
from reid_pipeline import InputError
from reid_pipeline.results.activity import Message, append
from reid_pipeline.sinks import courier, delivery
from reid_pipeline.sinks.delivery import delivering, open_outlets
from reid_pipeline.sqlite import connect
from tests.reid_pipeline.analytics.walks import NOON_S, Walk, site, write_results
from tests.reid_pipeline.sites import query
from tests.reid_pipeline.webcams import until

SECRET = "Zq7@hunter#9&x/"
ODD = "=a/b+c#d%2F é\n"
TRIANGLE = [[0, 0], [90, 0], [90, 90]]


class Hook(ThreadingHTTPServer):
    """Answers with its `statuses` in turn, and then with 200. None is no answer."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.statuses, self.requests = f"http://127.0.0.1:{self.server_port}/hook", [], []
        self.closing = threading.Event()

    def ids(self):
        return [json.loads(body)["id"] for _, _, body in self.requests]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        if (status := self.server.statuses.pop(0) if self.server.statuses else 200) is None:
            self.server.closing.wait()
            return
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def resources():
    with ExitStack() as resources:
        yield resources


@pytest.fixture
def hook(resources):
    server = resources.enter_context(Hook())
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    resources.callback(server.shutdown)
    resources.callback(server.closing.set)
    return server


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.setattr(courier, "RETRY_S", (0.01, 0.05))
    monkeypatch.setenv("SECRET", SECRET)
    write_results(tmp_path, [Walk(1, "lobby", 0, 5)], site())
    return tmp_path


def announce(results, *messages):
    with closing(connect(results / "results.db")) as db, db:
        for message in messages:
            append(db, Message(message, "entered", NOON_S) if isinstance(message, str) else message)


@contextmanager
def sending(results, *sinks, is_live=False, **keys):
    config = site(sinks=sinks, **keys)
    with delivering(open_outlets(config, results), config, results, is_live=is_live) as sent:
        yield sent


def send(results, *sinks, **keys):
    with sending(results, *sinks, **keys) as sent:
        assert sent.drain(threading.Event())
    return sent.health()


def test_a_webhook_is_signed_retried_in_order_and_never_redirected(results, hook, caplog):
    caplog.set_level(logging.DEBUG)
    hook.statuses = [200, 500, 307, None]
    announce(results, "a", "b", "c")
    url = hook.url.replace("//", "//me:${SECRET}@") + "?key=${SECRET}"
    (health,) = send(results, {"webhook": url, "secret": "${SECRET}", "timeout": "2s"})
    assert hook.ids() == list("abbbbc")
    assert (health.sent, health.failures, health.waiting, health.problem) == (3, 3, 0, None)
    for path, headers, body in hook.requests:
        assert unquote(path) == f"/hook?key={SECRET}"
        assert headers["X-Reid-Signature"] == f"sha256={hmac.new(SECRET.encode(), body, 'sha256').hexdigest()}"
        assert headers["Authorization"] == f"Basic {b64encode(f'me:{SECRET}'.encode()).decode()}"
    assert "hunter" not in caplog.text + str(query(results, "SELECT * FROM meta"))


def test_each_sink_goes_on_from_its_own_cursor_and_a_dead_one_holds_up_nobody(results, hook, closed_port):
    alive, dead = {"webhook": hook.url}, {"mqtt": f"mqtt://127.0.0.1:{closed_port}"}
    announce(results, "a", "b")
    with sending(results, dead, alive) as sent:
        until(lambda: [(bool(h.problem), h.waiting, h.sent) for h in sent.health()] == [(True, 2, 0), (False, 0, 2)])
    announce(results, "c")
    send(results, alive)
    assert hook.ids() == list("abc")


def test_a_new_live_sink_gets_no_old_messages_but_a_corrected_one_gets_what_was_owed(
    results, hook, closed_port, monkeypatch
):
    monkeypatch.setattr(delivery, "GOODBYE_S", 0.2)
    announce(results, "old")
    with sending(results, {"webhook": f"http://127.0.0.1:{closed_port}/typo"}, is_live=True):
        announce(results, "owed")
    send(results, {"webhook": hook.url}, is_live=True)
    assert hook.ids() == ["owed"]


def test_a_sink_gets_its_kinds_their_corrections_and_who_was_forgotten_and_pictures_only_if_it_asks(results, hook):
    alert = Message("a", "alert", NOON_S + 2, identity=1, camera="lobby", startup=1, track=1, rule="r")
    changes = [Message(of, "retracted", NOON_S, corrects="x", of=of) for of in ("entered", "alert")]
    announce(results, "entered", alert, *changes, Message("f", "forgotten", NOON_S, identity=2))
    send(results, {"webhook": hook.url, "kinds": ["alert"]})
    assert hook.ids() == ["a", "alert", "f"]
    send(results, {"webhook": hook.url, "pictures": True})
    pictures = [json.loads(body).get("picture") for _, _, body in hook.requests]
    assert [(n, b64decode(picture)) for n, picture in enumerate(pictures) if picture] == [(4, b"crop 1")]


def test_mqtt_keeps_names_as_text_and_retains_counts_availability_and_discovery(results, resources):
    broker = Broker(resources, results)
    keys = {"cameras": [{"id": "lobby", "zones": {ODD: TRIANGLE, "empty": TRIANGLE}}]}
    keys |= {"rules": [{"name": ODD, "zone": ODD, "longer_than": "1s"}]}
    heard = broker.subscribe("reid/activity/alert/+")
    alert = Message("a", "alert", NOON_S, zone=ODD, rule=ODD)
    announce(results, alert, Message("o", "occupancy", NOON_S, zone=ODD, people=3))
    send(results, {"mqtt": broker.url, "home_assistant": True}, **keys)
    _, topic, payload = until(lambda: heard)[0]
    assert unquote(topic.split("/")[3]) == json.loads(payload)["rule"] == ODD

    retained = broker.subscribe()
    until(lambda: len(retained) == 6)
    retained = {topic: payload.decode() for _, topic, payload in retained}
    found = {(t.split("/")[1], (own := json.loads(p))["name"]): own for t, p in retained.items() if "/config" in t}
    assert [retained[found["sensor", zone]["state_topic"]] for zone in (ODD, "empty")] == ["3", "0"]
    assert found["event", ODD]["state_topic"] == topic
    assert retained[found["event", ODD]["availability_topic"]] == retained["reid/available"] == "offline"


def test_a_broker_is_reached_over_tls_only_if_it_is_trusted_and_sends_the_will(results, resources):
    key, certificate = results / "key.pem", results / "certificate.pem"
    subject = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1", "-newkey", "rsa:2048", "-nodes"]
    subprocess.run(["openssl", "req", "-x509", *subject, "-keyout", key, "-out", certificate], check=True)
    port = free_port()
    broker = Broker(resources, results, f"listener {port} 127.0.0.1", f"certfile {certificate}", f"keyfile {key}")
    heard, url = broker.subscribe("reid/available"), f"mqtts://127.0.0.1:{port}"
    with sending(results, {"mqtt": url}, {"mqtt": url, "ca_file": str(certificate)}) as sent:
        assert "CERTIFICATE_VERIFY_FAILED" in until(lambda: sent.health()[0].problem)
        until(lambda: heard)
        sent._couriers[1].outlet.sink._client.socket().shutdown(socket.SHUT_RDWR)
        until(lambda: len(heard) == 3)
        assert [payload for _, _, payload in heard] == [b"online", b"offline", b"online"]


def test_a_broker_that_refuses_the_login_is_named_without_it(results, resources):
    broker = Broker(resources, results, "allow_anonymous false")
    with sending(results, {"mqtt": broker.url.replace("//", "//me:${SECRET}@")}) as sent:
        assert until(lambda: sent.health()[0].problem) == "it refuses us (Not authorized)"


@pytest.mark.parametrize(
    ("sink", "cause"),
    [
        ({"mqtt": "mqtt://me:hunter/2@127.0.0.1"}, "is no URL"),
        ({"mqtt": "mqtt://127.0.0.1/hunter"}, "as prefix"),
        ({"webhook": "http://me:12#hunter@127.0.0.1/"}, "is no URL"),
        ({"webhook": "${SECRET}"}, "is no URL"),
        ({"webhook": "http://127.0.0.1/", "secret": "${UNSET_SECRET}"}, "UNSET_SECRET is not set"),
        ({"webhook": "http://127.0.0.1/", "kinds": ["alerts"]}, 'no "alerts"'),
        ({"webhook": "https://127.0.0.1/", "ca_file": "gone.pem"}, "PEM"),
    ],
)
def test_a_bad_sink_is_refused_without_its_secret(results, sink, cause):
    with pytest.raises(InputError, match=rf"sinks\[0]: .*{cause}") as refusal:
        open_outlets(site(sinks=[sink]), results)
    assert "hunter" not in str(refusal.value)


def test_a_batch_ends_with_a_message_if_its_sink_is_dead_and_the_same_command_sends_it_all(
    cli, labelled, hook, tmp_path, monkeypatch
):
    hook.statuses = [503] * 1000
    zone = "cameras.0.zones={hall: [[0, 0], [4000, 0], [0, 4000]]}"
    rule, sink = "rules=[{name: long, zone: hall, longer_than: 1s}]", f"sinks=[{{webhook: '{hook.url}', timeout: 1s}}]"
    command = "batch", labelled, "-o", tmp_path, "--set", zone, "--set", rule, "--set", sink
    with monkeypatch.context() as patch:
        patch.setattr(delivery, "PATIENCE_S", 0)
        assert "The sink webhook-0 is owed" in cli(*command, status=1).output
    hook.statuses, hook.requests = [], []
    cli(*command)
    logged = [line.encode() for (line,) in query(tmp_path, "SELECT json FROM activity ORDER BY position")]
    assert [body for _, _, body in hook.requests] == logged
    assert {"alert", "moved", "departed"} <= {json.loads(line)["kind"] for line in logged}
