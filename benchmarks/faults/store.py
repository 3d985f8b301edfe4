"""Faults of the store, the linker and the workers. Each check returns its figures, or raises AssertionError."""

import json
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from benchmarks.faults import week as simulated_week
from benchmarks.faults.cluster import ROOT, Cluster, DurableRedis
from benchmarks.faults.rig import ENVIRONMENT, PASSWORD, PASSWORD_MARK, free_port, until, write_config
from benchmarks.faults.worker import TWIN_PERIOD_S

SHARES = ("c0", "c1"), ("c2", "c3"), ("c4", "c5")
SPEED = 10  # times real time, so that a kill often finds work in hand


def kills(folder: Path, short: bool) -> dict[str, object]:
    """kill -9 on the linker, a worker or Redis by turns, at random moments, with a restart up to 2 s later."""
    killed, pauses_s = Counter[str](), []
    with ExitStack() as resources:
        cluster = Cluster(resources, folder, "crowd", SPEED, SHARES)
        for round_ in range(3 if short else 20):
            cluster.wait_for_linking()
            linker, role = cluster.linker(), ("linker", "worker", "Redis")[round_ % 3]
            worker = random.choice([each for each in cluster.workers if each is not linker])
            victim = {"linker": linker, "worker": worker, "Redis": cluster.redis}[role]
            time.sleep(random.uniform(0, 1 if short else 3))
            victim.process.kill()
            victim.process.wait()
            killed_s = time.monotonic()
            killed[role] += 1
            time.sleep(random.uniform(0, 2))
            victim.start()
            cluster.wait_for_linking()
            pauses_s += [time.monotonic() - killed_s] * (role == "linker")
        cluster.finish()
        linkers = cluster.redis.counter("token")
        assert linkers > killed["linker"]
        figures = {"kills": dict(killed), "leases": linkers, "longest take-over, s": round(max(pauses_s), 1)}
        return figures | cluster.audit()


def frozen(folder: Path, short: bool) -> dict[str, object]:
    """The linker is stopped with a commit in its hand, and woken once another has taken over."""
    rounds = 1 if short else 5
    with ExitStack() as resources:
        cluster = Cluster(resources, folder, "crowd", SPEED, SHARES[:2])
        for _ in range(rounds):
            _freeze_and_thaw(cluster)
        cluster.finish()
        logs = "".join(each.log.read_text() for each in cluster.workers)
        assert logs.count("the commit was refused") == rounds, logs
        return {"late commits, all refused": rounds} | cluster.audit()


def _freeze_and_thaw(cluster: Cluster) -> None:
    cluster.wait_for_linking()
    linker = cluster.linker()
    token, before = cluster.redis.counter("token"), linker.log.read_text().count("thawed")
    linker.process.send_signal(signal.SIGUSR1)
    until(lambda: linker.log.read_text().count("freezing") > before, "the linker to freeze")
    until(lambda: cluster.redis.counter("token") > token, "a standby to take over")
    cluster.wait_for_linking()
    linker.process.send_signal(signal.SIGCONT)
    until(lambda: linker.log.read_text().count("thawed") > before, "the late commit")


def race(folder: Path, short: bool) -> dict[str, object]:
    """Two processes see each stranger at the same moment. Nobody has told them that their views overlap."""
    people = 5 if short else 50
    with ExitStack() as resources:
        cluster = Cluster(resources, folder, "twins", SPEED, [["c0"], ["c1"]])
        query = "SELECT count(*) FROM observations WHERE time_s = " + str(people * TWIN_PERIOD_S)
        until(lambda: all(each.rows(query) == [(2,)] for each in cluster.workers), "the last stranger")
        cluster.finish()
        found = cluster.workers[0].rows(f"SELECT DISTINCT track, identity FROM sightings WHERE track <= {people}")
        assert len(found) == len(dict(found)) == len(set(dict(found).values())) == people, found
        return {"strangers, each with one id of their own": people} | cluster.audit()


def week(folder: Path, short: bool) -> dict[str, object]:
    """Embeddings are kept for a day and results for two. The short form's days last 20 minutes."""
    day_s, people = (1200, 20) if short else (86400, 300)
    keys = {
        "identity": {"match_window": f"{day_s // 2}s"},
        "retention": {"embeddings": f"{day_s}s", "thumbnails": f"{day_s}s", "results": f"{2 * day_s}s"},
    }
    cameras, figures = {f"c{number}": "rtsp://127.0.0.1/unused" for number in range(8)}, {}
    with ExitStack() as resources:
        for name, url in {"redis": DurableRedis(resources, folder).url, "embedded": None}.items():
            config = write_config(folder / f"with-{name}", cameras, store=url, **keys)
            command = [sys.executable, "-m", simulated_week.__name__, config, str(day_s), str(people)]
            days = json.loads(subprocess.check_output(command, cwd=ROOT, env=ENVIRONMENT))
            figures[f"{name}: observations"] = days[-1]["observations"]
            for what in ("memory", "folder", "redis")[: 3 if url else 2]:
                figures[f"{name}: {what}, MB by day"] = sizes = [round(day[what] / 1e6, 2) for day in days]
                # What is never let go would double from the middle of the week.
                assert sizes[-1] < (1.3 if short else 1.1) * max(sizes[:4]), f"{name}: {what} grows: {sizes}"
    return figures


def redis_password(folder: Path, short: bool) -> dict[str, object]:
    """The commands that open a store, with the password typed into its URL: right, wrong, unescaped and unanswered."""
    with ExitStack() as resources:
        cluster = Cluster(resources, folder, "twins", SPEED, [["c0"]])
        until(lambda: cluster.workers[0].rows("SELECT * FROM sightings"), "somebody to be seen")
        cluster.finish()
        right, results = cluster.redis.plain_url, cluster.workers[0].home / "results"
        urls = {
            right.replace("@127", "x@127"): 2,
            cluster.redis.url.replace("${REDIS_PASSWORD}", PASSWORD): 2,
            right.replace(str(cluster.redis.port), str(free_port())): 2,
            right.replace("redis:", "rediss:"): 2,
            right: 0,
        }
        shown = ""
        for url, status in list(urls.items())[:: 4 if short else 1]:
            for command in ["relink", results], ["forget", results, "1"]:
                run = [sys.executable, "-m", "reid_pipeline", *command, "--set", f"store={url}"]
                ended = subprocess.run(run, capture_output=True, text=True, cwd=ROOT)
                shown += ended.stdout + ended.stderr
                assert ended.returncode == status, shown
    files = [path for path in results.parent.rglob("*") if path.is_file()]
    assert PASSWORD_MARK not in shown, shown
    assert not [path for path in files if PASSWORD_MARK.encode() in path.read_bytes()]
    return {"errors with no password": shown.count("error:"), "files with no password": len(files)}


CHECKS = {check.__name__: check for check in (kills, frozen, race, week, redis_password)}
