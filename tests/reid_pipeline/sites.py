"""Setting up a site for an end-to-end test, and reading what a run left."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np

from reid_pipeline.demo.stage import RATE_FPS, SETS
from reid_pipeline.results.metrics import evaluate
from reid_pipeline.results.mot import read_mot
from tests.reid_pipeline.films import film, pictures_of

CAMERAS = tuple(SETS)


def write_config(folder, cameras, **keys):
    (folder / "cameras.yaml").write_text(json.dumps({"cameras": cameras, **keys}, default=str))
    return folder / "cameras.yaml"


def export(scene, camera, path, from_s=0, to_s=9, step=1, **options):
    """Write every `step`th frame of a stretch of the scene, with its labels in a .txt beside it."""
    frames = np.arange(round(from_s * RATE_FPS), round(to_s * RATE_FPS), step)
    pictures, rows = pictures_of(scene / f"{camera}.mp4"), read_mot(scene / "gt" / f"{camera}.txt")
    film(path, [pictures[index] for index in frames], rate=RATE_FPS // step, **options)
    rows = rows[np.isin(rows[:, 0] - 1, frames)]
    rows[:, 0] = np.searchsorted(frames, rows[:, 0] - 1) + 1
    np.savetxt(path.with_suffix(".txt"), rows, "%d", ",")
    return path


def in_new_process(*arguments, before=""):
    """Run a command in an interpreter of its own, after some Python."""
    program = f"{before}\nfrom reid_pipeline.cli import app\napp()"
    return subprocess.run([sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True)


def exports(results):
    """The text of the events and of every MOTChallenge file."""
    return {path.name: path.read_text() for path in [results / "events.jsonl", *results.glob("mot/*.txt")]}


def events(results):
    return [json.loads(line) for line in (results / "events.jsonl").read_text().splitlines()]


def frames(results, camera):
    """The numbers of the frames on which somebody is."""
    return sorted(set(read_mot(results / "mot" / f"{camera}.txt")[:, 0].astype(int).tolist()))


def query(results, statement):
    with closing(sqlite3.connect(results / "results.db")) as db, db:
        return db.execute(statement).fetchall()


def assert_ids_hold(results, scene, idf1=100):
    """Two people have two ids between them, in both cameras."""
    site = evaluate(results, scene)[1]
    assert (site.ids, site.people) == (2, 2)
    assert site.idf1 >= idf1
