"""Builds CUDA kernels from a spec, and gives them as Python functions."""

from kernsmith._command import BuildError
from kernsmith._load import load

__all__ = ["BuildError", "load"]
