"""Embeddings as the results store them."""

import numpy as np


def encode_embedding(embedding: np.ndarray) -> bytes:
    """Returns half-precision numbers and a zero byte. By its odd length it is told from format 1's single precision."""
    return embedding.astype("<f2").tobytes() + b"\0"


def decode_embedding(data: bytes) -> np.ndarray:
    if len(data) % 2:
        return np.frombuffer(data, "<f2", len(data) // 2).astype(np.float32)
    return np.frombuffer(data, "<f4")
