"""Fused activations for PyTorch and CuPy tensors."""

# The build puts gates.py and libgates.so beside this file.
from .gates import Error, prepare, swiglu

__all__ = ["Error", "prepare", "swiglu"]
