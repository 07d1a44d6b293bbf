"""Calls the CUDA driver, for what no framework offers."""

import builtins as _py
import ctypes as _ctypes
import functools as _functools
import typing as _typing

from runtime import Error


@_functools.cache
def _system_library(name: _py.str | None) -> _typing.Any:
    return _ctypes.CDLL(name)


def _driver() -> _typing.Any:
    return _system_library("libcuda.so.1")


def _call_driver(function: _py.str, *arguments: _py.object) -> None:
    if result := _py.getattr(_driver(), function)(*arguments):
        raise Error(Error.CUDA_ERROR, f"{function} failed with CUDA error {result}")
