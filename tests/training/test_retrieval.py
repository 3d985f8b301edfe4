import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from maf_core import InputError
from maf_training.datasets import read_dataset
from maf_training.datasets.types import Tracklet, Trial
from maf_training.occlusion import Occlusion
from maf_training.retrieval import evaluate, score


def by_colour(rows):
    def embed(tracklets):
        colours = np.array([crops[0][rows].mean((0, 1)) - 128 for crops in tracklets])
        return colours / np.linalg.norm(colours, axis=1, keepdims=True)

    return embed


@pytest.mark.parametrize("seed", range(5))
def test_metrics_equal_scikit_learn_on_random_cases(seed):
    random = np.random.default_rng(seed)
    queries, gallery = (
        [Tracklet(str(random.integers(15)), str(random.integers(3)), ()) for _ in range(count)] for count in (30, 40)
    )
    similarity = random.random((30, 40))
    precisions, first_ranks = [], []
    for query, row in zip(queries, similarity, strict=True):
        kept = [(entry.person == query.person, s) for entry, s in zip(gallery, row, strict=True) if entry != query]
        if matches := [s for same, s in kept if same]:
            precisions.append(average_precision_score(*zip(*kept, strict=True)))
            first_ranks.append(sum(s >= max(matches) for _, s in kept))
    scores = score(similarity, Trial(queries, gallery))
    assert scores.queries == len(precisions)
    assert scores.mean_ap == pytest.approx(np.mean(precisions))
    assert scores.cmc == pytest.approx([np.mean(np.array(first_ranks) <= rank) for rank in range(1, 51)])


def test_one_camera_cannot_be_scored():
    seen = [Tracklet("ann", "door", ())]
    with pytest.raises(InputError, match="two cameras"):
        score(np.ones((1, 1)), Trial(seen, seen))


def test_frames_are_evenly_spaced_from_first_to_last(data):
    tracklet = read_dataset("folder", data / "site").train[0]
    np.testing.assert_array_equal(tracklet.crops(3), tracklet.crops()[::2])
    assert len(tracklet.crops(9)) == 5


def test_occlusion_hides_the_lower_share_of_queries_only(data):
    trials = read_dataset("folder", data / "site").trials
    upper, lower = by_colour(slice(0, 24)), by_colour(slice(24, 40))
    assert evaluate(lower, trials).cmc[0] == 1
    assert evaluate(lower, trials, occlusion=Occlusion(0.4)).cmc[0] == 0
    assert evaluate(upper, trials, occlusion=Occlusion(0.4)).cmc[0] == 1


def test_the_seed_chooses_who_hides_whom():
    queries = [Tracklet(str(person), "door", ()) for person in range(20)]
    first, again, other = (Occlusion(0.4, seed).bystanders(queries) for seed in (0, 0, 1))
    assert first == again != other
