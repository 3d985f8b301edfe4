"""The network's sizes. A checkpoint carries them, so that it loads with nothing else."""

from typing import Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from maf_core.settings import Section

CLIP_FRAMES = 4


class MAFConfig(Section):
    """The defaults are the paper's."""

    encoder: str = "google/vit-base-patch16-224"  # where training starts from; loading never reads it
    image_size: tuple[PositiveInt, PositiveInt] = (256, 128)  # height, width
    pixel_mean: tuple[float, float, float] = (0.5, 0.5, 0.5)
    pixel_std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.5, 0.5, 0.5)
    patch: PositiveInt = 16
    width: PositiveInt = 768
    heads: PositiveInt = 12
    encoder_layers: PositiveInt = 12
    encoder_layer_scale: bool = False

    adapter_queries: NonNegativeInt = 128  # L; 0 leaves the visual adapter out
    motion_queries: PositiveInt = 10  # one for each body part
    motion_layers: NonNegativeInt = 6  # 0 leaves the motion-aware transformer out
    fusion_layers: NonNegativeInt = 6  # 0 leaves a plain encoder
    mlp_ratio: PositiveInt = 4  # of the layers after the encoder
    map_size: tuple[PositiveInt, PositiveInt] = (32, 16)  # of a part map; the paper gives none

    # Not in the paper. They let a short training run keep the encoder's head start.
    layer_scale: PositiveFloat | None = None  # first gain of each new residual branch
    encoder_skip: bool = False  # add the encoder's pooled feature to the fusion class token
    pooled_tokens: bool = False  # each module's queries start from a weighted mean of what they read
    maps_read_patches: bool = False  # MLP-1 also gives a kernel that is matched against the patches
    fusion_reads_motion: bool = True  # false keeps the motion tokens for the motion task, so embedding skips them

    # For the adapter of `pooled_tokens`.
    class_share: NonNegativeFloat = 1.0  # how much of its frame's class token is added to each patch
    cover_penalty: NonNegativeFloat = 0.0  # a frame counts by its visible share to this power

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns of patches."""
        return self.image_size[0] // self.patch, self.image_size[1] // self.patch

    @property
    def visual_tokens(self) -> int:
        """With no adapter, the patches are the visual tokens."""
        return self.adapter_queries or self.grid[0] * self.grid[1]

    @property
    def fuses_motion(self) -> bool:
        return self.fusion_reads_motion and self.motion_layers > 0

    @model_validator(mode="after")
    def _sizes_divide(self) -> Self:
        if any(side % self.patch for side in self.image_size):
            raise ValueError(f"image_size must be a multiple of the patch size, {self.patch}")
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self


PRESETS = {
    "paper": MAFConfig(),
    "small": MAFConfig(
        encoder="facebook/dinov2-small",
        image_size=(140, 70),
        pixel_mean=(0.485, 0.456, 0.406),
        pixel_std=(0.229, 0.224, 0.225),
        patch=14,
        width=384,
        heads=6,
        encoder_layers=12,
        encoder_layer_scale=True,
        adapter_queries=16,
        motion_layers=1,
        fusion_layers=1,
        mlp_ratio=2,
        map_size=(20, 10),
        layer_scale=0.1,
        pooled_tokens=True,
        maps_read_patches=True,
        fusion_reads_motion=False,
        class_share=0.6,
        cover_penalty=8,
    ),
}
