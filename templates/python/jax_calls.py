"""Adds a call to JAX's computation, as a custom call that python/xla.h runs."""

import builtins as _py
import ctypes as _ctypes
import functools as _functools
import sys as _sys
import typing as _typing

from calls import _Call
from native import _STORE, _Entry
from parameters import _Memory, _Struct
from runtime import Error, _element_code, _Given, _Operand, _Shape, _Tensor, _View

# This is `StoredCall::kPlaceholderStep`.
_PLACEHOLDER_STEP = 4096


def _has_jax_array(given: _Given) -> _py.bool:
    kind = _py.getattr(_sys.modules.get("jax"), "Array", None)
    return kind is not None and _py.any(_py.isinstance(value, kind) for value in given)


@_functools.cache
def _xla_target(library: _py.str, handler: _py.int) -> _py.str:
    """Registers a loaded library once. Another build of it gets another name."""
    jax: _typing.Any = _sys.modules["jax"]
    handlers = _py.vars(_sys).setdefault("_kernsmith_xla_handlers", {}).setdefault(library, [])
    is_new = handler not in handlers
    handlers += [handler] * is_new
    name = f"kernsmith_{library}_{handlers.index(handler)}"
    if is_new:
        capsule = jax.ffi.pycapsule(_ctypes.CFUNCTYPE(None)(handler))
        jax.ffi.register_ffi_target(name, capsule, platform="CUDA")
    return name


class _JaxCall(_Call):
    """JAX's arrays never change, so the call returns the new value of each that it writes."""

    def __init__(self, entry: _Entry, given: _Given) -> None:
        self.jax: _typing.Any = _sys.modules["jax"]
        # The types of the outputs that the call makes stand among its values until the launch.
        self.unmade: _py.list[_py.object] = []
        refused = [it.name for it in entry.parameters if _py.isinstance(it, _Struct)]
        refused += [it for it in ("stream", "workspace") if entry.option(given, it) is not None]
        if refused:
            message = f"`{refused[0]}` cannot be passed with JAX's arrays"
            raise Error(Error.INVALID_ARGUMENT, message)
        _Call.__init__(self, entry, given)
        for it in entry.parameters:
            is_number = it.fields and not _py.isinstance(it, _Memory)
            if is_number and _py.isinstance(self.given[it.at], self.jax.core.Tracer):
                raise _py.TypeError(f"`{it.name}` is traced, but must be fixed; mark it static")

    def locate(self, tensor: _Memory, value: _Operand) -> _View | None:
        if not _py.any(value is it for it in self.unmade):
            if not _py.isinstance(value, self.jax.Array):
                if _py.getattr(value, "ndim", 0) == 0:
                    return None
                message = f"`{tensor.name}` is a {_py.type(value).__name__}, but the call has "
                raise _py.TypeError(message + "JAX's arrays; convert it with jax.numpy.asarray")
            is_traced = _py.isinstance(value, self.jax.core.Tracer)
            if not is_traced and _py.any(it.platform != "gpu" for it in value.devices()):
                return None
        if not _py.all(_py.isinstance(extent, _py.int) for extent in value.shape):
            message = f"`{tensor.name}` has the symbolic shape {value.shape}; give it fixed extents"
            raise Error(Error.INVALID_SHAPE, message)
        return 0, 0, _element_code(tensor.name, value.dtype), (*value.shape,), ()

    def allocate(self, shape: _Shape, dtype: _py.str, fill: _py.int | None = None) -> _Tensor:
        if self.jax.dtypes.canonicalize_dtype(dtype).name != dtype:
            message = f"an output of `{self.entry.name}` is {dtype}; turn on jax_enable_x64"
            raise Error(Error.INVALID_DTYPE, message)
        if fill is not None:
            return self.jax.numpy.full(shape, fill, dtype)
        self.unmade.append(self.jax.ShapeDtypeStruct(shape, dtype))
        return self.unmade[-1]

    def launch(self) -> None:
        entry, jax, given = self.entry, self.jax, self.given
        written = [it for it in entry.tensors if it.is_written and it in self.views]
        read = [it for it in self.views if not _py.any(given[it.at] is new for new in self.unmade)]
        values = [*self.values]
        for number, tensor in _py.enumerate(read + written, 1):
            values[tensor.at] = (number * _PLACEHOLDER_STEP, *self.views[tensor][1:])
        stored = _sys.modules["numpy"].frombuffer(entry.prepared(_STORE, (*values,)), "uint8")
        call = jax.ffi.ffi_call(
            _xla_target(entry.library.name, entry.xla_handler),
            [jax.ShapeDtypeStruct(given[it.at].shape, given[it.at].dtype) for it in written],
            input_output_aliases={
                read.index(it): written.index(it) for it in written if it in read
            },
            vmap_method="sequential",
            has_side_effect=not written,
        )
        results = call(*[self.storage(it) for it in read], call=stored)
        for tensor, result in _py.zip(written, results, strict=True):
            given[tensor.at] = result

    def results(self) -> _py.list[_Tensor]:
        return [
            self.given[it.at] for it in self.entry.tensors if it.is_written and it in self.views
        ]

    def find_largest(self, counts: _Memory) -> _py.int:
        raise Error(Error.INVALID_ARGUMENT, "JAX needs every shape in advance; pass `capacity`")
