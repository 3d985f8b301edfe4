"""Who looks like whom, so that a batch can hold people who are hard to tell apart (after Liao and Shao, 2022)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

LOOK_ALIKE_STEPS = 200  # between renewals
NEAREST = 10


def look_alikes(classifier: Tensor, sites: Sequence[int]) -> np.ndarray:
    """Returns the labels (people, NEAREST) with the most similar classifier rows, those of the same site first."""
    rows, site = F.normalize(classifier.detach().float().cpu()), torch.tensor(sites)
    similarity = (rows @ rows.T - 2 * (site[:, None] != site)).fill_diagonal_(-torch.inf)
    return similarity.topk(min(NEAREST, len(rows) - 1)).indices.numpy()
