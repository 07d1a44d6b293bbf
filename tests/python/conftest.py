"""Puts the generated modules on the path. tests/python.rs builds them and starts pytest."""

import os
import sys
from pathlib import Path

import cupy
import pytest

# These run alone. One replaces the frameworks with stand-ins, and one installs packages.
collect_ignore = ["without_gpu", "package"]


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "huge: too large to run under compute-sanitizer")
    config.addinivalue_line("markers", "pooled: needs PyTorch's pool, as to allocate in a graph")
    libraries = os.environ.get("KERNSMITH_TEST_LIBRARIES")
    if not libraries:
        raise pytest.UsageError("set KERNSMITH_TEST_LIBRARIES; see docs/python.md")
    sys.path[:0] = map(str, Path(libraries).resolve().glob("*/python"))
    # JAX would otherwise take most of the GPU's memory from the other frameworks.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    # A pool would hide an access that is just out of bounds from the sanitizer.
    if os.environ.get("PYTORCH_NO_CUDA_MEMORY_CACHING"):
        cupy.cuda.set_allocator(None)
