"""The training loop, over both phases."""

import copy
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch.utils.data import DataLoader

from maf_core.checkpoint import load_network, save_checkpoint
from maf_core.config import CLIP_FRAMES
from maf_core.network.maf import MAF
from maf_core.runtime import TorchRuntime
from maf_core.tracklets import embed_tracklets
from maf_core.weights import HUB_FILE, find_weights
from maf_training.curriculum import Batch, Curriculum
from maf_training.datasets import read_dataset
from maf_training.datasets.types import Trial
from maf_training.losses.objective import Objective
from maf_training.optimiser import make_optimiser
from maf_training.pretrained import load_pretrained_encoder
from maf_training.recipe import Recipe
from maf_training.retrieval import evaluate

STATE_FILE = "state.pt"
STATE_VERSION = 1


@dataclass(frozen=True)
class Report:
    step: int
    figures: dict[str, float]


class Trainer:
    """Trains into a folder, and goes on from whatever that folder holds."""

    def __init__(self, recipe: Recipe, data: Path, output: Path) -> None:
        self.recipe, self.output = recipe, output
        self.accelerator = Accelerator(
            mixed_precision=recipe.precision if torch.cuda.is_available() else "no",
            # The ablations leave some layers without a gradient.
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        specs = {name: recipe.datasets[name] for name in [*recipe.training_datasets, *recipe.validation.datasets]}
        datasets = {name: read_dataset(spec.format, data / spec.path) for name, spec in specs.items()}
        self.curriculum = Curriculum(recipe, datasets, self.accelerator.process_index, self.accelerator.num_processes)
        self.trials = {name: datasets[name].trials for name in recipe.validation.datasets}
        if held_out := self.curriculum.held_out:
            self.trials["held_out"] = [Trial(held_out, held_out)]

        torch.manual_seed(recipe.seed)
        self.objective = Objective(_first_network(recipe), len(self.curriculum.labels), recipe.loss)
        self.objective.to(self.accelerator.device)
        self.average = copy.deepcopy(self.objective.network).eval()
        self.model, self.optimiser = self.accelerator.prepare(
            self.objective, make_optimiser(self.objective, recipe.optimiser)
        )
        self.step, self.cpu_s = 0, 0.0
        if (output / STATE_FILE).exists():
            self._restore()

    def run(self, budget_s: float = math.inf) -> Iterator[Report]:
        """Take steps until the recipe or the time ends."""
        deadline, cpu_start = time.monotonic() + budget_s, time.process_time() - self.cpu_s
        steps = range(self.step, len(self.curriculum))
        for batch in DataLoader(self.curriculum, None, sampler=steps, num_workers=self.recipe.loader_workers):
            figures = self._learn(batch)
            self.step += 1
            self.cpu_s = time.process_time() - cpu_start
            if time.monotonic() >= deadline:
                self.accelerator.set_trigger()  # so that all processes stop at the same step
            last = self.accelerator.check_trigger() or self.step == steps.stop
            if self.accelerator.is_main_process:
                if last or self.step % self.recipe.save_every_steps == 0:
                    self._save()
                if last or self.step % self.recipe.validation.every_steps == 0:
                    figures |= self._validate()
                yield Report(self.step, figures)
            if last:
                return

    def _learn(self, batch: Batch) -> dict[str, float]:
        torch.manual_seed(batch.seed)
        rate = self.curriculum.rate(self.step)
        for group in self.optimiser.param_groups:
            group["lr"] = rate * group["full_rate"]
        device = self.accelerator.device
        loss, terms = self.model(batch.clips.to(device) / 255, batch.labels.to(device), self.step)
        self.accelerator.backward(loss)
        norm = self.accelerator.clip_grad_norm_(self.model.parameters(), self.recipe.optimiser.max_gradient_norm)
        self.optimiser.step()
        self.optimiser.zero_grad()
        self._update_average()
        return {name: float(term) for name, term in terms.items()} | {
            "rate": rate,
            "gradient_norm": float(norm),
        }

    def _update_average(self) -> None:
        # Early on the average is short, so that it forgets the untrained start.
        decay = min(self.recipe.optimiser.average_decay, self.step / (self.step + 9))
        current = self.objective.network.state_dict()
        for name, mean in self.average.state_dict().items():
            if mean.is_floating_point():
                mean.lerp_(current[name], 1 - decay)

    def _validate(self) -> dict[str, float]:
        runtime = TorchRuntime(self.average, str(self.accelerator.device))
        figures = {}
        for name, trials in self.trials.items():
            scores = evaluate(partial(embed_tracklets, runtime, self.recipe.model), trials, CLIP_FRAMES)
            figures |= {
                f"validation/{name}_rank1": float(scores.cmc[0]),
                f"validation/{name}_mAP": scores.mean_ap,
            }
        return figures

    def _save(self) -> None:
        scaler = self.accelerator.scaler
        state = {
            "version": STATE_VERSION,
            "recipe": self.recipe.model_dump(mode="json"),
            "step": self.step,
            "cpu_s": self.cpu_s,
            "objective": self.objective.state_dict(),
            "average": self.average.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "scaler": scaler.state_dict() if scaler else None,
        }
        self.output.mkdir(parents=True, exist_ok=True)
        save_checkpoint(self.average, self.output / HUB_FILE, self.step)
        torch.save(state, unfinished := self.output / f"{STATE_FILE}.partial")
        unfinished.replace(self.output / STATE_FILE)

    def _restore(self) -> None:
        state = torch.load(self.output / STATE_FILE, map_location="cpu", weights_only=True)
        self.step, self.cpu_s = state["step"], state["cpu_s"]
        self.objective.load_state_dict(state["objective"])
        self.average.load_state_dict(state["average"])
        self.optimiser.load_state_dict(state["optimiser"])
        if self.accelerator.scaler and state["scaler"]:
            self.accelerator.scaler.load_state_dict(state["scaler"])


def _first_network(recipe: Recipe) -> MAF:
    if recipe.start_from:
        return load_network(find_weights(recipe.start_from)).train()
    network = MAF(recipe.model)
    load_pretrained_encoder(network)
    return network
