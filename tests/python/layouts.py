"""Random shapes, and random strides for a tensor."""

import random
from typing import Any

import torch


def random_shape(rng: random.Random, most: int) -> list[int]:
    shape = []
    for _ in range(rng.randint(1, 5)):
        shape.append(int(most ** rng.random()))
        most //= shape[-1]
    rng.shuffle(shape)
    return shape


def restrided(rng: random.Random, tensor: Any) -> Any:
    """The same values, with the axes in any order, gaps between them and any alignment."""
    if rng.random() < 0.4:
        return tensor.clone()
    strides, span = [0] * tensor.ndim, rng.choice([1, 1, 2])
    for axis in rng.sample(range(tensor.ndim), tensor.ndim):
        strides[axis] = span
        span = span * tensor.shape[axis] + rng.choice([0, 0, 3])
    offset = rng.randrange(5)
    memory = torch.zeros(span + offset, dtype=tensor.dtype, device="cuda")
    return memory.as_strided(tensor.shape, strides, offset).copy_(tensor)


def aligned(tensor: Any) -> Any:
    """The same values in rows that start at multiples of 16 bytes. No padding follows the last."""
    per_chunk = 16 // tensor.element_size()
    padded = torch.empty(*tensor.shape[:-1], -(-tensor.shape[-1] // per_chunk) * per_chunk)
    memory = torch.empty_strided(tensor.shape, padded.stride(), dtype=tensor.dtype, device="cuda")
    return memory.copy_(tensor)
