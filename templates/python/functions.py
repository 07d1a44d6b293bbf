"""Sends a call of a module's function to the GPU, to its PyTorch operator, or to JAX."""

import builtins as _py
import typing as _typing

from autograd import _Autograd, _untraceable_error
from calls import _Call
from fake_calls import _FakeCall
from fields import _DtypeField, _Field, _OutputField
from frameworks import _Framework
from gpu_calls import _GpuCall
from jax_calls import _has_jax_array, _JaxCall
from loading import _Library
from native import _Entry
from operators import _Operator
from parameters import _Parameter, _Struct
from runtime import _DTYPE_NAMES, _Given, _Operand, _Tensor
from torch_hook import _PYTORCH

# `direct` gives this for a call that the module must prepare.
_DECLINED = _py.NotImplemented
_OPTION_FIELDS = [
    _Field("stream"),
    _DtypeField("dtype", "ScalarType?"),
    _Field("shape", "SymInt[]"),
]


def _as_result(tensors: _py.list[_Tensor]) -> _Operand:
    return tensors[0] if _py.len(tensors) == 1 else (*tensors,) or None


class _OperatorCall(_GpuCall):
    def owners_without_tensors(self) -> _py.list[_Framework]:
        return [it for it in _GpuCall.owners_without_tensors(self) if it.name == "PyTorch"] or [
            _PYTORCH.framework()
        ]


class _Function(_Entry):
    """A family whose function no signature can express overrides `run`."""

    # The function has these parameters besides its C function's, or in place of them.
    own_fields: _typing.Sequence[_Field] = ()
    # The number of results depends on the arguments' values.
    returns_list = False
    operator: _Operator | None = None

    def __init__(
        self,
        library: _Library,
        plain: _typing.Any,
        packed: _py.str,
        params: _typing.Sequence[_Parameter],
        args: _typing.Sequence[_Parameter],
        has_workspace: _py.bool,
    ) -> None:
        _Entry.__init__(self, library, plain, packed, params, args, has_workspace)
        of_parameters = [field for it in self.parameters for field in it.fields]
        by_name = {it.name: it for it in (*_OPTION_FIELDS, *of_parameters, *self.own_fields)}
        self.fields = [by_name[name] for name in self.names]
        positional = _py.reversed(self.names[: plain.__code__.co_argcount])
        self.defaults = _py.dict(
            _py.zip(positional, _py.reversed(plain.__defaults__ or ()), strict=False)
        )
        self.defaults.update(plain.__kwdefaults__)

    def define_operator(self, autograd: _Autograd) -> None:
        """A function that takes a struct, or no tensor, hides what it reads and writes."""
        has_struct = _py.any(_py.isinstance(it, _Struct) for it in self.parameters)
        if not has_struct and _py.any(
            it.is_written and it is not self.workspace for it in self.tensors
        ):
            self.operator = _Operator(autograd, f"{self.library.name}::{self.name}", self)

    def call(self, given: _Given) -> _Operand:
        """Makes any call that `direct` has declined."""
        if _PYTORCH.is_compiling():
            result = self.operator.call(given) if self.operator else _py.NotImplemented
            if result is _py.NotImplemented:
                return _PYTORCH.torch.compiler.disable(self.call)(given)
            return result
        if _has_jax_array(given):
            return self.run(_JaxCall, given)
        _PYTORCH.attach_if_imported()
        if self.operator and _PYTORCH.needs_operator(self.operator, given):
            if (result := self.operator.call(given)) is not _py.NotImplemented:
                return result
            if tracer := _PYTORCH.tracer_without_values(given):
                raise _untraceable_error(tracer, self.kernel, self.operator.obstacle(given))
        return self.run(_GpuCall, given)

    def run(self, kind: _py.type[_Call], given: _Given) -> _Operand:
        with kind(self, given) as call:
            if (shape := self.option(given, "shape")) is not None:
                call.require_shape(shape)
            described = None
            for index, output in _py.enumerate(self.outputs):
                if output not in call.views and (given[output.at] or not output.is_optional):
                    described = described or call.describe_outputs()
                    code, extents = described[index]
                    call.place(output, call.allocate(extents, _DTYPE_NAMES[code], output.fill))
            call.launch()
            return _as_result(call.results())

    def returned(self, given: _Given) -> _py.list[_py.str] | None:
        """Names the outputs that a call returns, or gives None if no operator can make the call."""
        return [
            field.name
            for field, value in _py.zip(self.fields, given)  # noqa: B905
            if _py.isinstance(field, _OutputField) and field.is_wanted(value)
        ]

    def run_operator(self, given: _Given) -> _Operand:
        is_generated = _py.type(self) is _Function
        if is_generated and (result := self.direct(given)) is not _py.NotImplemented:
            return result
        return self.run(_OperatorCall, given)

    def run_fake(self, given: _Given) -> _Operand:
        return self.run(_FakeCall, given)
