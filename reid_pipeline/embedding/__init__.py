"""Crops -> unit vectors, by MAF or by the user's own model. Only a MAF checkpoint may load torch."""

from reid_pipeline.embedding.choose import FoundEmbedder, find_embedder
from reid_pipeline.embedding.protocol import Embedder

__all__ = ["Embedder", "FoundEmbedder", "find_embedder"]
