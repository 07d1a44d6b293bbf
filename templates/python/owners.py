"""Finds the framework that owns a value."""

import builtins as _py
import sys as _sys

from cupy_arrays import _Cupy
from dlpack_arrays import _Dlpack
from frameworks import _Framework
from runtime import Error, _Tensor, _View
from torch_tensors import _Torch

_ADAPTERS = [("torch", "Tensor", _Torch), ("cupy", "ndarray", _Cupy)]
_FRAMEWORKS: _py.dict[_py.type, _Framework | None] = {}


def _framework(kind: _py.type) -> _Framework | None:
    try:
        return _FRAMEWORKS[kind]
    except _py.KeyError:
        pass
    # Whoever holds a tensor has imported its framework already.
    for name, base, adapter in _ADAPTERS:
        module = _sys.modules.get(name)
        if _py.issubclass(kind, _py.getattr(module, base, ())):
            return _FRAMEWORKS.setdefault(kind, adapter(module, kind))
    speaks_dlpack = _py.hasattr(kind, "__dlpack__") and _py.hasattr(kind, "__dlpack_device__")
    return _FRAMEWORKS.setdefault(kind, _Dlpack(kind) if speaks_dlpack else None)


def _not_on_gpu(name: _py.str, value: _py.object, wanted: _py.str) -> _py.Exception:
    kind = _py.type(value)
    if _framework(kind) or (_py.hasattr(value, "ndim") and kind.__module__ == "numpy"):
        message = f"`{name}` is not on a GPU; it must be {wanted}"
        return Error(Error.INVALID_DEVICE, message)
    return _py.TypeError(f"`{name}` is a {kind.__name__}; it must be {wanted}")


def _locate(name: _py.str, tensor: _Tensor) -> _py.tuple[_Framework, _View] | None:
    owner = _framework(_py.type(tensor))
    return (owner, view) if owner and (view := owner.view(name, tensor)) else None


def _imported_frameworks() -> _py.list[_Framework]:
    """Picks frameworks for a call without tensors: those off the default stream, or else all."""
    kinds = [_py.getattr(_sys.modules.get(name), base, None) for name, base, _ in _ADAPTERS]
    found = [owner for kind in kinds if kind and (owner := _framework(kind)) and owner.has_gpu()]
    return [owner for owner in found if owner.current_stream(owner.current_device())] or found
