"""Connects the module to PyTorch once both are imported, in whichever order."""

import builtins as _py
import ctypes as _ctypes
import importlib.util as _importlib_util
import sys as _sys
import typing as _typing
import warnings as _warnings

from autograd import _Autograd, _imported_autograd, _no_gradient_error
from dlpack_arrays import _exchange_api
from fields import _Module
from frameworks import _Framework
from lifetimes import _KEEPER
from native import _TORCH_TABLE
from operators import _Operator
from overloads import _is_taken, _register
from owners import _framework
from runtime import _DTYPES, _Given, _Operand, _Shape, _Tensor


class _ImportWatcher:
    """Stands first in `sys.meta_path`, and calls `then` when `import torch` has finished."""

    def __init__(self, then: _typing.Callable[[], None]) -> None:
        self.then, self.is_searching = then, False

    def find_spec(self, name: _py.str, *_: _py.object) -> _typing.Any:
        if name != "torch" or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec: _typing.Any = _importlib_util.find_spec(name)
        finally:
            self.is_searching = False
        if execute := _py.getattr(spec and spec.loader, "exec_module", None):

            def _execute_and_tell(module: _typing.Any) -> None:
                execute(module)
                if module.__name__ == name and self in _sys.meta_path:
                    _sys.meta_path = [it for it in _sys.meta_path if it is not self]
                    self.then()

            spec.loader.exec_module = _execute_and_tell
        return spec


class _Refusal:
    """The behaviour of the operator that stands for a missing gradient in a traced backward."""

    schema = "(Tensor gradient, str kernel, SymInt[] size, ScalarType kind, Device where) -> Tensor"

    def run(self, values: _Given) -> _Operand:
        raise _no_gradient_error(values[1])

    def fake(self, values: _Given) -> _Operand:
        gradient, _kernel, size, dtype, device = values
        return gradient.new_empty(size, dtype=dtype, device=device)


def _find_dispatch_keys(torch: _Module) -> _py.tuple[_py.int, _py.int, _py.int]:
    """Gives the last three fields of the binding's table, or zeros.

    PyTorch promises no layout, so a sample shows where the keys are, and a second one confirms it.
    """
    # PyTorch asserts that a TensorImpl has at most this many words.
    most_words, state = 26, torch._C

    def _find(value: _py.int, address: _py.int, count: _py.int) -> _py.int:
        words = (_ctypes.c_uint64 * count).from_address(address)
        return _py.next(at for at in _py.range(count) if words[at] == value)

    def _locate_keys(tensor: _Tensor) -> _py.tuple[_py.int, _py.int]:
        impl, keys = tensor._cdata, state._dispatch_keys(tensor).raw_repr()
        return _find(impl, _py.id(tensor), tensor.__sizeof__() // 8), _find(keys, impl, most_words)

    try:
        # No tracer or mode that is active during the import may see the samples.
        with state.DisableTorchFunction(), state._DisableTorchDispatch():
            sample = torch.empty(0, device="cpu")
            [places] = {_locate_keys(sample), _locate_keys(sample._neg_view())}
        usual = 0
        for name in ("CUDA", "AutogradCUDA", "AutocastCUDA", "ADInplaceOrView"):
            usual |= state.DispatchKeySet(_py.getattr(state.DispatchKey, name)).raw_repr()
    except (_py.AttributeError, _py.StopIteration, _py.ValueError, _py.RuntimeError):
        return 0, 0, 0
    return *places, usual


class _Pytorch:
    def __init__(self) -> None:
        self.torch: _Module = None
        self.autograd: _Autograd
        # Until PyTorch is imported, this gives False as quickly as anything can.
        self.is_compiling: _typing.Callable[[], _py.bool] = _py.bool
        self.library = ""
        self.functions: _typing.Sequence[_typing.Any] = ()

    def connect(self, library: _py.str, functions: _typing.Any) -> None:
        self.library, self.functions = library, functions
        self.attach_if_imported()
        if self.torch is None:
            _sys.meta_path.insert(0, _ImportWatcher(self.attach_if_imported))

    def attach_if_imported(self) -> None:
        if self.torch is not None or not (autograd := _imported_autograd()):
            return
        self.autograd, self.torch = autograd, autograd.torch
        self.fill_table()
        # Operators need PyTorch 2.4.
        if _py.hasattr(_py.getattr(self.torch, "library", None), "custom_op"):
            self.is_compiling = self.torch.compiler.is_dynamo_compiling
            self.define_operators()

    def define_operators(self) -> None:
        refusal = _register(
            self.torch, f"{self.library}::ks_no_gradient", _Refusal.schema, _Refusal()
        )
        self.autograd.refusal = refusal[0].operator
        for function in self.functions:
            try:
                if _is_taken(self.torch, self.library, function.name):
                    raise _py.RuntimeError("the name is taken")
                function.define_operator(self.autograd)
            except (_py.RuntimeError, _py.ValueError, _py.AttributeError) as cause:
                # This must not fail `import torch`, or any eager call.
                name = f"torch.ops.{self.library}.{function.name}"
                _warnings.warn(f"cannot define {name}: {cause}", stacklevel=1)

    def reclaim_operators(self) -> None:
        """`kernsmith.load` calls this, since a module that it gives again is the latest again."""
        if _py.any(it.operator and not it.operator.is_served() for it in self.functions):
            self.define_operators()

    def fill_table(self) -> None:
        """Lets the binding make whole calls. DLPack's table came with PyTorch 2.10."""
        torch, table, state = self.torch, _TORCH_TABLE, self.torch._C
        if not (api := _exchange_api(torch.Tensor)) or not api.describe:
            return
        table.tensor_type, table.parameter_type = torch.Tensor, torch.nn.Parameter
        table.dtypes = {code: _py.getattr(torch, name) for name, code in _DTYPES.items()}
        table.codes = {dtype: code for code, dtype in table.dtypes.items()}

        def _empty_strided(shape: _Shape, strides: _Shape, dtype: _py.object) -> _Tensor:
            return torch.empty_strided(shape, strides, dtype=dtype, device="cuda")

        # Inductor's code allocates with this function, which skips the parsing of keywords.
        table.empty_strided = _py.getattr(
            state._dynamo.guards, "_empty_strided_cuda", _empty_strided
        )
        table.increment_version = state._increment_version
        table.is_neg, table.is_conj = torch.Tensor.is_neg, torch.Tensor.is_conj
        table.is_transformed = state._functorch.is_functorch_wrapped_tensor
        table.impl_word, table.keys_word, table.usual_keys = _find_dispatch_keys(torch)
        table.is_inference, table.requires_grad_name = torch.Tensor.is_inference, "requires_grad"
        table.is_grad_enabled = torch.is_grad_enabled
        table.is_inference_mode_enabled = torch.is_inference_mode_enabled
        table.signs_of_tracing = (
            state._is_tracing,
            state._len_torch_dispatch_stack,
            state._len_torch_function_stack,
        )
        table.is_traced = self.is_traced
        table.forward_ad, table.level_name = _py.vars(self.autograd.forward_ad), "_current_level"
        table.held_memory = _KEEPER.queued
        table.api = _ctypes.addressof(api)

    def is_traced(self) -> _py.bool:
        """A dispatch mode, such as FakeTensorMode or a counter of operations, must see the call."""
        return _py.bool(self.torch._C._len_torch_dispatch_stack() or self.autograd.tracer())

    def tracer_without_values(self, given: _Given) -> _py.str | None:
        """Names whatever would keep a call from running without its operator."""
        kind = self.torch._subclasses.FakeTensor
        is_fake = _py.any(_py.isinstance(it, kind) for it in given)
        return self.autograd.tracer() or ("FakeTensorMode" if is_fake else None)

    def framework(self) -> _Framework:
        return _typing.cast("_Framework", _framework(self.torch.Tensor))

    def needs_operator(self, operator: _Operator, given: _Given) -> _py.bool:
        """Tells whether something must see the call: a trace, a subclass, or a user's gradient."""
        torch, autograd = self.torch, self.autograd
        tensors = [it for it in given if _py.isinstance(it, torch.Tensor)]
        own = torch.Tensor.__torch_dispatch__
        if self.is_traced() or _py.any(
            _py.type(it).__torch_dispatch__ is not own for it in tensors
        ):
            return True
        return (
            _py.any(it.requires_grad for it in tensors)
            and torch.is_grad_enabled()
            and operator.is_functional(given)
            # An operator would drop a tangent, and a call without it refuses one.
            and autograd.forward_ad._current_level < 0
            and not torch._C._are_functorch_transforms_active()
        )


_PYTORCH = _Pytorch()
