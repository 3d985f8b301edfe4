"""Embeddings as the results store them. Users' own programs read these bytes too."""

import numpy as np


def encode_embedding(embedding: np.ndarray) -> bytes:
    return embedding.astype("<f4").tobytes()


def decode_embedding(data: bytes) -> np.ndarray:
    return np.frombuffer(data, "<f4")
