import shutil
from contextlib import ExitStack

import httpx
import pytest
from PIL import Image

from reid_pipeline.results.mot import corners, read_mot
from reid_pipeline.results.settings import SHOWING, results_config
from reid_pipeline.web.server import TOKEN_VARIABLE, listen, serving
from tests.reid_pipeline.films import pictures_of


@pytest.fixture
def results(unbroken, tmp_path):
    """A copy of a run on the staged scene, in which persons 1 and 2 cross both cameras."""
    return shutil.copytree(unbroken, tmp_path / "results")


@pytest.fixture
def serve(monkeypatch):
    """Serves a folder on a loopback port, and returns a client for it."""
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)

    def serve(folder, *overrides, live=None, file=None):
        listener = servers.enter_context(listen("127.0.0.1", 0))
        config = results_config(folder, overrides, SHOWING, file)
        url = servers.enter_context(serving(listener, folder, config, live, file))
        return servers.enter_context(httpx.Client(base_url=url, timeout=300, trust_env=False))

    with ExitStack() as servers:
        yield serve


@pytest.fixture(scope="session")
def photo(scene, tmp_path_factory):
    """A whole frame of the corridor, and the box of person 2 in it."""
    rows = read_mot(scene / "gt" / "corridor.txt")
    row = rows[rows[:, 1] == 2][15]
    path = tmp_path_factory.mktemp("photo") / "corridor.png"
    Image.fromarray(pictures_of(scene / "corridor.mp4")[int(row[0]) - 1]).save(path)
    return path, corners(row[None])[0].astype(int).tolist()
