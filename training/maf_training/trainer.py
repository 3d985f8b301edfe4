"""The training loop, over both phases."""

import copy
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.data import DataLoader

from maf_core import InputError
from maf_core.checkpoint import load_network, save_checkpoint
from maf_core.config import CLIP_FRAMES
from maf_core.network.maf import MAF
from maf_core.runtime import TorchRuntime
from maf_core.tracklets import embed_tracklets
from maf_core.weights import HUB_FILE, Weights, find_weights
from maf_training.averaging import move_toward
from maf_training.curriculum import Batch, Curriculum
from maf_training.datasets import read_dataset
from maf_training.datasets.types import Dataset, Trial, read_picture
from maf_training.look_alikes import LOOK_ALIKE_STEPS, look_alikes
from maf_training.losses.distillation import Teacher
from maf_training.losses.objective import Objective
from maf_training.optimiser import freeze, make_optimiser
from maf_training.pretrained import load_encoder
from maf_training.recipe import Recipe
from maf_training.retrieval import check_trials, evaluate
from maf_training.state import State, check_length, differences, read_state, write_state

# A checkpoint to start from decides these.
FOLLOW_THE_START = {"encoder", "encoder_skip", "pooled_tokens", "fusion_reads_motion", "class_share", "cover_penalty"}


@dataclass(frozen=True)
class Report:
    step: int
    figures: dict[str, float]


class Trainer:
    """Trains into a folder, and goes on from whatever that folder holds."""

    def __init__(self, recipe: Recipe, data: Path | Mapping[str, Dataset], output: Path) -> None:
        """`data` is the folder that the recipe's paths start from, or its datasets by name."""
        self.recipe, self.output = recipe, output
        state, start = read_state(output, recipe), _starting_weights(recipe)
        self.splits = (start.splits if start else {}) | recipe.splits
        self.accelerator = Accelerator(
            cpu=not torch.accelerator.is_available(),  # or torchrun's processes would each train alone
            mixed_precision=recipe.precision if _has_precision(recipe.precision) else "no",
            # The ablations leave some layers without a gradient.
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        datasets = read_datasets(recipe, data) if isinstance(data, Path) else data
        rank, processes = self.accelerator.process_index, self.accelerator.num_processes
        self.curriculum = Curriculum(recipe, datasets, rank, processes)
        self.trials = _validation_trials(self.curriculum, datasets)

        torch.manual_seed(recipe.seed)
        network = load_network(start).train() if start else MAF(recipe.model)
        if not start and (not state or recipe.keep_start):
            load_encoder(network, recipe.encoder_from)
        freeze(network.encoder, recipe.optimiser.frozen_layers)
        self.objective = Objective(network, len(self.curriculum.labels), recipe.loss)
        self.objective.to(self.accelerator.device)
        self.average = copy.deepcopy(self.objective.network).eval()
        self._start = copy.deepcopy(self.average) if recipe.keep_start else None
        self._teacher = Teacher(find_weights(recipe.teacher), self.accelerator.device) if recipe.teacher else None
        if recipe.compile:
            for block in network.encoder.blocks:
                block.compile(dynamic=False)
        self.model, self.optimiser = self.accelerator.prepare(
            self.objective, make_optimiser(self.objective, recipe.optimiser)
        )
        self.step, self.cpu_s = 0, 0.0
        if state:
            before = Curriculum(Recipe.model_validate(state["recipe"]), datasets, rank, processes)
            check_length(output, state["step"], before, self.curriculum)
            self._restore(state)
        elif start or recipe.encoder_from:
            self._imprint()

    def run(self, budget_s: float = math.inf, clock: Callable[[], float] = time.monotonic) -> Iterator[Report]:
        """Take steps until the recipe or the time ends."""
        deadline, cpu_start = clock() + budget_s, time.process_time() - self.cpu_s
        for batch in self._batches():
            figures = self._learn(batch)
            self.step += 1
            self.cpu_s = time.process_time() - cpu_start
            if clock() >= deadline:
                self.accelerator.set_trigger()  # so that all processes stop at the same step
            last = self.accelerator.check_trigger() or self.step == len(self.curriculum)
            if self.accelerator.is_main_process:
                if last or self.step % self.recipe.save_every_steps == 0:
                    self._save()
                if last or self.step % self.recipe.validation.every_steps == 0:
                    figures |= self._validate()
                yield Report(self.step, figures)
            if last:
                return

    def _batches(self) -> Iterator[Batch]:
        """Yields the remaining batches. Workers copy the look-alikes, so they start anew whenever those change."""
        wants_look_alikes = self.recipe.image_batch.look_alikes or self.recipe.video_batch.look_alikes
        period = LOOK_ALIKE_STEPS if wants_look_alikes else len(self.curriculum)
        try:
            while self.step < len(self.curriculum):
                if wants_look_alikes and self.step % period == 0:
                    self.curriculum.look_alikes = look_alikes(self.objective.classifier.weight, self.curriculum.sites)
                steps = range(self.step, min((self.step // period + 1) * period, len(self.curriculum)))
                yield from DataLoader(self.curriculum, None, sampler=steps, num_workers=self.recipe.loader_workers)
        except InputError as error:
            # A worker's error comes back inside its traceback.
            raise InputError(str(error).rpartition("InputError: ")[2].strip()) from None

    def _learn(self, batch: Batch) -> dict[str, float]:
        torch.manual_seed(batch.seed)
        rate = self.curriculum.rate(self.step)
        for group in self.optimiser.param_groups:
            group["lr"] = rate * group["full_rate"]
        device = self.accelerator.device
        batch = batch.to(device)
        with self.accelerator.autocast():
            taught = self._teacher(batch.clips) if self._teacher else None
        with _plain_attention() if device.type == "cpu" else nullcontext():
            loss, terms = self.model(batch, self.step, taught)
        self.accelerator.backward(loss)
        norm = self.accelerator.clip_grad_norm_(self.model.parameters(), self.recipe.optimiser.max_gradient_norm)
        assert norm is not None
        if not norm.isfinite() and not self.accelerator.scaler:  # fp16 overflows by design, and skips the step
            raise InputError(
                f"step {self.step + 1}: the gradient is not finite, so the run stops at its last save; "
                "lower the optimiser's rates and choose another --output"
            )
        self.optimiser.step()
        self.optimiser.zero_grad()
        self._update_average()
        return {name: float(term) for name, term in terms.items()} | {
            "rate": rate,
            "gradient_norm": float(norm),
        }

    def _update_average(self) -> None:
        # Early in a phase the average is short, so that it forgets what came before.
        taken = self.step - self.curriculum.stage(self.step).steps.start
        decay = min(self.recipe.optimiser.average_decay, taken / (taken + 9))
        move_toward(self.average, self.objective.network, 1 - decay)

    def _result(self) -> MAF:
        """The weights that are validated and saved."""
        if self._start is None:
            return self.average
        result = copy.deepcopy(self.average)
        moved, start = (result.encoder, self._start.encoder) if self.recipe.encoder_from else (result, self._start)
        move_toward(moved, start, self.recipe.keep_start)
        return result

    def _embed(self, tracklets: Iterable[Sequence[np.ndarray]]) -> np.ndarray:
        return embed_tracklets(TorchRuntime(self._result(), str(self.accelerator.device)), self.recipe.model, tracklets)

    def _imprint(self) -> None:
        portraits = self.curriculum.portraits()
        embeddings = self._embed([read_picture(picture) for picture in own] for own in portraits.values())
        if not self.recipe.start_from:  # the neck has no statistics yet, so the embeddings share a large offset
            embeddings = (embeddings - embeddings.mean(0)) / (embeddings.std(0) + 1e-6)
        self.objective.imprint(list(portraits), F.normalize(torch.from_numpy(embeddings)))

    def _validate(self) -> dict[str, float]:
        figures: dict[str, float] = {}
        for name, trials in self.trials.items():
            scores = evaluate(self._embed, trials, CLIP_FRAMES)
            figures |= {
                f"validation/{name}_rank1": float(scores.cmc[0]),
                f"validation/{name}_mAP": scores.mean_ap,
            }
        return figures

    def _save(self) -> None:
        scaler, alike = self.accelerator.scaler, self.curriculum.look_alikes
        state = {
            "recipe": self.recipe.model_dump(mode="json"),
            "step": self.step,
            "cpu_s": self.cpu_s,
            "objective": self.objective.state_dict(),
            "average": self.average.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "scaler": scaler.state_dict() if scaler else None,
            "look_alikes": None if alike is None else torch.from_numpy(alike),
        }
        self.output.mkdir(parents=True, exist_ok=True)
        save_checkpoint(self._result(), self.output / HUB_FILE, self.step, splits=self.splits)
        write_state(self.output, state)

    def _restore(self, state: State) -> None:
        if (people := len(state["objective"]["classifier.weight"])) != len(self.curriculum.labels):
            raise InputError(
                f"{self.output}: was trained on {people} people, but the data now has {len(self.curriculum.labels)}; "
                "give the same --data, or choose another --output"
            )
        self.step, self.cpu_s = state["step"], state["cpu_s"]
        self.objective.load_state_dict(state["objective"])
        self.average.load_state_dict(state["average"])
        self.optimiser.load_state_dict(state["optimiser"])
        if (alike := state.get("look_alikes")) is not None:
            self.curriculum.look_alikes = alike.numpy()
        if self.accelerator.scaler and state["scaler"]:
            self.accelerator.scaler.load_state_dict(state["scaler"])


@contextmanager
def _plain_attention() -> Iterator[None]:
    """On a CPU the fused kernel's backward pass is several times slower in bf16 than plain products."""
    before = torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed()
    torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)  # despite its name, it keeps a CPU's products in bf16
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(before)


def _has_precision(precision: str) -> bool:
    """A CPU that only emulates bf16 is faster without it."""
    return torch.cuda.is_available() or (precision == "bf16" and bool(torch.cpu.get_capabilities().get("avx512_bf16")))


def _starting_weights(recipe: Recipe) -> Weights | None:
    if not recipe.start_from:
        return None
    weights = find_weights(recipe.start_from)
    for key, theirs, ours in differences(weights.config.model_dump(mode="json"), recipe.model.model_dump(mode="json")):
        if key not in FOLLOW_THE_START:
            raise InputError(f"start_from: {weights.path} has model.{key}={theirs}, not {ours}; set it to match")
    for spec in recipe.datasets.values():
        if spec.split != (split := weights.splits.get(spec.format, spec.split)):
            raise InputError(f"start_from: {weights.path} was trained on split {split} of {spec.format}; keep to it")
    return weights


def read_datasets(recipe: Recipe, data: Path) -> dict[str, Dataset]:
    specs = {name: recipe.datasets[name] for name in [*recipe.training_datasets, *recipe.validation.datasets]}
    return {name: read_dataset(spec.format, data / spec.path, spec.split) for name, spec in specs.items()}


def _validation_trials(curriculum: Curriculum, datasets: Mapping[str, Dataset]) -> dict[str, list[Trial]]:
    trials = {name: datasets[name].trials for name in curriculum.recipe.validation.datasets}
    for name in trials:
        check_trials(trials[name], name, "take it out of validation.datasets")
    if held_out := curriculum.held_out:
        trials["held_out"] = [Trial(held_out, held_out)]
        check_trials(trials["held_out"], "validation.held_out_people", "set it to 0")
    return trials
