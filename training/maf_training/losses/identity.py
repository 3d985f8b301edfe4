"""The triplet term of Eq. 6."""

from torch import Tensor
from torch.nn import functional as F

SHARPNESS = 10.0  # cosines span far less than the distances that the soft margin was made for


def triplet_loss(embeddings: Tensor, labels: Tensor) -> Tensor:
    """Batch-hard with a soft margin (Hermans et al., 2017), on the cosine that retrieval uses. (B, D), (B,)."""
    units = F.normalize(embeddings.float(), dim=1)
    similarity = (units @ units.T).float()
    same = labels[:, None] == labels
    hardest_positive = similarity.masked_fill(~same, 1).amin(1)
    hardest_negative = similarity.masked_fill(same, -1).amax(1)
    return F.softplus(SHARPNESS * (hardest_negative - hardest_positive)).mean()
