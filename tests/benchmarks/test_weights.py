import numpy as np

from benchmarks.weights import remembering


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
