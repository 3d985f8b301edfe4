"""The keys of cameras.yaml that name the models, and say how to feed them."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, field_validator, model_validator

from maf_core.settings import Section
from reid_pipeline.config.values import ModelName, Text

Speed = Literal["fast", "balanced", "accurate"]
InputSize = Annotated[int, Field(ge=64, le=4096)]
CropSide = Annotated[int, Field(ge=8, le=1024)]


def _for_each_colour(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value] * 3


def _as_texts(value: Any) -> Any:
    return [str(each) for each in (value if isinstance(value, list | tuple) else [value])]


Means = Annotated[tuple[float, float, float], BeforeValidator(_for_each_colour)]
Spreads = Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], BeforeValidator(_for_each_colour)]
Classes = Annotated[tuple[Text, ...], BeforeValidator(_as_texts), Field(min_length=1)]


class PixelsConfig(Section):
    """How an ONNX or OpenVINO file wants its pictures. What is left out is worked out from the file."""

    colour_order: Annotated[Literal["rgb", "bgr"], BeforeValidator(lambda text: str(text).lower())] | None = None
    pixel_max: Annotated[float, Field(ge=1, le=255)] | None = None  # the value of white, before mean and std
    mean: Means | None = None  # in the model's colour order
    std: Spreads | None = None

    @model_validator(mode="after")
    def _mean_comes_with_std(self) -> Self:
        if (self.mean is None) != (self.std is None):
            raise ValueError("mean and std belong together; give both, with mean: 0 or std: 1 for none")
        if self.mean and self.std and self.pixel_max is None and max(self.mean) <= 1 < min(self.std):
            raise ValueError("mean suits pixels from 0 to 1, and std pixels from 0 to 255; say which with pixel_max")
        return self


class DetectorConfig(PixelsConfig):
    model: ModelName | None = None  # an ONNX or OpenVINO file, an Ultralytics name or file, or a Hugging Face id
    plugin: Text | None = None  # an entry point in the group reid_pipeline.detectors, in place of a model
    size: InputSize | None = None  # the input's long side; by default the footage decides
    rate_fps: Annotated[float, Field(ge=2, le=120)] | None = None  # by default `speed` decides
    person_class: Classes | None = None  # numbers or names; by default the model's names decide
    resize: Literal["letterbox", "stretch"] | None = None  # to a file's fixed size; by default its family decides

    def overridden(self, own: "DetectorConfig | None") -> "DetectorConfig":
        """Returns these keys with a camera's own. What describes one model does not pass to another."""
        if own is None:
            return self
        is_other = own.plugin or (own.model and (own.model != self.model or self.plugin))
        inherited = DetectorConfig(size=self.size, rate_fps=self.rate_fps) if is_other else self
        return inherited.model_copy(update={key: value for key, value in own if value is not None})


class ModelConfig(PixelsConfig):
    weights: ModelName | None = None  # a MAF checkpoint, a Hugging Face id, or an ONNX or OpenVINO file
    plugin: Text | None = None  # an entry point in the group reid_pipeline.embedders, in place of weights
    device: Annotated[str, Field(pattern=r"^(cpu|mps|cuda(:\d+)?)$")] | None = None  # the detector's too
    size: tuple[CropSide, CropSide] | None = None  # width and height of a crop, for a file that leaves them open
    output: Text | None = None  # the name of the embedding, in a file with several outputs

    @field_validator("size")
    @classmethod
    def _is_upright(cls, size: tuple[int, int] | None) -> tuple[int, int] | None:
        if size and size[0] > size[1]:
            raise ValueError(f"is the width and then the height; for people, write [{size[1]}, {size[0]}]")
        return size

    @model_validator(mode="after")
    def _names_one_model(self) -> Self:
        if self.weights and self.plugin:
            raise ValueError("has both weights and a plugin; keep one")
        return self
