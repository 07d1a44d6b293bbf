"""Works out a call's outputs for PyTorch's fake tensors, whose extents may be symbols."""

import builtins as _py
import re as _re
import sys as _sys
import typing as _typing

from calls import _Call
from native import _Entry
from parameters import _Extent, _Memory, _Value
from runtime import _element_code, _Given, _Operand, _Shape, _Tensor, _View

# An extent that depends on data has no example. The library is asked with this one.
_SOME_EXTENT = 2


def _example(value: _Operand) -> _Operand:
    """Gives the number that a symbol stands for in this trace, without fixing the symbol."""
    if (node := _py.getattr(value, "node", None)) is None:
        return value
    return _SOME_EXTENT if node.hint is None else node.pytype(node.hint)


def _broadcast(one: _Operand, other: _Operand) -> _Operand:
    depends_on_data = not _py.isinstance(one, _py.int) and one.node.hint is None
    return other if not depends_on_data and one == 1 else one


class _FakeCall(_Call):
    """Allocates the outputs, and launches nothing. That serves real tensors too."""

    def __init__(self, entry: _Entry, given: _Given) -> None:
        self.torch: _typing.Any = _sys.modules["torch"]
        self.shapes: _py.dict[_py.str, _Shape] = {}
        self.device: _py.object = None
        _Call.__init__(self, entry, given)
        self.values = [*_py.map(_example, self.values)]

    def locate(self, tensor: _Memory, value: _Operand) -> _View | None:
        if not _py.isinstance(value, self.torch.Tensor) or value.is_cpu:
            return None
        self.device = self.device or value.device
        self.shapes[tensor.c_name] = value.shape
        return 0, 0, _element_code(tensor.name, value.dtype), (*_py.map(_example, value.shape),), ()

    def number(self, name: _py.str, value: _Operand) -> _py.complex | None:
        if _py.isinstance(value, self.torch.Tensor):
            return 0 if value.ndim == 0 else None
        return _Call.number(self, name, _example(value))

    def require_shape(self, shape: _Shape) -> None:
        self.shapes[self.entry.outputs[0].c_name] = shape
        _Call.require_shape(self, [*_py.map(_example, shape)])

    def integers(self) -> _py.dict[_py.str, _Operand]:
        found, parameters = {}, self.entry.parameters
        for it in parameters:
            if _py.isinstance(it, _Extent):
                found[it.name] = self.given[parameters[it.source].at].shape[it.number]
            elif _py.isinstance(it, _Value):
                found[it.name] = self.given[it.at]
        return found

    def evaluate(self, extent: _py.int, formula: _py.str) -> _Operand:
        integers = self.integers()
        if formula == "?":
            # A template's extent without a formula holds only for these very integers.
            for value in integers.values() if extent >= 0 else ():
                _py.int(value)
            return extent
        code = _re.sub(r"(\w+)\.shape\[", r"_shapes['\1'][", formula).replace("broadcast(", "_or(")
        return _py.eval(code, {"_shapes": self.shapes, "_or": _broadcast, **integers})

    def describe_outputs(self) -> _py.list[_py.tuple[_py.int, _Shape]]:
        return [
            (code, [self.evaluate(*it) for it in axes]) for code, axes in self.ask_for_outputs()
        ]

    def allocate(self, shape: _Shape, dtype: _py.str, fill: _py.int | None = None) -> _Tensor:
        options = {"dtype": _py.getattr(self.torch, dtype), "device": self.device or "cuda"}
        tensor = self.torch.empty(shape, **options)
        return tensor if fill is None else tensor.fill_(fill)

    def launch(self) -> None:
        pass

    def find_largest(self, counts: _Memory) -> _py.int:
        return _typing.cast("_py.int", self.torch.library.get_ctx().new_dynamic_size())
