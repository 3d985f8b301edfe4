import numpy as np

from benchmarks.weights import remembering, thinned
from maf_training.datasets.types import Tracklet, Trial


def test_remembered_embeddings_keep_their_order_and_are_made_once():
    asked = []

    def embed(tracklets):
        asked.append(shades := [int(crops[0].max()) for crops in tracklets])
        return np.array(shades)[:, None]

    def crops(*shades):
        return ([np.full((2, 2, 3), shade, np.uint8)] for shade in shades)

    embed_new = remembering(embed)
    assert embed_new(crops(1, 2, 1)).tolist() == [[1], [2], [1]]
    assert embed_new(crops(3, 2)).tolist() == [[3], [2]]
    assert embed_new(crops(3)).tolist() == [[3]]
    assert asked == [[1, 2], [3]]


def test_a_thinned_test_keeps_the_same_people_on_both_sides():
    def seen(people, camera):
        return [Tracklet(person, camera, ()) for person in people]

    trial = Trial(seen("dcba", "1"), seen("aabcdx", "2"))
    assert thinned(trial, 2) == Trial(seen("ca", "1"), seen("aac", "2"))
    assert thinned(trial, 1) == trial
