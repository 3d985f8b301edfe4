import threading
from functools import cache

import pytest
from typer.testing import CliRunner

import maf_core.embedder
from reid_pipeline.cli import app
from tests.reid_pipeline.sites import CAMERAS, write_config
from tests.reid_pipeline.webcams import serving_webcam


@pytest.fixture(scope="session")
def cli():
    """Runs a command in this process, and checks its exit status. The network is loaded once for all runs."""
    compile_once = cache(maf_core.embedder.compile_int8)

    def cli(*arguments, status=0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(maf_core.embedder, "compile_int8", compile_once)
            patch.setattr(threading, "excepthook", threading.excepthook)  # a service's log takes it over
            result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return cli


@pytest.fixture(scope="session")
def labelled(scene, tmp_path_factory):
    """A config for the staged scene whose labels stand in for the detector."""
    cameras = [{"id": name, "source": scene / f"{name}.mp4", "boxes": scene / f"gt/{name}.txt"} for name in CAMERAS]
    return write_config(tmp_path_factory.mktemp("labelled"), cameras)


@pytest.fixture(scope="session")
def unbroken(cli, labelled):
    """The results of `run` on that config. Tests only read them."""
    cli("run", labelled, "-o", results := labelled.parent / "results")
    return results


@pytest.fixture
def webcam():
    with serving_webcam() as camera:
        yield camera


@pytest.fixture(params=["embedded", "redis"])
def url(request):
    """The config's `store`, for each kind."""
    return request.getfixturevalue("redis_url") if request.param == "redis" else None
