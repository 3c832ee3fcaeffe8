"""Distances and other forms of two vectors."""

from tcore import ops

__all__ = ["bilinear", "cosine_similarity", "pairwise_distance", "pdist"]

bilinear = ops.bilinear
cosine_similarity = ops.cosine_similarity
pairwise_distance = ops.pairwise_distance
pdist = ops.pdist
