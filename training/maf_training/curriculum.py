"""What each training step sees, and at what rate.

A step depends only on its number and on the look-alikes, which are saved, so resuming is exact.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from maf_core import InputError
from maf_core.config import CLIP_FRAMES
from maf_training.augment import augment
from maf_training.datasets.types import Dataset, Picture, Tracklet, read_picture
from maf_training.recipe import BatchShape, Phase, Recipe
from maf_training.sampler import Sample, Sampler


class Batch(NamedTuple):
    clips: Tensor  # uint8 (B, T, 3, H, W)
    covered: Tensor  # (B, T, N); the share of each patch that augmentation pasted over
    labels: Tensor  # (B,)
    rivals: Tensor  # bool (people,); whom the batch's people are classified among
    seed: int  # for the random choices of the motion task

    def to(self, device: torch.device) -> "Batch":
        clips, covered, labels, rivals = (tensor.to(device) for tensor in self[:4])
        return Batch(clips, covered, labels, rivals, self.seed)


@dataclass(frozen=True)
class Stage:
    """A phase with its data and its place in the run."""

    phase: Phase
    steps: range
    images: Sampler | None
    videos: Sampler | None


class Curriculum(torch.utils.data.Dataset[Batch]):
    """The batches of both phases, by step. Each process of a multi-GPU run draws its own."""

    def __init__(self, recipe: Recipe, datasets: Mapping[str, Dataset], rank: int = 0, processes: int = 1) -> None:
        self.recipe, self.datasets, self.rank = recipe, datasets, rank
        target = datasets[(recipe.finetune.images + recipe.finetune.videos)[0]]
        self.held_out = _hold_out(target, recipe.validation.held_out_people)
        # Datasets can share people (MARS extends Market), so the target's test people are barred from all.
        tested = {person for trial in target.trials for person in trial.people}
        trained = {tracklet.person for tracklet in target.train}
        barred = {t.person for t in self.held_out} | (tested - trained)
        people = {
            (datasets[name].population, t.person): None
            for name in recipe.training_datasets
            for t in datasets[name].train
        }
        allowed = [key for key in people if key[0] != target.population or key[1] not in barred]
        self.labels = {key: label for label, key in enumerate(allowed)}
        populations = list(dict.fromkeys(population for population, _ in allowed))
        self.sites = [populations.index(population) for population, _ in allowed]
        self.look_alikes: np.ndarray | None = None  # the trainer renews them from the classifier
        self.stages: list[Stage] = []
        for phase in recipe.phases:
            images = self._sampler(phase.images, recipe.image_batch, 1)
            videos = self._sampler(phase.videos, recipe.video_batch, CLIP_FRAMES)
            epoch = sum(s.size / (s.shape.people * s.shape.views) for s in (images, videos) if s) / processes
            steps = math.ceil(phase.epochs * epoch) if phase.epochs else phase.steps or 0
            self.stages.append(Stage(phase, range(len(self), len(self) + steps), images, videos))

    def __len__(self) -> int:
        return self.stages[-1].steps.stop if self.stages else 0

    def __getitem__(self, step: int) -> Batch:
        random = np.random.default_rng([self.recipe.seed, step, self.rank])
        stage = self.stage(step)
        wants_video = random.random() < stage.phase.video_share
        sampler = (stage.videos or stage.images) if wants_video else (stage.images or stage.videos)
        assert sampler is not None
        samples = sampler.draw(random, self.look_alikes)
        flips = {sample.label: random.random() < self.recipe.augmentation.flip for sample in samples}
        views = [
            augment(
                [read_picture(frame) for frame in sample.frames],
                self.recipe.model.image_size,
                self.recipe.augmentation,
                partial(_bystander, samples, sample.label, random),
                random,
                flip=flips[sample.label],
            )
            for sample in samples
        ]
        pixels = torch.from_numpy(np.stack([view.clip for view in views])).permute(0, 1, 4, 2, 3)
        covered = torch.from_numpy(np.stack([view.covered for view in views])).float()
        labels, sites = torch.tensor([sample.label for sample in samples]), torch.tensor(self.sites)
        rivals = sites == sites[labels[0]] if sampler.shape.one_site else torch.ones(len(sites), dtype=torch.bool)
        patches = F.avg_pool2d(covered, self.recipe.model.patch).flatten(2)
        return Batch(pixels, patches, labels, rivals, int(random.integers(2**31)))

    def rate(self, step: int) -> float:
        """The share of the full learning rate: a linear warm-up, a hold, and a cosine."""
        stage = self.stage(step)
        warmup = min((step - stage.steps.start + 1) / (stage.phase.warmup_steps + 1), 1)
        decay_steps = stage.phase.decay_share * len(stage.steps)
        left = min((stage.steps.stop - step) / decay_steps, 1) if decay_steps else 1
        return warmup * (1 - math.cos(math.pi * left)) / 2

    def portraits(self) -> dict[int, list[Picture]]:
        """A few pictures of each person, by label."""
        random = np.random.default_rng(self.recipe.seed)
        samplers = [sampler for stage in self.stages for sampler in (stage.videos, stage.images) if sampler]
        owners = {label: sampler for sampler in samplers for label in sampler.people}
        return {label: sampler.portrait(label, random) for label, sampler in owners.items()}

    def phase_number(self, step: int) -> int:
        return next(number for number, stage in enumerate(self.stages) if step in stage.steps)

    def stage(self, step: int) -> Stage:
        return self.stages[self.phase_number(step)]

    def _sampler(self, names: tuple[str, ...], shape: BatchShape, frames: int) -> Sampler | None:
        if not names:
            return None
        for name in names:
            if not self.datasets[name].train:
                raise InputError(f"{name}: has nothing to train on; score it with `maf eval` or validation.datasets")
        keyed = [((self.datasets[name].population, t.person), t) for name in names for t in self.datasets[name].train]
        tracklets = [(self.labels[key], tracklet) for key, tracklet in keyed if key in self.labels]
        if len({label for label, _ in tracklets}) < 2:
            raise InputError(
                f"{', '.join(names)}: fewer than two people are left to train on; "
                "add data, or lower validation.held_out_people"
            )
        if shape.one_site and np.bincount([self.sites[label] for label in dict(tracklets)]).max() < 2:
            raise InputError(f"{', '.join(names)}: none has two people to train on; add data, or set one_site to false")
        return Sampler(tracklets, self.sites, shape, frames)


def _hold_out(dataset: Dataset, count: int) -> list[Tracklet]:
    """The tracklets of evenly spaced people: the same ones whatever the seed, so that runs compare."""
    people = sorted({tracklet.person for tracklet in dataset.train})
    chosen = {people[index * len(people) // count] for index in range(count)} if people else set()
    return [tracklet for tracklet in dataset.train if tracklet.person in chosen]


def _bystander(samples: list[Sample], label: int, random: Generator) -> np.ndarray:
    others = [sample for sample in samples if sample.label != label]
    return read_picture(others[random.integers(len(others))].frames[0])
