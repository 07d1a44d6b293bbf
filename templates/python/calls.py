"""One call that the module prepares itself: its tensors, its outputs and its result."""

import builtins as _py
import typing as _typing

from native import _DESCRIBE_OUTPUTS, _Entry
from owners import _not_on_gpu
from parameters import _Buffer, _Memory, _Parameter
from runtime import (
    _DTYPE_NAMES,
    Error,
    _dtype_code,
    _Given,
    _Operand,
    _Shape,
    _Tensor,
    _View,
    _whole_number,
)
from scalars import _host_scalar

# An output has a dtype, and for each axis an extent and its formula.
_Described: _typing.TypeAlias = _py.tuple[_py.int, _typing.Sequence[_py.tuple[_py.int, _py.str]]]


class _Wrapper:
    """Gives another meaning to the bytes of the tensor `data`."""

    data: _Tensor

    def _view(self, data: _View) -> _View:
        raise _py.NotImplementedError


class _Call:
    """A subclass runs the call on a GPU, adds it to a trace, or only works out its outputs."""

    # No gradient would reach the inputs that have these names.
    selectors: _typing.Sequence[_py.str] = ()

    def __init__(self, entry: _Entry, given: _Given) -> None:
        self.entry = entry
        self.given: _py.list[_Operand] = [*given, *entry.padding]
        # The binding takes these, which have a view in place of each tensor.
        self.values = [*self.given]
        self.views: _py.dict[_Memory, _View] = {}
        for tensor in _py.sorted(entry.tensors, key=self.is_result):
            value, self.values[tensor.at] = self.given[tensor.at], None
            is_choice = tensor.is_output and tensor.is_optional and _py.isinstance(value, _py.bool)
            if not is_choice and (value is not None or not tensor.is_optional | tensor.is_output):
                self.place(tensor, value)
        is_of_family = entry.tensors and not _py.isinstance(entry.tensors[0], _Buffer)
        if is_of_family and _py.all(_py.map(self.is_result, self.views)):
            raise Error(Error.INVALID_ARGUMENT, "at least one input must be a tensor on a GPU")
        self.wanted = self.choose_dtype()

    def __enter__(self) -> "_Call":
        return self

    def __exit__(self, *_: _py.object) -> None:
        pass

    def is_result(self, tensor: _Memory) -> _py.bool:
        return tensor.is_output and not _py.isinstance(tensor, _Buffer)

    def place(self, tensor: _Memory, value: _Operand) -> None:
        wrapper = value if tensor.takes_packed and _py.isinstance(value, _Wrapper) else None
        self.given[tensor.at] = value
        if view := self.locate(tensor, wrapper.data if wrapper else value):
            self.values[tensor.at] = self.views[tensor] = wrapper._view(view) if wrapper else view
        elif tensor.takes_scalar and (number := self.number(tensor.name, value)) is not None:
            self.values[tensor.at] = number
        else:
            others = ", or a scalar" if tensor.takes_scalar else ", or None" * tensor.is_optional
            raise _not_on_gpu(tensor.name, value, f"a tensor on a GPU{others}")

    def storage(self, tensor: _Parameter) -> _Operand:
        """Gives the object that owns the memory, which autograd and the allocators know."""
        value = self.given[tensor.at]
        return value.data if _py.isinstance(value, _Wrapper) else value

    def choose_dtype(self) -> _py.int:
        """Gives the dtype that the main output must have, or 0."""
        main = self.views.get(self.entry.outputs[0]) if self.entry.outputs else None
        if (dtype := self.entry.option(self.given, "dtype")) is None:
            return main[2] if main else 0
        code = _dtype_code("dtype", dtype)
        if main and main[2] != code:
            own, asked = _DTYPE_NAMES[main[2]], _DTYPE_NAMES.get(code, dtype)
            name = self.entry.outputs[0].name
            raise Error(Error.INVALID_DTYPE, f"`{name}` is {own}, but `dtype` is {asked}")
        return code

    def require_shape(self, shape: _Shape) -> None:
        """Sets the shape of the main output, where the inputs do not decide it."""
        main, extents = self.entry.outputs[0], [_whole_number("shape", it, 0) for it in shape]
        if main not in self.views:
            self.values[main.at] = (0, 0, 0, (*extents,), ())
        elif (own := [*self.views[main][3]]) != extents:
            message = f"`{main.name}` has shape {own}, but `shape` is {extents}"
            raise Error(Error.INVALID_SHAPE, message)

    def ask_for_outputs(self) -> _typing.Sequence[_Described]:
        return _typing.cast(
            "_typing.Sequence[_Described]",
            self.entry.prepared(_DESCRIBE_OUTPUTS, (*self.values,), self.wanted),
        )

    def describe_outputs(self) -> _py.list[_py.tuple[_py.int, _Shape]]:
        """Gives each output's dtype and shape. An extent of -1 depends on the data."""
        return [(code, [extent for extent, _ in axes]) for code, axes in self.ask_for_outputs()]

    def results(self) -> _py.list[_Tensor]:
        return [self.given[it.at] for it in self.entry.outputs if it in self.views]

    def number(self, name: _py.str, value: _Operand) -> _py.complex | None:
        return _host_scalar(name, value)

    def locate(self, tensor: _Memory, value: _Operand) -> _View | None:
        """Finds where a value lies, or returns None if it is no tensor on a GPU."""
        raise _py.NotImplementedError

    def allocate(self, shape: _Shape, dtype: _py.str, fill: _py.int | None = None) -> _Tensor:
        """Allocates an output. `fill` is 0, or -1 for integers."""
        raise _py.NotImplementedError

    def launch(self) -> None:
        raise _py.NotImplementedError

    def find_largest(self, counts: _Memory) -> _py.int:
        """Launches, waits, and gives the largest element of an output."""
        raise _py.NotImplementedError
