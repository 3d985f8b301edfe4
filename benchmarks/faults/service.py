"""What must hold of a process that is left alone: it levels off, and it keeps its secrets."""

import json
import subprocess
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import redis

from benchmarks.faults.rig import (
    ENVIRONMENT,
    PASSWORD,
    PASSWORD_MARK,
    RedisServer,
    RtspServer,
    Service,
    Setup,
    as_camera,
    command,
    free_port,
    until,
    write_config,
)

LEVEL = 1.05  # the last third against the middle one
# A fault of our own making, whose message and whose cause quote every URL.
CRASH = """
import sys
from reid_pipeline import load_config
from reid_pipeline.addresses import expand
from reid_pipeline.cli import app
from reid_pipeline.runner.live.camera import LiveCamera

def crash(self, stop):
    config = load_config(sys.argv[2])
    urls = [expand(camera.source) for camera in config.cameras] + [config.store]
    raise RuntimeError("\\n".join(urls)) from OSError(2, "No such file", urls)

LiveCamera.observations = crash
app()
"""


def soak(scratch: Path, short: bool, setup: Setup) -> dict[str, object]:
    """Two runs, one on each store, watch a looped stream for 30 minutes and keep 3 minutes of it."""
    duration_s, kept = (20 if short else 1800), "3m"
    keys = {"retention": kept, "identity": {"match_window": kept}}
    with ExitStack() as resources:
        camera = {"door": (RtspServer(resources, scratch, {"main": as_camera(setup.videos[0], scratch)})).url("main")}
        store = RedisServer(resources, scratch)
        client = resources.enter_context(closing(redis.Redis("127.0.0.1", store.port, password=PASSWORD, protocol=2)))
        services = {
            "embedded": Service(resources, write_config(scratch / "embedded", camera, **keys), setup),
            "Redis": Service(resources, write_config(scratch / "redis", camera, store=store.url, **keys), setup),
        }
        until(lambda: all(one.metric("reid_events_total")[""] for one in services.values()), "the first ids")
        samples, until_s = [], time.monotonic() + duration_s
        while time.monotonic() < until_s:
            sample = {"Redis itself": client.info("memory")["used_memory"]}
            for name, service in services.items():
                sample[f"memory, {name}"] = service.metric("process_resident_memory_bytes")[""]
                sample[f"results, {name}"] = sum(file.stat().st_size for file in service.results.glob("[!.]*.*"))
            samples.append(sample)
            time.sleep(duration_s / 180)
        events = {name: service.metric("reid_events_total")[""] for name, service in services.items()}
        for service in services.values():
            service.stop()
    (scratch / "samples.json").write_text(json.dumps(samples))
    thirds = {name: [part.max() / 1e6 for part in np.array_split([s[name] for s in samples], 3)] for name in samples[0]}
    figures = {f"{name}: most in each third (MB)": np.round(sizes, 2).tolist() for name, sizes in thirds.items()}
    figures |= {"events": events}
    # The short form ends before anything expires, so it judges only memory.
    judged = [sizes for name, sizes in thirds.items() if name.startswith("memory") or not short]
    assert all(events.values()) and all(last < LEVEL * middle for _, middle, last in judged), figures
    return figures


def passwords(scratch: Path, short: bool, setup: Setup) -> dict[str, object]:
    """Cameras and Redis work, refuse and go away, and the program crashes. Then all that it left is searched."""
    texts: dict[str, bytes] = {}
    with ExitStack() as resources:
        server = RtspServer(resources, scratch, {"main": as_camera(setup.videos[0], scratch)})
        store, page = RedisServer(resources, scratch), free_port()
        cameras = {
            "variable": server.url("main"),
            "written": server.plain_url("main"),
            "refused": server.url("main", f"wrong-{PASSWORD_MARK}"),
            "unescaped": server.url("main", PASSWORD.replace("#", "")),
            "in-query": f"http://127.0.0.1:{server.port}/video?user=admin&password={PASSWORD_MARK}",
            "in-path": server.url("${CAMERA_PASSWORD}"),
        }
        config = write_config(scratch / "site", cameras, store=store.url)
        service = Service(resources, config, setup, "--log", "json", "--serve", "--port", page)
        until(lambda: service.metric("reid_events_total")[""], "an event")
        with closing(redis.Redis("127.0.0.1", store.port, password=PASSWORD, protocol=2)) as client:
            client.config_set("rdbcompression", "no")
            texts["Redis"] = b"".join(key + (client.dump(key) or b"") for key in client.scan_iter())
        server.kill()
        store.process.kill()
        until(
            lambda: not any((m := service.metrics())["reid_camera_up"].values()) and not m["reid_store_up"][""],
            "all to be down",
        )
        for route, port in ("/metrics", None), ("/health", None), ("/api/cameras", page), ("/api/site", page):
            texts[route] = service.get(route, port).encode()
            assert b"in-query" in texts[route], f"{route} gave {texts[route]!r}"
        service.stop()
        assert all(json.loads(line)["level"] for line in service.log.read_text().splitlines())
        crash = command("run", config, setup, "--output", scratch / "site" / "crashed")
        crash[1:3] = "-c", CRASH
        texts["traceback"] = _output(crash, b"RuntimeError: rtsp://")
        texts["check"] = _output(command("check", config, setup), b"cameras[5].source")
    files = [file for file in config.parent.rglob("*") if file.is_file() and file != config]
    texts |= {str(file.relative_to(config.parent)): file.read_bytes() for file in files}
    leaks = [name for name, text in texts.items() if PASSWORD_MARK.encode() in text]
    figures = {"places searched": len(texts), "bytes": sum(map(len, texts.values())), "with a password": leaks}
    assert PASSWORD_MARK in config.read_text() and not leaks, figures
    return figures


def _output(arguments: list[str], expected: bytes) -> bytes:
    said = subprocess.run(arguments, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300)
    assert said.returncode and expected in said.stdout, said.stdout.decode()
    return said.stdout
