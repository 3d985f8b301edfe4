import re
import socket

import pytest

from maf_core import InputError
from reid_pipeline.analytics.photo import MAX_PHOTO_BYTES
from reid_pipeline.web.server import TOKEN_VARIABLE, listen

TOKEN = "sixteen: letters, é"


def every_route(client, **options):
    paths = client.get("api/openapi.json", **options).json()["paths"]
    routes = [(method, re.sub(r"{\w+}", "1", path)) for path in paths for method in paths[path]]
    return [*routes, *(("get", path) for path in ("/main.js", "/api/openapi.json", "/api/page/charts.html", "/none"))]


def test_any_address_but_loopback_needs_a_token(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    with pytest.raises(InputError, match=f"lets other machines see people; set {TOKEN_VARIABLE}"):
        listen("0.0.0.0", 0)
    monkeypatch.setenv(TOKEN_VARIABLE, "short")
    with pytest.raises(InputError, match="too short"):
        listen("127.0.0.1", 0)


def test_the_token_guards_every_route(serve, results, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    client = serve(results)
    for method, path in [("get", "/"), *every_route(client, auth=("anybody", TOKEN))]:
        for authorization in "", "Bearer wrong", "Basic !", "Basic Og==":
            assert client.request(method, path, headers={"Authorization": authorization}).status_code == 401, path
    bearer = {"Authorization": f"Bearer {TOKEN}".encode(), "Host": "cameras.example"}
    assert len(client.get("api/people", headers=bearer).json()["people"]) == 2


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example:8000"},
        {"Host": "localhost.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_other_sites_are_refused_on_every_route(serve, results, headers):
    client = serve(results)
    for method, path in every_route(client):
        assert client.request(method, path, headers=headers).status_code == 403, path
    assert len(client.get("api/people", headers={"Host": "[::1]:8000"}).json()["people"]) == 2


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(serve, results):
    client = serve(results)
    with socket.create_connection((client.base_url.host, client.base_url.port)) as line:
        line.sendall(b"POST /api/search/photo HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % 10**10)
        assert line.recv(12) == b"HTTP/1.1 413"
    unannounced = (bytes(10**6) for _ in range(MAX_PHOTO_BYTES // 10**6 + 1))
    assert client.post("api/search/photo", content=unannounced).status_code == 413
