"""The equivariance term of Eq. 4: parts must move with a thin-plate-spline warp of the image."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from maf_core.network.parts import Parts
from maf_core.network.pooling import cell_centres

CONTROL_GRID = 5
AFFINE_STD = 0.08
SHIFT_STD = 0.15
BEND_STD = 0.005


@dataclass(frozen=True)
class ThinPlateSpline:
    """Maps each point z of a warped image to the original: A z + b + sum_i w_i r_i^2 log r_i."""

    linear: Tensor  # (B, 2, 2)
    shift: Tensor  # (B, 2)
    bends: Tensor  # (B, C, 2), one for each control point

    @classmethod
    def random(cls, count: int, device: torch.device) -> Self:
        return cls(
            torch.eye(2, device=device) + AFFINE_STD * torch.randn(count, 2, 2, device=device),
            SHIFT_STD * torch.randn(count, 2, device=device),
            BEND_STD * torch.randn(count, CONTROL_GRID**2, 2, device=device),
        )

    def __call__(self, points: Tensor) -> Tensor:
        """(B, P, 2) -> (B, P, 2)."""
        _, squared = self._from_controls(points)
        return points @ self.linear.mT + self.shift[:, None] + (0.5 * squared * squared.log()) @ self.bends

    def jacobian(self, points: Tensor) -> Tensor:
        """(B, P, 2) -> (B, P, 2, 2)."""
        offsets, squared = self._from_controls(points)
        slopes = (squared.log() + 1)[..., None] * offsets
        return self.linear[:, None] + torch.einsum("bci,bpcj->bpij", self.bends, slopes)

    def warp(self, images: Tensor) -> Tensor:
        """(B, C, H, W) -> the same."""
        count, _, height, width = images.shape
        points = cell_centres(height, width, images.device).flatten(0, 1).expand(count, -1, -1)
        grid = self(points).view(count, height, width, 2)
        return F.grid_sample(images, grid, padding_mode="border", align_corners=False)

    def _from_controls(self, points: Tensor) -> tuple[Tensor, Tensor]:
        offsets = points[:, :, None] - cell_centres(CONTROL_GRID, CONTROL_GRID, points.device).flatten(0, 1)
        return offsets, offsets.square().sum(-1) + 1e-9


def equivariance_loss(original: Parts, warped: Parts, spline: ThinPlateSpline) -> Tensor:
    """On key points and on affine matrices (Siarohin et al., 2019), summed over the parts."""
    points = (original.keypoints - spline(warped.keypoints)).abs().mean(-1)
    round_trip = torch.linalg.inv(original.affines) @ spline.jacobian(warped.keypoints) @ warped.affines
    matrices = (round_trip - torch.eye(2, device=round_trip.device)).abs().mean((-1, -2))
    return (points + matrices).sum(1).mean()
