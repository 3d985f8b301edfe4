import json
import re
import socket
import subprocess
import sys

import httpx
import pytest

from tests.reid_pipeline.sites import write_config


def test_serve_answers_without_torch_and_ends_on_sigterm(results):
    program = "import sys; sys.modules['torch'] = None; from reid_pipeline.cli import app; app()"
    command = [sys.executable, "-c", program, "serve", results, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().removeprefix("Page: ").strip()
            assert url.startswith("http://127.0.0.1:")
            for path in "", "api/site", "api/people/1", "api/counts", "api/cameras/entrance/view":
                httpx.get(url + path, timeout=120, trust_env=False).raise_for_status()
        finally:
            server.terminate()
    assert server.returncode == 0


def test_search_finds_a_photos_person_in_another_camera(cli, results, photo):
    path, box = photo
    found = cli("search", results, path, "--box", ",".join(map(str, box)), "--camera", "entrance", "--json").stdout
    assert [(match["identity"], match["camera"]) for match in json.loads(found)] == [(2, "entrance"), (1, "entrance")]
    assert re.search(
        r"2 +-?\d\.\d\d +corridor +0:04 +0:07", cli("search", results, "--like", 1, "--from", "0:05").stdout
    )


def test_report_writes_one_file_and_counts_lines_that_were_drawn_after_the_run(cli, results, tmp_path):
    door = {"id": "entrance", "source": "a.mp4", "lines": {"door": [[224, 288], [224, 0]]}}
    config = write_config(tmp_path, [door, {"id": "corridor", "source": "b.mp4"}])
    assert "2 visitors" in cli("report", results, "-o", tmp_path / "a.html", "--config", config).stdout
    html = (tmp_path / "a.html").read_text()
    assert (">2 in<" in html, ">0 out<" in html) == (True, True)
    assert not re.search(r"<script|\b(src|href)=|url\(", html)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search"], "give either a photo"),
        (["search", "none.jpg"], "none.jpg: No such file"),
        (["search", "--like", "99"], "nobody has the id 99"),
        (["search", "--like", "1", "--from", "noon"], '--from: "noon" is not a date'),
        (["report", "-o", "cameras.yaml"], "does not end in .html"),
        (["report", "--set", "cameras.0.id=door"], "would not act on it"),
    ],
)
def test_bad_input_gets_one_message(cli, results, arguments, message):
    assert message in cli(arguments[0], results, *arguments[1:], status=2).stderr


def test_serve_refuses_a_taken_port_and_a_folder_with_no_results(cli, results, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in cli("serve", results, "--port", taken.getsockname()[1], status=2).stderr
    assert "holds no results.db" in cli("serve", tmp_path, status=2).stderr


def test_an_edited_config_must_keep_the_runs_cameras(cli, unbroken, tmp_path):
    edited = write_config(tmp_path, [{"id": "door", "source": "door.mp4"}])
    assert 'lacks the camera "corridor"' in cli("report", unbroken, "--config", edited, status=2).stderr
