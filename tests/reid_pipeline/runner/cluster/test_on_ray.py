"""The commands' --ray. A cluster of two nodes is tried by the fault script's tests."""

import numpy as np
import pytest
import redis

from maf_core.weights import find_weights
from reid_pipeline.config import Config
from reid_pipeline.runner.cluster import live as on_cluster
from reid_pipeline.store import open_store
from reid_pipeline.types import BOX, Observation
from tests.reid_pipeline.sites import assert_ids_hold, in_new_process, query, write_config
from tests.reid_pipeline.webcams import until

NOTE_SOCKETS = """
import psutil
from reid_pipeline.linking.site import Site

def close(site, close=Site.close):
    children = psutil.Process().children(recursive=True)
    print("hosts:", *{c.laddr.ip for p in [psutil.Process(), *children] for c in p.net_connections()})
    print("dashboards:", sum("dashboard.py" in " ".join(p.cmdline()) for p in children))
    close(site)

Site.close = close
"""
STOP_EARLY = """
import signal
from reid_pipeline.linking.site import Site

def add(site, observation, add=Site.add):
    if observation.sequence == 4:
        signal.raise_signal(signal.SIGTERM)
    return add(site, observation)

Site.add = add
"""


def test_a_local_cluster_stays_on_loopback_and_finishes_what_was_interrupted(cli, labelled, scene, tmp_path):
    batch = "batch", labelled, "-o", tmp_path
    assert in_new_process(*batch, "--ray", "local", before=STOP_EARLY).returncode == 130
    assert "finish it with batch --ray" in cli(*batch, status=2).stderr
    done = in_new_process(*batch, "--ray", "local", before=NOTE_SOCKETS)
    assert done.returncode == 0, done.stderr
    said = {line.split()[0]: line.split()[1:] for line in done.stdout.splitlines()}
    assert {"127.0.0.1", "::1", "::ffff:127.0.0.1"} >= set(said["hosts:"]) > set()
    assert said["dashboards:"] == ["0"]
    assert_ids_hold(tmp_path, scene)
    assert query(tmp_path, "SELECT count(*) FROM tracks") == [(4,)]


@pytest.mark.parametrize(("address", "cause"), [("head", "HOST:PORT"), ("127.0.0.1:{port}", "nothing answers")])
def test_a_bad_address_is_refused_and_leaves_no_results(cli, labelled, tmp_path, closed_port, address, cause):
    assert cause in cli("batch", labelled, "-o", tmp_path, "--ray", address.format(port=closed_port), status=2).stderr
    assert not (tmp_path / "results.db").exists()


def test_run_on_ray_is_for_live_cameras_with_a_store(cli, labelled, webcam, tmp_path):
    assert "batch --ray" in cli("run", labelled, "--ray", "local", status=2).stderr
    live = write_config(tmp_path, [{"id": "door", "source": webcam.url}])
    assert "give a store" in cli("run", live, "-o", tmp_path / "results", "--ray", "local", status=2).stderr


def test_a_nodes_observations_wait_until_redis_takes_them(redis_url, caplog):
    server, fingerprint = redis.from_url(redis_url), find_weights(None).fingerprint
    feeder = on_cluster.feeder(Config(cameras=[{"id": "door", "source": "unused"}], store=redis_url), fingerprint)
    server.config_set("maxmemory", 1)
    try:
        for sequence in 1, 2, 3:
            feeder.add(Observation("door", 1, sequence, sequence, np.empty(0, BOX)))
        until(lambda: "Observations wait" in caplog.text)
    finally:
        server.config_set("maxmemory", 0)
    feeder.drain()
    assert [o.sequence for _, o in open_store(redis_url, "", fingerprint).observations(0, 9)] == [1, 2, 3]
