"""Faults of a Ray cluster with two nodes of one CPU each, both on this machine."""

import json
import os
import sqlite3
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import av

from benchmarks.faults.rig import (
    PASSWORD_MARK,
    RedisServer,
    RtspServer,
    Service,
    Setup,
    as_camera,
    command,
    launch,
    until,
    write_config,
)
from reid_pipeline.results.metrics import evaluate
from reid_pipeline.runner.cluster.connection import import_ray, without_dashboard
from reid_pipeline.video.decode import open_video

LEAST_AGREEMENT = 90  # IDF1 against one process's results
BACK_WITHIN_S = 30


class Nodes:
    """Their processes do not have the cameras' password in their environment."""

    def __init__(self, resources: ExitStack) -> None:
        assert import_ray(loopback=True).util.get_node_ip_address() == "127.0.0.1"
        from ray.cluster_utils import Cluster

        os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112 (or any other load on the machine would starve them)
        self._cluster, size = Cluster(), {"num_cpus": 1, "object_store_memory": 100 * 2**20}
        resources.callback(self._cluster.shutdown)
        with without_dashboard():
            head = self._cluster.add_node(include_dashboard=False, **size)
        self._second = self._cluster.add_node(**size)
        self.address, self.logs = self._cluster.address, Path(head.get_logs_dir_path())

    def kill_second(self) -> None:
        self._cluster.remove_node(self._second, allow_graceful=False)


def pieces(scratch: Path, short: bool, setup: Setup) -> dict[str, object]:
    """`batch` on the cluster against one process: with whole files, in pieces, and with a node killed halfway."""
    config = write_config(scratch, {video.stem: str(video) for video in setup.videos})
    piece_s, figures = 3 if short else 20, {}
    with ExitStack() as resources:

        def batch(name: str, *flags: object, killed_at: int = 0) -> None:
            log = scratch / f"{name}.txt"
            process = launch(resources, command("batch", config, setup, "-o", scratch / name, *flags), log)
            if killed_at:
                until(lambda: _observations(scratch / name) >= killed_at or process.poll() is not None, "half the job")
                assert process.poll() is None, f"the job ended before the kill:\n{log.read_text()}"
                nodes.kill_second()
            assert process.wait() == 0, log.read_text()
            figures[name] = round(evaluate(scratch / name, scratch / "alone" / "mot")[1].idf1, 1)

        batch("alone")
        nodes = Nodes(resources)
        if not short:
            batch("whole", "--ray", nodes.address, "--piece", 0)
            batch("pieces", "--ray", nodes.address, "--piece", piece_s)
        early = 1 if short else _observations(scratch / "alone") // 3  # the workers are then about halfway
        batch("killed", "--ray", nodes.address, "--piece", piece_s, killed_at=early)
    del figures["alone"]
    assert min(figures.values()) >= LEAST_AGREEMENT, figures
    return {f"agreement with one process, {name} (IDF1)": idf1 for name, idf1 in figures.items()}


def moving(scratch: Path, short: bool, setup: Setup) -> dict[str, object]:
    """Two live cameras, one on each node, loop the same video. Once its people are known, a node is killed."""
    with open_video(str(setup.videos[0])) as video:  # a whole loop, or some people would come only afterwards
        watch_s = 10 if short else max(60, video.duration / av.time_base)
    with ExitStack() as resources:
        server = RtspServer(resources, scratch, {"main": as_camera(setup.videos[0], scratch)})
        nodes, store = Nodes(resources), RedisServer(resources, scratch).url
        config = write_config(scratch, dict.fromkeys("ab", server.url("main")), store=store, overlaps=[["a", "b"]])
        service = Service(resources, config, setup, "--ray", nodes.address, "--group", 1, "--log", "json")
        service.wait_for_frames()
        time.sleep(watch_s)

        def down() -> list[str]:
            return [name for name, state in json.loads(service.get("/health"))["cameras"].items() if state != "up"]

        killed_s = time.time()
        nodes.kill_second()
        (moved,) = until(down, "a camera to be down")
        until(lambda: not down(), "the camera to be back")
        time.sleep(watch_s)
        service.stop()
        startups = service.query(f"SELECT id, start_s FROM sources WHERE camera = '{moved}' ORDER BY id")
        before, after = (_people(service, source) for source, _ in (startups[0], startups[-1]))
        said = [path for path in (service.log, *nodes.logs.rglob("*")) if path.is_file()]
        leaks = [path.name for path in said if PASSWORD_MARK.encode() in path.read_bytes()]
    figures = {
        "back after (s)": round(startups[-1][1] - killed_s, 1),
        "ids on that camera, before and after": (sorted(before), sorted(after)),
        "logs with a password": leaks,
    }
    assert after and after <= before and not leaks, figures
    assert short or startups[-1][1] - killed_s < BACK_WITHIN_S, figures
    assert all(json.loads(line)["level"] for line in service.log.read_text().splitlines())
    return figures


def _observations(results: Path) -> int:
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{results}/results.db?mode=ro", uri=True)) as db:
        return db.execute("SELECT count(*) FROM observations").fetchone()[0]
    return 0


def _people(service: Service, source: int) -> set[int]:
    return {identity for (identity,) in service.query(f"SELECT identity FROM intervals WHERE source = {source}")}
