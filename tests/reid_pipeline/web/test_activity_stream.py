import json
from contextlib import closing

import httpx
import pytest

from reid_pipeline.results.activity import Message, append
from reid_pipeline.sqlite import connect
from reid_pipeline.web.server import listen, serving
from tests.reid_pipeline.analytics.walks import NOON_S, site, write_results

ODD = "=a/b+c#d\n\ndata: é"


def announce(results, *ids):
    with closing(connect(results / "results.db")) as db, db:
        for name in ids:
            append(db, Message(name, "entered", NOON_S, zone=ODD))


@pytest.mark.parametrize(
    ("headers", "after", "ids"), [({}, "", "c"), ({}, "?after=0", "abc"), ({"Last-Event-ID": "1"}, "?after=0", "bc")]
)
def test_server_sent_events_go_on_from_where_the_client_was(tmp_path, headers, after, ids):
    write_results(results := tmp_path, [], site())
    announce(results, "a", "b")
    with (
        listen("127.0.0.1", 0) as listener,
        serving(listener, results, site()) as url,
        httpx.stream("GET", f"{url}api/activity{after}", headers=headers, trust_env=False, timeout=60) as answer,
    ):
        announce(results, "c")
        lines = (json.loads(line[5:]) for line in answer.iter_lines() if line.startswith("data:"))
        messages = [next(lines) for _ in ids]
    assert ([message["id"] for message in messages], messages[-1]["zone"]) == (list(ids), ODD)


def test_a_stream_ends_cleanly_with_its_server(tmp_path, caplog):
    write_results(tmp_path, [], site())
    with httpx.Client(trust_env=False, timeout=60) as client:
        with listen("127.0.0.1", 0) as listener, serving(listener, tmp_path, site()) as url:
            answer = client.send(client.build_request("GET", f"{url}api/activity"), stream=True)
        assert (answer.status_code, answer.read(), caplog.text) == (200, b"", "")
