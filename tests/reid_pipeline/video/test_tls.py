"""Cameras behind TLS: an HTTPS server and an RTSP server on loopback, with a self-signed certificate."""

import json
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack, suppress

import pytest

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.config.camera import CameraTls
from reid_pipeline.runner.live.streams import check_streams
from reid_pipeline.video.decode import decode, open_video
from tests.reid_pipeline.films import film
from tests.reid_pipeline.webcams import Webcam, until


def first_width(url, **keys):
    with open_video(url, tls=CameraTls(**keys)) as video:
        return next(decode(video)).width


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """The certificate of localhost, with key.pem beside it."""
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out camera.pem -subj /CN=localhost -addext"
    subprocess.run(["openssl", *request.split(), "subjectAltName=DNS:localhost"], cwd=folder, check=True)
    return folder / "camera.pem"


def serve_https(pem, resources):
    camera, context = resources.enter_context(Webcam()), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, pem.with_name("key.pem"))
    camera.socket, camera.size = context.wrap_socket(camera.socket, server_side=True), (64, 48)
    threading.Thread(target=camera.serve_forever, args=(0.02,), daemon=True).start()
    resources.callback(camera.shutdown)
    return f"https://localhost:{camera.server_port}/video"


def serve_rtsps(pem, resources):
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"rtsps://localhost:{(port := free.getsockname()[1])}/door"
    settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {"paths": {"door": {}}}
    settings |= {"rtspEncryption": "strict", "rtspTransports": ["tcp"], "rtspsAddress": f"127.0.0.1:{port}"}
    settings |= {"rtspServerCert": pem.name, "rtspServerKey": "key.pem"}
    pem.with_name("mediamtx.yml").write_text(json.dumps(settings))
    server = resources.enter_context(subprocess.Popen(["mediamtx"], cwd=pem.parent, stdout=subprocess.PIPE, text=True))
    resources.callback(server.kill)
    assert any("RTSP" in line for line in server.stdout)
    loop = ["-v", "error", "-re", "-stream_loop", "-1", "-i", film(pem.with_name("a.mp4")), "-c", "copy"]
    publish = ["ffmpeg", "-nostdin", *loop, "-f", "rtsp", "-rtsp_transport", "tcp", url]
    resources.callback(resources.enter_context(subprocess.Popen(publish)).kill)

    def is_up():
        with suppress(InputError):
            return first_width(url, verify=False)

    until(is_up)
    return url


@pytest.fixture(scope="module", params=[serve_https, serve_rtsps])
def url(request, pem):
    with ExitStack() as resources:
        yield request.param(pem, resources)


def test_an_unknown_certificate_is_refused_with_the_cause_and_no_password(url):
    with pytest.raises(InputError, match=r"not trusted \(self.signed certificate\); give .* tls.ca_file") as refusal:
        first_width(url.replace("//", "//me:hunter2@"))
    assert "hunter2" not in str(refusal.value)


def test_the_systems_authorities_are_trusted(url, pem, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    assert first_width(url) == 64


def test_a_camera_may_name_its_certificate_or_turn_the_check_off(url, pem):
    assert first_width(url, ca_file=str(pem)) == first_width(url, verify=False) == 64


def test_a_certificate_for_another_name_serves_only_once_that_name_is_given(url, pem):
    by_address = url.replace("localhost", "127.0.0.1")
    with pytest.raises(InputError, match="is for another name"):
        first_width(by_address, ca_file=str(pem))
    assert first_width(by_address, ca_file=str(pem), name="localhost") == 64


@pytest.mark.parametrize(("name", "cause"), [("key.pem", "holds no certificate"), ("gone.pem", "No such file")])
def test_a_bad_ca_file_is_refused_before_any_connection(pem, name, cause):
    camera = {"id": "door", "source": "rtsps://127.0.0.1/door", "tls": {"ca_file": str(pem.with_name(name))}}
    with pytest.raises(InputError, match=rf"cameras\[0\].tls.ca_file: .*{cause}"):
        check_streams(config := Config(cameras=[camera]), config.cameras)
