"""Train the `paper` preset, distil it into `small`, and check and time inference, on a GPU machine with no network.

python -m scripts.gpu_job pack DATA KIT    here: gathers the `small` recipe's data and both encoders in one folder
python -m scripts.gpu_job run KIT WORK     there: writes WORK/maf-small.safetensors and WORK/report.json

Each training is sized to its --minutes. A finished stage is not run again, and a stopped one goes on from its last
save, so a machine that limits a command's time needs only the same command again. A kit holds a pickle, which can
run code when it is read: use only a kit that you packed.
"""

import argparse
import gzip
import json
import os
import pickle
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from maf_core import Embedder, InputError
from maf_core.config import CLIP_FRAMES
from maf_core.export import export_int8
from maf_core.runtime import choose_device
from maf_core.weights import find_weights
from maf_training.datasets.types import Dataset, Picture, Tracklet, Trial, read_picture
from maf_training.pretrained import save_plain_encoder
from maf_training.progress import train_with_progress
from maf_training.recipe import Recipe, load_recipe
from maf_training.retrieval import evaluate
from maf_training.sampler import FRAME_GAP_S
from maf_training.trainer import Trainer, read_datasets

ON_GPU = [
    "image_batch.people=32",
    "image_batch.views=4",
    "video_batch.people=16",
    "optimiser.frozen_layers=0",
    f"loader_workers={max((os.cpu_count() or 1) - 2, 0)}",
    "save_every_steps=1000",
]
# The teacher has the paper's sizes, and the departures that let minutes of training keep the encoder's head start.
MODELS = {
    "teacher": ["model={preset: paper, pooled_tokens: true, layer_scale: 0.1, maps_read_patches: true}"],
    "student": [],
}
DATA_FILE, PLAN_FILE, RESULT_FILE, REPORT_FILE = "data.pickle.gz", "plan.json", "maf-small.safetensors", "report.json"
PHASE_1_SHARE = 0.15  # of a training's time
OPEN_ENDED = 10**6  # steps
PACKED_SIZE = (128, 256)  # the most width and height that a crop from a video keeps
LEAST_COSINE = 0.999  # between half precision on the device and float32 on the CPU
CHECKED_CLIPS = 64


def recipe_for(role: str, overrides: Sequence[str]) -> Recipe:
    return load_recipe("small", [*ON_GPU, *MODELS[role], *overrides])


def pack(data: Path, kit: Path, overrides: Sequence[str] = ()) -> None:
    """Writes the pictures that training reads, and each pretrained encoder in int8."""
    recipe, read = recipe_for("student", overrides), cache(_as_bytes)

    def packed(tracklets: list[Tracklet]) -> list[Tracklet]:
        return [replace(thin, frames=tuple(map(read, thin.frames))) for thin in map(_thinned, tracklets)]

    datasets = {
        name: replace(
            dataset,
            train=packed(dataset.train) if name in recipe.training_datasets else [],
            trials=[Trial(packed(trial.queries), packed(trial.gallery)) for trial in dataset.trials]
            if name in recipe.validation.datasets
            else [],
        )
        for name, dataset in read_datasets(recipe, data).items()
    }
    kit.mkdir(parents=True, exist_ok=True)
    for role in MODELS:
        save_plain_encoder(recipe_for(role, overrides).model, kit / f"{role}.safetensors", int8=True)
    (kit / DATA_FILE).write_bytes(gzip.compress(pickle.dumps(datasets)))


def run(kit: Path, work: Path, minutes: float, overrides: Sequence[str] = ()) -> None:
    if not (kit / DATA_FILE).is_file():
        raise InputError(f"{kit}: has no {DATA_FILE}; give the folder that `pack` wrote")
    datasets = pickle.loads(gzip.decompress((kit / DATA_FILE).read_bytes()))
    for role, extra in {"teacher": [], "student": [f"teacher={work / 'teacher'}"]}.items():
        settings = [f"encoder_from={kit / role}.safetensors", *extra, *overrides]
        train_for(60 * minutes, role, settings, datasets, work / role)
    export_int8(find_weights(work / "student"), work / RESULT_FILE)
    recipe = recipe_for("student", overrides)
    report = check(work / RESULT_FILE, datasets[recipe.finetune.videos[0]].train[:CHECKED_CLIPS])
    for role, weights in {"teacher": work / "teacher", "student": work / RESULT_FILE}.items():
        embed = Embedder(weights).embed_tracklets
        for name in recipe.validation.datasets:
            scores = evaluate(embed, datasets[name].trials, CLIP_FRAMES)
            report[f"{role} on {name}"] = {"rank-1": float(scores.cmc[0]), "mAP": scores.mean_ap}
    (work / REPORT_FILE).write_text(json.dumps(report, indent=2) + "\n")
    if not report["agrees"]:
        raise InputError(f"{report['device']} and the CPU give different embeddings; see {work / REPORT_FILE}")


def train_for(
    budget_s: float,
    role: str,
    settings: Sequence[str],
    datasets: Mapping[str, Dataset],
    output: Path,
    clock: Callable[[], float] = time.monotonic,
) -> None:
    """Trains for about so long. Phase 1 takes its share of the time, and its pace sets the length of phase 2."""

    def trainer(first: int, second: int) -> Trainer:
        lengths = f"pretrain.steps={first}", f"finetune.steps={second}"
        return Trainer(recipe_for(role, [*settings, *lengths]), datasets, output)

    if not (plan := output / PLAN_FILE).exists():
        steps = [report.step for report in trainer(OPEN_ENDED, OPEN_ENDED).run(PHASE_1_SHARE * budget_s, clock)]
        plan.write_text(json.dumps([steps[-1], round(len(steps) * (1 - PHASE_1_SHARE) / PHASE_1_SHARE)]))
    train_with_progress(trainer(*json.loads(plan.read_text())), float("inf"))


def check(weights: Path, tracklets: Sequence[Tracklet]) -> dict[str, object]:
    """Returns how well the default device agrees with the CPU, and its time for an image."""
    clips = [tracklet.crops(CLIP_FRAMES) for tracklet in tracklets]
    embedder = Embedder(weights)
    cosines = (embedder.embed_tracklets(clips) * Embedder(weights, device="cpu").embed_tracklets(clips)).sum(1)
    started = time.perf_counter()
    embedder.embed_tracklets(clips)  # the first call has paid for starting the device
    return {
        "device": str(choose_device(None)),
        "ms_per_image": 1000 * (time.perf_counter() - started) / sum(map(len, clips)),
        "least_cosine_with_cpu": float(np.min(cosines)),
        "agrees": bool(np.min(cosines) >= LEAST_COSINE),
    }


def _thinned(tracklet: Tracklet) -> Tracklet:
    """Returns a video's tracklet without the frames that lie closer together than a clip's ever do."""
    if not tracklet.frames_per_s:
        return tracklet
    stride = max(int(FRAME_GAP_S[0] * tracklet.frames_per_s), 1)
    return replace(tracklet, frames=tracklet.frames[::stride], frames_per_s=tracklet.frames_per_s / stride)


def _as_bytes(picture: Picture) -> bytes:
    if isinstance(picture, Path):
        return picture.read_bytes()
    image = Image.fromarray(read_picture(picture))
    image.thumbnail(PACKED_SIZE)
    image.save(encoded := BytesIO(), "JPEG", quality=85)
    return encoded.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["pack", "run"])
    parser.add_argument("source", type=Path, help="DATA to pack, or the KIT to run")
    parser.add_argument("target", type=Path, help="the KIT to write, or the WORK folder")
    parser.add_argument("--minutes", type=float, default=7, help="for each of the two trainings")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="changes both recipes")
    arguments = parser.parse_args()
    try:
        if arguments.action == "pack":
            pack(arguments.source, arguments.target, arguments.set)
        else:
            run(arguments.source, arguments.target, arguments.minutes, arguments.set)
    except InputError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
