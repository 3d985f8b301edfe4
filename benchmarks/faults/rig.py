"""Real processes on loopback: mediamtx, the ffmpegs that feed it, redis-server and `reid-pipeline run`."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from reid_pipeline.runner.cluster.connection import ON_LOOPBACK

T = TypeVar("T")
PASSWORD = "Zq7@hunter#9&x"  # with the signs that break URLs
PASSWORD_MARK = "hunter"  # the part of it that no escaping changes
PATIENCE_S = 300.0  # the first run on a machine compiles its models
ENVIRONMENT = os.environ | ON_LOOPBACK | {"CAMERA_PASSWORD": PASSWORD, "REDIS_PASSWORD": PASSWORD}


@dataclass(frozen=True)
class Setup:
    """What the command line chose."""

    videos: Sequence[Path]
    overrides: Sequence[str] = ()


def until(condition: Callable[[], T], what: str, patience_s: float = PATIENCE_S) -> T:
    deadline_s = time.monotonic() + patience_s
    while not (found := condition()):
        assert time.monotonic() < deadline_s, f"waited {patience_s:.0f} s for {what}"
        time.sleep(0.1)
    return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def launch(resources: ExitStack, command: Sequence[object], log: Path) -> subprocess.Popen:
    """It is killed when `resources` close."""
    with log.open("a") as lines:
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=lines,
            stderr=lines,
            cwd=log.parent,
            env=ENVIRONMENT,
        )
    resources.enter_context(process)
    resources.callback(process.kill)
    return process


def as_camera(video: Path, folder: Path) -> Path:
    """The video as a camera would send it: H.264 with no B-frames and a key frame every 2 s."""
    path = folder / f"{len(list(folder.glob('*.sent.mp4')))}.sent.mp4"
    encoder = ["-c:v", "libx264", "-preset", "veryfast", "-bf", "0", "-force_key_frames", "expr:gte(t,2*n_forced)"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", video, "-an", *encoder, "-pix_fmt", "yuv420p", path], check=True)
    return path


class RtspServer:
    """It loops each of `videos` under its name, to readers who have the password."""

    def __init__(self, resources: ExitStack, folder: Path, videos: dict[str, Path]) -> None:
        self._resources, self._videos, self.port = resources, videos, free_port()
        self._log = folder / f"mediamtx-{self.port}.txt"
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "admin", "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ]
        settings = {"rtspAddress": f"127.0.0.1:{self.port}", "rtspTransports": ["tcp"], "authInternalUsers": users}
        settings |= dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {"paths": {"all_others": {}}}
        self._log.with_suffix(".yml").write_text(json.dumps(settings))
        self.start()

    def start(self) -> float:
        """Returns when the streams are there, with the time at which the server began to listen."""
        self._log.write_text("")
        self.process = launch(self._resources, ["mediamtx", self._log.with_suffix(".yml")], self._log)
        until(lambda: "listener opened" in self._log.read_text(), "mediamtx", 60)
        listening_s = time.monotonic()
        self._feeders = {name: self._feed(name, video) for name, video in self._videos.items()}
        until(lambda: self._log.read_text().count("is publishing") >= len(self._videos), "ffmpeg", 60)
        return listening_s

    def kill(self) -> None:
        for process in self.process, *self._feeders.values():
            process.kill()
            process.wait()

    def freeze(self) -> None:
        """Its feeders too, as when a camera hangs. Its connections stay open, and say nothing."""
        self._signal(signal.SIGSTOP)

    def thaw(self) -> float:
        """A feeder that the server now takes for dead is replaced, as a camera's encoder would start again."""
        for feeder in self._feeders.values():
            feeder.kill()
        self.process.send_signal(signal.SIGCONT)
        thawed_s = time.monotonic()
        self._feeders = {name: self._feed(name, video) for name, video in self._videos.items()}
        return thawed_s

    def url(self, name: str, password: str = "${CAMERA_PASSWORD}") -> str:
        return f"rtsp://admin:{password}@127.0.0.1:{self.port}/{name}"

    def plain_url(self, name: str) -> str:
        return self.url(name, quote(PASSWORD))

    def _signal(self, number: int) -> None:
        for process in self.process, *self._feeders.values():
            process.send_signal(number)

    def _feed(self, name: str, video: Path) -> subprocess.Popen:
        source = ["-re", "-stream_loop", "-1", "-i", video]
        target = ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{self.port}/{name}"]
        return launch(self._resources, ["ffmpeg", "-v", "error", *source, *target], self._log.with_name("ffmpeg.txt"))


class RedisServer:
    def __init__(self, resources: ExitStack, folder: Path) -> None:
        self.port = free_port()
        log = folder / f"redis-{self.port}.txt"
        settings = ["--bind", "127.0.0.1", "--port", self.port, "--save", "", "--requirepass", PASSWORD]
        self.process = launch(resources, ["redis-server", *settings], log)
        until(lambda: "Ready to accept" in log.read_text(), "redis-server", 60)
        self.url = f"redis://:${{REDIS_PASSWORD}}@127.0.0.1:{self.port}/0"


def command(name: str, config: Path, setup: Setup, *flags: object) -> list[str]:
    overrides = [part for override in setup.overrides for part in ("--set", override)]
    return [sys.executable, "-m", "reid_pipeline", name, str(config), *overrides, *map(str, flags)]


def write_config(folder: Path, cameras: dict[str, str], **keys: object) -> Path:
    folder.mkdir(exist_ok=True)
    entries = [{"id": name, "source": source} for name, source in cameras.items()]
    (folder / "cameras.yaml").write_text(json.dumps({"cameras": entries, **keys}))
    return folder / "cameras.yaml"


class Service:
    """`reid-pipeline run`, seen as an operator sees it. Its log and results go beside its config."""

    def __init__(self, resources: ExitStack, config: Path, setup: Setup, *flags: object) -> None:
        self.results, self.log, self._port = config.with_name("results"), config.with_name("log.txt"), free_port()
        run = command("run", config, setup, "--output", self.results, "--metrics", self._port, *flags)
        self.process = launch(resources, run, self.log)
        until(lambda: self.get("/health").startswith('{"status": "') and self.metric("reid_camera_up"), "the run")

    def get(self, route: str, port: int | None = None) -> str:
        """Empty while nothing listens."""
        assert self.process.poll() is None, f"the run has ended:\n{self.log.read_text()[-3000:]}"
        with suppress(OSError):
            try:
                answer = build_opener(ProxyHandler({})).open(
                    f"http://127.0.0.1:{port or self._port}{route}", timeout=30
                )
            except HTTPError as error:
                answer = error
            with answer:
                return answer.read().decode()
        return ""

    def metrics(self) -> dict[str, dict[str, float]]:
        """By name, and then by camera or under ""."""
        found: dict[str, dict[str, float]] = {}
        for family in text_string_to_metric_families(self.get("/metrics")):
            for sample in family.samples:
                found.setdefault(sample.name, {})[sample.labels.get("camera", "")] = sample.value
        return found

    def metric(self, name: str) -> dict[str, float]:
        return self.metrics().get(name, {})

    def wait_for_frames(self, *cameras: str) -> None:
        """Until each of them has been looked at once more."""
        before = self.metric("reid_camera_frames_total")

        def have_come() -> bool:
            now = self.metric("reid_camera_frames_total")
            return all(now[camera] > before[camera] for camera in cameras or before)

        until(have_come, "frames")

    def query(self, statement: str) -> list[tuple]:
        with closing(sqlite3.connect(self.results / "results.db")) as db:
            return db.execute(statement).fetchall()

    def stop(self) -> float:
        """By SIGTERM. Returns how long that took."""
        started_s = time.monotonic()
        self.process.terminate()
        assert self.process.wait(60) == 0, f"SIGTERM gave status {self.process.returncode}:\n{self.log.read_text()}"
        return time.monotonic() - started_s
