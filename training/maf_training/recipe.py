"""A training recipe as pydantic models. The defaults are the paper's, or common practice where it is silent."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, field_validator, model_validator
from pydantic import PositiveInt as Count

from maf_core import InputError
from maf_core.config import PRESETS, MAFConfig
from maf_core.settings import Section, load_settings
from maf_training.datasets import find_format

Share = Annotated[float, Field(ge=0, le=1)]

# A wheel carries the recipes in the package, and a checkout has them at its top.
RECIPE_FOLDERS = Path(__file__).with_name("recipes"), Path(__file__).parents[2] / "configs" / "recipes"


class DatasetSpec(Section):
    format: str
    path: Path  # relative to the data folder
    split: NonNegativeInt | None = None  # which of a protocol's ten, from 0

    @model_validator(mode="after")
    def _format_is_known(self) -> Self:
        if not find_format(self.format).has_splits and self.split is not None:
            raise ValueError(f"{self.format} has one fixed split; leave `split` out")
        return self


class BatchShape(Section):
    people: Annotated[int, Field(ge=2)] = 8
    views: Annotated[int, Field(ge=2)] = 4  # of each person, from different cameras where possible
    one_site: bool = False  # a batch comes from one dataset, and is classified among that dataset's people only
    look_alikes: NonNegativeInt = 0  # each person drawn brings so many others whom the classifier finds similar


class Phase(Section):
    """A stretch of training on one mix of data. Phases share the label space and the optimiser."""

    images: tuple[str, ...] = ()  # datasets drawn as T=1
    videos: tuple[str, ...] = ()  # datasets drawn as 4-frame clips
    video_share: Share = 0.5  # of the batches, where there are both
    steps: NonNegativeInt | None = None
    epochs: PositiveFloat | None = None  # an epoch draws as many samples as the datasets have tracklets
    warmup_steps: NonNegativeInt = 500
    decay_share: Share = 1.0  # the rate holds, then falls along a cosine over this last share of the steps

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.steps is None) == (self.epochs is None):
            raise ValueError("give either steps or epochs")
        if not self.images and not self.videos:
            raise ValueError("name at least one dataset under images or videos")
        return self


class Optimiser(Section):
    """AdamW."""

    encoder_rate: PositiveFloat = 5e-5  # of the encoder's last block
    layer_decay: Share = 1.0  # each earlier block's rate is this share of the next one's
    frozen_layers: NonNegativeInt = 0  # the patch embedding and so many of the encoder's first blocks do not learn
    head_rate: PositiveFloat = 3e-4
    classifier_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.005
    max_gradient_norm: PositiveFloat = 10.0
    average_decay: Share = 0.998  # the saved weights are a moving average; 0 saves the last step's


class Augmentation(Section):
    """How often each change is made. All but `passer_by` treat a clip's frames alike."""

    flip: Share = 0.5  # of all a person's views together, since the motion task's matrices cannot mirror
    erase: Share = 0.5
    box_jitter: Share = 0.0
    top_crop: Share = 0.0  # legs out of view, as behind furniture
    occluder: Share = 0.0  # furniture or part of another person's crop, pasted over
    other_legs: Share = 0.0  # the lower quarter to half is the same part of somebody else
    passer_by: Share = 0.0  # somebody covers some of a clip's frames, and leaves the others clean
    colour: Share = 0.0  # another camera's exposure, white balance and gamma
    light: Share = 0.0  # dim, glaring, uneven or hazy light, and sensor noise
    degrade: Share = 0.0  # low resolution and JPEG


class MotionTask(Section):
    weight: NonNegativeFloat = 0.5  # lambda_mc of Eq. 5; 0 turns the task off
    ramp_steps: NonNegativeInt = 0
    share: Annotated[float, Field(gt=0, le=1)] = 1.0  # of each batch
    trains_encoder: bool = True  # false spares the encoder's backward pass on the warped images
    equivariance: NonNegativeFloat = 1.0
    # Copies of one map minimise Eq. 4. These two terms, which are not in the paper, rule that out.
    concentration: NonNegativeFloat = 0.0
    separation: NonNegativeFloat = 0.0


class Loss(Section):
    identity_weight: NonNegativeFloat = 1.0  # lambda_g of Eq. 5
    label_smoothing: Share = 0.1
    encoder_share: Share = 0.0  # of the identity loss, put on the encoder's pooled feature
    visibility: NonNegativeFloat = 0.0  # teaches the adapter of `model.pooled_tokens` which patches were pasted over
    distillation: NonNegativeFloat = 1.0  # on the batch's similarities, where the recipe has a teacher
    motion: MotionTask = MotionTask()


class Validation(Section):
    held_out_people: NonNegativeInt = 50  # from the last phase's first dataset; no phase trains on them
    datasets: tuple[str, ...] = ()  # others to score, by their own protocol
    every_steps: Count = 1000


class Recipe(Section):
    model: MAFConfig  # `preset: small` or `preset: paper`, and any size to change
    start_from: str | None = None  # a MAF checkpoint to go on from, in place of the pretrained encoder
    encoder_from: str | None = None  # a MAF checkpoint whose encoder alone is taken; its other modules may differ
    teacher: str | None = None  # a MAF checkpoint of any size, to distil
    keep_start: Share = 0.0  # of what was taken from a checkpoint, when saving (WiSE-FT, Wortsman et al., 2022)
    datasets: dict[str, DatasetSpec]
    pretrain: Phase | None = None
    finetune: Phase
    image_batch: BatchShape = BatchShape()
    video_batch: BatchShape = BatchShape()
    optimiser: Optimiser = Optimiser()
    augmentation: Augmentation = Augmentation()
    loss: Loss = Loss()
    validation: Validation = Validation()
    seed: NonNegativeInt = 0
    precision: Literal["no", "bf16", "fp16"] = "bf16"  # mixed precision, on GPUs and on CPUs that have bf16
    compile: bool = False  # the encoder's blocks go through torch.compile, which on a CPU needs a C++ compiler
    loader_workers: NonNegativeInt = 0
    save_every_steps: Count = 100

    @property
    def phases(self) -> list[Phase]:
        return [phase for phase in (self.pretrain, self.finetune) if phase is not None]

    @property
    def training_datasets(self) -> list[str]:
        return sorted({name for phase in self.phases for name in phase.images + phase.videos})

    @property
    def splits(self) -> dict[str, int]:
        """The split that is trained on, for each format that has several."""
        specs = (self.datasets[name] for name in self.training_datasets)
        return {spec.format: spec.split for spec in specs if spec.split is not None}

    @field_validator("model", mode="before")
    @classmethod
    def _expand_preset(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        changes = dict(values)
        preset = changes.pop("preset", "paper")
        if not isinstance(preset, str) or preset not in PRESETS:
            raise ValueError(f'unknown preset "{preset}"; use {" or ".join(PRESETS)}')
        return PRESETS[preset].model_dump() | changes

    @model_validator(mode="after")
    def _datasets_are_declared(self) -> Self:
        for name in [*self.training_datasets, *self.validation.datasets]:
            if name not in self.datasets:
                raise ValueError(f'"{name}" is not under datasets, which has {", ".join(self.datasets)}')
        return self

    @model_validator(mode="after")
    def _has_one_start(self) -> Self:
        if self.keep_start and not (self.start_from or self.encoder_from):
            raise ValueError("keep_start: needs start_from or encoder_from; give one, or set it to 0")
        if self.start_from and self.encoder_from:
            raise ValueError("encoder_from: start_from brings its own encoder; give one of the two")
        return self

    @model_validator(mode="after")
    def _freezes_layers_that_exist(self) -> Self:
        if self.optimiser.frozen_layers > self.model.encoder_layers:
            raise ValueError(f"optimiser.frozen_layers: the encoder has only {self.model.encoder_layers}; lower it")
        return self

    @model_validator(mode="after")
    def _one_split_serves_the_run(self) -> Self:
        """One split's training people are another's test people."""
        for name, spec in self.datasets.items():
            if name in self.training_datasets and find_format(spec.format).has_splits and spec.split is None:
                raise ValueError(f"datasets.{name}.split: missing; choose which of the ten to train on, from 0")
            if spec.split != (trained := self.splits.get(spec.format, spec.split)):
                raise ValueError(f"datasets.{name}.split: must be {trained}, as {spec.format} is trained on that one")
        return self


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """Read a YAML file, or the bundled recipe of that name."""
    if Path(name).is_file():
        return load_settings(Recipe, Path(name), overrides)
    folder = next(folder for folder in RECIPE_FOLDERS if folder.is_dir())
    bundled = {path.stem: path for path in folder.glob("*.yaml")}
    if name not in bundled:
        raise InputError(f"{name}: no such file; give a YAML file or one of {', '.join(sorted(bundled))}")
    return load_settings(Recipe, bundled[name], overrides)
