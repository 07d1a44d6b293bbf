"""Moves NumPy arrays to the GPU and back as plain bytes, so that no framework kernel runs."""

from typing import Any

import cupy
import numpy as np
import torch
from reference import Array


def to_cupy(array: Array) -> Any:
    data = np.frombuffer(array.tobytes(), "uint8").copy()
    return cupy.ndarray(array.shape, array.dtype, cupy.asarray(data).data)


def to_torch(array: Array) -> Any:
    data = torch.from_numpy(np.frombuffer(array.tobytes(), "uint8").copy())
    return data.cuda().view(getattr(torch, array.dtype.name)).reshape(array.shape)


def to_numpy(tensor: Any) -> Array:
    """`tensor` is contiguous."""
    if isinstance(tensor, cupy.ndarray):
        dtype = tensor.dtype
        data = cupy.ndarray((tensor.nbytes,), "uint8", tensor.data).get()
    else:
        dtype = str(tensor.dtype).removeprefix("torch.")
        data = tensor.cpu().reshape(-1).view(torch.uint8).numpy()
    return np.frombuffer(data.tobytes(), dtype).reshape(tuple(tensor.shape))


def poisoned(like: Array) -> Any:
    """Recycled memory could hold the right answer from an earlier call; this cannot."""
    data = ~np.frombuffer(like.tobytes(), "uint8")
    return to_cupy(data.view(like.dtype).reshape(like.shape))
