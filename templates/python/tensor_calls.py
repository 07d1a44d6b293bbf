"""Calls a kernel of tensors. The library says what shapes and dtypes the outputs have."""

import builtins as _py
import ctypes as _ctypes
import struct as _struct
import typing as _typing

from arguments import _Param
from calls import _Call
from frameworks import _Framework
from loading import _Library
from runtime import _DTYPE_NAMES, _DTYPES, Error, _Operand, _Shape, _Stream, _Tensor, _View
from tensors import (
    _SLOT_BYTES,
    _Composite,
    _Input,
    _Output,
    _TensorArgument,
    _whole_number,
    _write_scalar,
    _write_tensor,
)

# A ks_output has a dtype, a rank, eight extents and eight formulas.
_OUTPUT = _struct.Struct("=ii8q64x")


def _dtype_code(dtype: _py.object) -> _py.int:
    """Takes a PyTorch or NumPy dtype, a NumPy scalar type, or a name such as "int64" or "i64"."""
    name = _py.getattr(dtype, "__name__", None) or _py.str(dtype).removeprefix("torch.")
    for short, long in [("i", "int"), ("u", "uint"), ("f", "float"), ("bf", "bfloat")]:
        if name.startswith(short) and name.removeprefix(short).isdigit():
            name = long + name.removeprefix(short)
    name = {"e4m3": "float8_e4m3fn", "cf32": "complex64", "cf64": "complex128"}.get(name, name)
    if name not in _DTYPES:
        message = f"`dtype` is {dtype!r}; it must be one such as torch.int64 or numpy.int64"
        raise Error(Error.INVALID_DTYPE, message)
    return _DTYPES[name]


class _Bound:
    """Holds the C arguments of one call. Each call has its own slots, so threads share nothing."""

    __slots__ = ("base", "first", "inputs", "outputs", "owners", "passed", "slots", "wanted")
    first: _View

    def __init__(self, slots: _typing.Any, count: _py.int) -> None:
        self.slots, self.base = slots, _ctypes.addressof(slots)
        self.passed: _py.list[_py.object] = [None] * count
        self.owners: _py.list[_Framework] = []
        self.inputs: _py.list[_Operand] = []
        self.outputs: _py.dict[_py.str, _Operand] = {}
        # The main output must have this dtype, unless it is 0.
        self.wanted = 0

    def describe(self, argument: _TensorArgument, view: _View) -> None:
        _write_tensor(self.slots, self.base, argument.slot, view)
        self.passed[argument.at] = self.base + argument.slot

    def add(self, argument: _TensorArgument, value: _Operand) -> _View | None:
        """Fills the argument's slot and returns its view, or None for a host scalar."""
        if not (located := argument.locate(value)):
            _write_scalar(self.slots, self.base, argument.slot, argument.name, value)
            self.passed[argument.at] = self.base + argument.slot
            return None
        owner, view = located
        if not self.owners:
            self.first = view
        self.owners.append(owner)
        self.describe(argument, view)
        return view


class _TensorFunction:
    """Wraps a C function whose first tensor is its main output, and its `_outputs` function.

    `ending` is "workspace" if it needs one, "no_workspace" if it takes one that may be null, and
    "stream" if it takes none. `defaults` has, by the place of a param, its default for each dtype
    of the first input; the key 0 stands for the other dtypes.
    """

    def __init__(
        self,
        library: _Library,
        symbol: _py.str,
        arguments: _typing.Sequence[_Param | _TensorArgument | _Composite],
        ending: _py.str,
        defaults: _py.dict[_py.int, _py.dict[_py.int, _py.str]],
    ) -> None:
        self.library, self.symbol, self.count = library, symbol, _py.len(arguments)
        self.ending, self.defaults = ending, defaults
        places = [*_py.enumerate(arguments)]
        self.values = [(at, it.convert) for at, it in places if _py.isinstance(it, _Param)]
        self.composites = [(at, it) for at, it in places if _py.isinstance(it, _Composite)]
        tensors = [(at, it) for at, it in places if _py.isinstance(it, _TensorArgument)]
        for index, (at, tensor) in _py.enumerate(tensors):
            tensor.at, tensor.slot = at, index * _SLOT_BYTES
        self.inputs = [it for _, it in tensors if _py.isinstance(it, _Input)]
        self.outputs = [it for _, it in tensors if _py.isinstance(it, _Output)]
        self.slots = _ctypes.c_int64 * (_py.len(tensors) * _SLOT_BYTES // 8)
        self.results = _ctypes.c_int64 * (_py.len(self.outputs) * _OUTPUT.size // 8)

        def _function(suffix: _py.str, *last: _typing.Any) -> _typing.Any:
            function = library.binary[symbol + suffix]
            function.argtypes = [*[argument.c_type for argument in arguments], *last]
            return function

        pointer, size = _ctypes.c_void_p, _ctypes.c_size_t
        self.function = _function("", *[] if ending == "stream" else [pointer, size], pointer)
        self.shapes = _function("_outputs", _ctypes.c_int32, pointer, pointer, size)
        self.size = _function("_workspace", pointer) if ending == "workspace" else None

    def bind(self, given: _typing.Sequence[_Operand]) -> _Bound:
        """Converts the inputs, and those outputs that are tensors already."""
        bound = _Bound(self.slots(), self.count)
        for argument in self.inputs:
            value = given[argument.at]
            if value is not None or not argument.optional:
                bound.add(argument, value)
                bound.inputs.append(argument.storage(value))
        if not bound.owners:
            raise Error(Error.INVALID_ARGUMENT, "at least one input must be a tensor on a GPU")
        for at, convert in self.values:
            value = given[at]
            if value is None and at in self.defaults:
                value = self.defaults[at].get(bound.first[2], self.defaults[at][0])
            bound.passed[at] = convert(value)
        for at, composite in self.composites:
            bound.passed[at] = composite.encode(given[at], bound.first[3])
        for output in self.outputs:
            value = given[output.at]
            if value is not None and not (output.optional and _py.isinstance(value, _py.bool)):
                view = bound.add(output, value)
                bound.outputs[output.name] = value
                if view and output is self.outputs[0]:
                    bound.wanted = view[2]
        return bound

    def describe_outputs(self, bound: _Bound) -> _py.list[_py.tuple[_py.int, _Shape]]:
        """Gives each output's dtype and shape. An extent of -1 depends on the data."""
        results = self.results()
        self.library.check(self.shapes(*bound.passed, bound.wanted, results, None, 0))
        return [(it[0], it[2 : 2 + it[1]]) for it in _OUTPUT.iter_unpack(results)]

    def start(self, bound: _Bound, stream: _Stream | None) -> _Call:
        return _Call(self.symbol, bound.owners, bound.first[1], stream, bound.inputs, bound.outputs)

    def launch(self, call: _Call, bound: _Bound) -> None:
        workspace: _typing.Sequence[_py.int] = () if self.ending == "stream" else (0, 0)
        if self.size:
            size = _ctypes.c_size_t()
            self.library.check(self.size(*bound.passed, _ctypes.addressof(size)))
            workspace = (call.scratch(size.value) if size.value else 0, size.value)
        call.launch(self.library, self.function, *bound.passed, *workspace, call.handle)

    def call(
        self,
        given: _typing.Sequence[_Operand],
        stream: _Stream | None,
        dtype: _py.object = None,
        shape: _Shape | None = None,
    ) -> _typing.Any:
        """Gives the outputs that the call has, as a tuple if there are several.

        `dtype` and `shape` are what the caller asks of the main output.
        """
        bound = self.bind(given)
        owner, device = bound.owners[0], bound.first[1]
        if owner.current_device() != device:
            with owner.on_device(device):
                return self.call(given, stream, dtype, shape)
        if dtype is not None or shape is not None:
            self.ask_of_main_output(bound, dtype, shape)
        call, described = self.start(bound, stream), None
        results: _py.list[_Tensor] = []
        for index, output in _py.enumerate(self.outputs):
            tensor = bound.outputs.get(output.name)
            if tensor is None:
                if output.optional and not given[output.at]:
                    continue
                described = described or self.describe_outputs(bound)
                code, extents = described[index]
                bound.add(output, tensor := call.allocate(extents, _DTYPE_NAMES[code]))
            results.append(tensor)
        self.launch(call, bound)
        return results[0] if _py.len(results) == 1 else (*results,)

    def ask_of_main_output(self, bound: _Bound, dtype: _py.object, shape: _Shape | None) -> None:
        main = self.outputs[0]
        out = bound.outputs.get(main.name)
        if dtype is not None:
            code = _dtype_code(dtype)
            if bound.wanted not in (0, code):
                own, asked = _DTYPE_NAMES[bound.wanted], _DTYPE_NAMES[code]
                raise Error(Error.INVALID_DTYPE, f"`{main.name}` is {own}, but `dtype` is {asked}")
            bound.wanted = code
        if shape is not None:
            shape = [_whole_number("shape", extent, 0) for extent in shape]
            if out is None:
                bound.describe(main, (0, 0, 0, shape, shape))
            elif [*out.shape] != shape:
                message = f"`{main.name}` has shape {[*out.shape]}, but `shape` is {shape}"
                raise Error(Error.INVALID_SHAPE, message)
