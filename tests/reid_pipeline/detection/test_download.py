"""The default detector's download, from a server on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from redis.backoff import NoBackoff

from maf_core import InputError
from reid_pipeline.detection import choose, download

WEIGHTS = bytes(200_000)


class Releases(BaseHTTPRequestHandler):
    def do_GET(self):
        answer = self.server.answers.pop(0)
        self.send_response(200 if answer == "cut off" else answer)
        self.send_header("Content-Length", len(WEIGHTS) if answer in (200, "cut off") else 0)
        self.end_headers()
        self.wfile.write({200: WEIGHTS, "cut off": WEIGHTS[:150_000]}.get(answer, b""))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Releases) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("REID_PIPELINE_CACHE", str(tmp_path / "O'Brien"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "RELEASE", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(download, "PAUSES", NoBackoff())
        yield server
        server.shutdown()


def test_passing_failures_are_ridden_out_and_the_file_lands_in_the_cache(server, tmp_path):
    server.answers = [503, "cut off", 429, 200]
    assert choose.find_detector(None) == str(cached := tmp_path / "O'Brien" / choose.DEFAULT)
    assert cached.read_bytes() == WEIGHTS


def test_a_server_that_keeps_failing_stops_the_run_and_does_not_slow_it(server):
    server.answers = [503] * (download.RETRIES + 1)
    with pytest.raises(InputError, match="keeps failing; try again"):
        choose.find_detector(None)


def test_only_the_default_detector_falls_back_when_there_is_no_connection(server, closed_port, monkeypatch, caplog):
    monkeypatch.setattr(download, "RELEASE", f"http://127.0.0.1:{closed_port}")
    assert choose.find_detector(None) == choose.FALLBACK
    assert "much slower" in caplog.text
    with pytest.raises(InputError, match="could not be downloaded; copy it here"):
        choose.find_detector(choose.DEFAULT)
