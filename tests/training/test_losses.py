import pytest
import torch

from maf_core.network.parts import Parts
from maf_core.network.pooling import cell_centres
from maf_training.losses.equivariance import ThinPlateSpline, equivariance_loss
from maf_training.losses.flow import concentration_loss, consistency_loss, flow, overlap, predict_maps
from maf_training.losses.identity import triplet_loss

CELLS = cell_centres(64, 48)
EYE = torch.eye(2)


def blobs(centres, affine=EYE, size=0.12):
    """Gaussians, each shaped by the affine matrix about its centre."""
    centres = torch.tensor(centres)
    offsets = (CELLS - centres[:, None, None]) @ affine.inverse().T
    maps = (-0.5 * (offsets / size).square().sum(-1)).exp()
    return Parts((maps / maps.sum((1, 2), keepdim=True))[None], centres[None], affine.expand(1, len(centres), 2, 2))


@pytest.fixture
def spline():
    torch.manual_seed(0)
    return ThinPlateSpline.random(1, torch.device("cpu"))


def test_the_flow_recovers_a_known_affine_warp():
    linear, shift = torch.tensor([[1.2, 0.3], [-0.2, 0.8]]), torch.tensor([0.2, -0.1])
    shape, centre = torch.tensor([[0.9, -0.3], [0.1, 1.3]]), torch.tensor([-0.1, 0.2])
    source, target = blobs([centre.tolist()], shape), blobs([(linear @ centre + shift).tolist()], linear @ shape)
    torch.testing.assert_close(flow(source, target)[0, 0] @ linear.T + shift, CELLS)
    assert (predict_maps(source, target) - target.maps).abs().sum() < 0.03
    shifted_only = consistency_loss(source, target._replace(affines=source.affines))
    assert consistency_loss(source, target) < 0.005 < 0.05 < shifted_only


def test_pushing_a_map_off_the_grid_does_not_pay():
    parts = blobs([[0.0, 0.0]])
    assert consistency_loss(parts._replace(keypoints=parts.keypoints + 5), parts) > 1


def test_the_splines_jacobian_equals_autograds(spline):
    points = (2 * torch.rand(1, 20, 2) - 1).requires_grad_()
    rows = [torch.autograd.grad(spline(points)[..., axis].sum(), points)[0] for axis in (0, 1)]
    torch.testing.assert_close(spline.jacobian(points), torch.stack(rows, dim=-2))


def test_parts_that_move_with_the_image_are_equivariant(spline):
    original = blobs([[0.1, -0.2]], size=0.06)
    maps = spline.warp(original.maps)
    points = (maps[..., None] * CELLS).sum((2, 3)) / maps.sum()
    moved = Parts(maps, points, spline.jacobian(points).inverse())
    assert equivariance_loss(original, moved, spline) < 0.005
    assert equivariance_loss(original, original, spline) > 0.05


def test_collapsed_and_spread_maps_are_penalised():
    apart = [[0.0, -0.5], [0.0, 0.5]]
    assert overlap(blobs([[0.0, 0.0]] * 2)) == pytest.approx(1, abs=1e-3)
    assert overlap(blobs(apart)) < 0.01
    tight, fitting, spread = (concentration_loss(blobs(apart, size=size)) for size in (0.05, 0.2, 1))
    assert fitting < 0.01 < 0.1 < tight < spread


def test_the_triplet_loss_wants_each_person_together():
    embeddings = EYE.repeat_interleave(2, dim=0)
    assert triplet_loss(embeddings, torch.tensor([0, 0, 1, 1])) < 0.001
    assert triplet_loss(embeddings, torch.tensor([0, 1, 0, 1])) > 9
