"""What adapting to the first half of a scene does for the people who appear only in its second half.

python -m benchmarks.adapting DATA --detector yolo11n-pose.pt --work DIR [--scene office] [--minutes 15]

DATA holds one folder for each scene, with its cameras.yaml and gt/<camera>.txt. Only the scoring reads gt/. The budget
is CPU time on one thread, so that other load does not change it. What the work folder already holds is not made again.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from maf_core import Embedder
from maf_core.config import CLIP_FRAMES, PRESETS
from maf_training.adaptation import VERDICT_FILE, Adaptation
from maf_training.datasets import read_dataset
from maf_training.datasets.types import Tracklet, Trial, camera_pairs
from maf_training.pretrained import save_plain_encoder
from maf_training.retrieval import score
from maf_training.verdict import centre
from reid_pipeline import load_config
from reid_pipeline.maintenance.dataset import export_dataset
from reid_pipeline.runner.recorded.footage import find_footage
from reid_pipeline.video.decode import open_video

SHORTEST_CLIP = 10  # frames


class Halves:
    def __init__(self, scene: Path) -> None:
        self.scene = scene
        footage = find_footage(load_config(scene / "cameras.yaml"))
        self._videos = {camera: segment.path for camera, (segment,) in footage.segments.items()}
        (first,), *_ = footage.segments.values()
        self.middle = datetime.fromtimestamp(sum(first.span) / 2, UTC).isoformat()
        with open_video(str(first.path)) as video:
            stream = video.streams.video[0]
            self._middle_frame, self._rate_fps = stream.frames // 2 + 2, round(stream.average_rate)

    def test(self) -> tuple[list[Tracklet], set[str]]:
        """The second half's labelled boxes, as one clip for each person and second; and who is in the first half."""
        earlier = set()
        with TemporaryDirectory() as name:
            (labels := Path(name, "gt")).mkdir()
            for camera, video in self._videos.items():
                rows = np.loadtxt(self.scene / "gt" / f"{camera}.txt", delimiter=",")
                is_early = rows[:, 0] <= self._middle_frame
                earlier |= {str(int(person)) for person in rows[is_early, 1]}
                np.savetxt(labels / f"{camera}.txt", rows[~is_early], "%g", ",")
                Path(name, camera + video.suffix).symlink_to(video.resolve())
            tracklets = read_dataset("mot", Path(name)).train
        clips = [
            Tracklet(tracklet.person, tracklet.camera, tracklet.frames[start : start + self._rate_fps])
            for tracklet in tracklets
            for start in range(0, len(tracklet.frames) - SHORTEST_CLIP + 1, self._rate_fps)
        ]
        return clips, earlier


def label(halves: Halves, work: Path, weights: str | None, detector: str) -> Path:
    """As a user would: a run with these weights, and its export."""
    results, dataset = work / "results", work / "dataset"
    if not dataset.exists():
        keys = f"detector.model={detector}", f"model.weights={weights or 'null'}", "speed=accurate"
        command = ["batch", halves.scene / "cameras.yaml", "--to", halves.middle, "--output", results]
        subprocess.run([sys.executable, "-m", "reid_pipeline", *command, *(f"--set={key}" for key in keys)], check=True)
        print(export_dataset(results, dataset), flush=True)
    return dataset


def adapt(dataset: Path, output: Path, weights: str | None, minutes: float, *, from_encoder: bool) -> Path:
    if not (output / VERDICT_FILE).exists():
        started_s = time.process_time()
        Adaptation(dataset, output, weights, from_encoder=from_encoder).run(60 * minutes, time.process_time)
        print(f"adapted for {(time.process_time() - started_s) / 60:.1f} CPU-minutes")
    print(json.loads((output / VERDICT_FILE).read_text()), flush=True)
    return output


def report(title: str, weights: str | Path | None, clips: Sequence[Tracklet], earlier: set[str]) -> None:
    """Each camera queries each other one. A camera's mean is over all of its clips, and needs no labels."""
    embedder = Embedder(weights)
    embeddings = embedder.embed_tracklets(clip.crops(CLIP_FRAMES) for clip in clips)
    rows = dict(zip(clips, centre(embeddings, [clip.camera for clip in clips]), strict=True))

    def mean_ap(trials: Sequence[Trial]) -> str:
        pairs = ([np.stack([rows[clip] for clip in side]) for side in (t.queries, t.gallery)] for t in trials)
        scores = [score(queries @ gallery.T, trial) for (queries, gallery), trial in zip(pairs, trials, strict=True)]
        return f"{100 * np.mean([each.mean_ap for each in scores]):.1f}"

    def queried_by(people: set[str], trials: Sequence[Trial]) -> list[Trial]:
        own = (Trial([query for query in trial.queries if query.person in people], trial.gallery) for trial in trials)
        return [trial for trial in own if trial.has_matches]

    new = [clip for clip in clips if clip.person not in earlier]
    people, among_new = {clip.person for clip in new}, camera_pairs(new)
    each = [f"{name}: {mean_ap(own)}" for name in sorted(people) if (own := queried_by({name}, among_new))]
    print(
        f"{title} ({embedder.fingerprint}): mAP {mean_ap(among_new)} on {len(new)} clips of {len(people)} new people "
        f"({', '.join(each)}); {mean_ap(queried_by(people, camera_pairs(list(clips))))} among all {len(clips)} clips",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--detector", required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--weights", help="in place of the bundled ones")
    parser.add_argument("--scene", default="office")
    parser.add_argument("--minutes", type=float, default=15)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    halves, work = Halves(arguments.data / arguments.scene), arguments.work.resolve()
    clips, earlier = halves.test()
    weights, minutes = arguments.weights, arguments.minutes

    dataset = label(halves, work / "bundled", weights, arguments.detector)
    report("bundled", weights, clips, earlier)
    adapted = adapt(dataset, work / "bundled/adapted", weights, minutes, from_encoder=False)
    report("bundled, adapted", adapted, clips, earlier)

    save_plain_encoder(PRESETS["small"], encoder := work / "encoder.safetensors")
    dataset = label(halves, work / "encoder", str(encoder), arguments.detector)
    report("plain encoder", encoder, clips, earlier)
    adapted = adapt(dataset, work / "encoder/from-encoder", str(encoder), minutes, from_encoder=True)
    report("own tracks alone", adapted, clips, earlier)


if __name__ == "__main__":
    main()
