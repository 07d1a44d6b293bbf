"""Calls a user's own template, which takes contiguous buffers, scalars and structs."""

import builtins as _py
import ctypes as _ctypes
import typing as _typing

from arguments import _Buffer, _Bytes, _MutableBuffer, _Param, _Pointer, _Scalar, _Struct
from calls import _Call
from frameworks import _Flat, _Framework, _framework, _imported_frameworks, _not_on_gpu
from loading import _Library
from runtime import _DTYPE_NAMES, Error, _Operand, _Stream, _Tensor
from scalars import _encode, _Value

_WORKSPACE = _MutableBuffer("workspace")


class _Owners:
    """Collects the frameworks and the device of one call's tensors."""

    __slots__ = ("device", "first", "frameworks")

    def __init__(self) -> None:
        self.frameworks: _py.list[_Framework] = []

    def add(self, buffer: _Buffer, tensor: _Tensor) -> _Flat:
        owner = _framework(_py.type(tensor))
        if not owner or not (flat := owner.flat(buffer.name, tensor)):
            raise _not_on_gpu(buffer.name, tensor, "a PyTorch or CuPy tensor on a GPU, or None")
        if not self.frameworks:
            self.first, self.device = buffer.name, flat[1]
        elif flat[1] != self.device:
            raise Error(
                Error.INVALID_DEVICE,
                f"`{buffer.name}` is on device {flat[1]}, but `{self.first}` is on device "
                f"{self.device}",
            )
        self.frameworks.append(owner)
        return flat


class _Template:
    """Calls `symbol(params..., args..., claims, workspace, &bytes, stream, launch)`.

    A claim is a count and a dtype. Without `launch`, the library fills in what a call needs.
    """

    def __init__(
        self,
        library: _Library,
        kernel: _py.str,
        symbol: _py.str,
        params: _typing.Sequence[_Param],
        args: _typing.Sequence[_Value | _Pointer],
        has_workspace: _py.bool,
    ) -> None:
        self.library, self.params, self.has_workspace = library, params, has_workspace
        self.kernel = kernel
        every = [*params, *args]
        # Each argument is paired with its index among the values, and that of its claim's count.
        places = [(at, 2 * (at - _py.len(params)), each) for at, each in _py.enumerate(every)]
        self.values = [(at, it.convert) for at, _, it in places if _py.isinstance(it, _Param)]
        self.structs = [(at, slot, it) for at, slot, it in places if _py.isinstance(it, _Struct)]
        self.scalars = [(at, slot, it) for at, slot, it in places if _py.isinstance(it, _Scalar)]
        self.buffers = [(at, slot, it) for at, slot, it in places if _py.isinstance(it, _Buffer)]
        self.written = [(at, it.name) for at, _, it in self.buffers if it.written]
        self.claims = _ctypes.c_int64 * (2 * _py.len(args))
        self.function = library.binary[symbol]
        self.function.argtypes = [
            *[each.c_type for each in every],
            _ctypes.c_void_p,
            _ctypes.c_void_p,
            _ctypes.POINTER(_ctypes.c_size_t),
            _ctypes.c_void_p,
            _ctypes.c_bool,
        ]

    def convert(self, given: _typing.Sequence[_Operand]) -> _py.tuple[_py.list[_Operand], _Bytes]:
        """Returns the C arguments and the claims, as far as choosing an instance needs them."""
        passed: _py.list[_Operand] = [None] * _py.len(given)
        claims = self.claims()
        for at, convert in self.values:
            passed[at] = convert(given[at])
        for at, slot, struct in self.structs:
            passed[at] = struct.convert(given[at])
            claims[slot] = _py.len(passed[at])
        return passed, claims

    def require_params(self, passed: _py.list[_Operand]) -> None:
        for index, param in _py.enumerate(self.params):
            if passed[index] is None:
                message = f"no tensor shows what `{param.name}` is; pass `{param.name}=`"
                raise Error(Error.INVALID_DTYPE, message)

    def ask(self, passed: _py.list[_Operand], claims: _Bytes) -> _py.tuple[_Bytes, _py.int]:
        """Asks the library for the claims and the bytes of workspace that the call needs."""
        needed, size = self.claims.from_buffer_copy(claims), _ctypes.c_size_t()
        self.library.check(self.function(*passed, needed, None, size, None, False))
        return needed, size.value

    def workspace_bytes(self, given: _typing.Sequence[_Operand]) -> _py.int:
        passed, claims = self.convert(given)
        self.require_params(passed)
        return self.ask(passed, claims)[1]

    def call(
        self, given: _typing.Sequence[_Operand], workspace: _Tensor | None, stream: _Stream | None
    ) -> None:
        passed, claims = self.convert(given)
        owners = _Owners()
        untyped: _typing.Sequence[_py.tuple[_py.int, _py.int, _Pointer]] = self.scalars
        for at, slot, buffer in self.buffers:
            if given[at] is None:
                untyped = [*untyped, (at, slot, buffer)]
                continue
            passed[at], _, dtype, claims[slot] = owners.add(buffer, given[at])
            claims[slot + 1] = dtype
            if buffer.param is not None and passed[buffer.param] is None:
                passed[buffer.param] = dtype
        outputs = {name: given[at] for at, name in self.written}
        address = size = device = 0
        if workspace is not None:
            address, _, dtype, count = owners.add(_WORKSPACE, workspace)
            size, outputs[_WORKSPACE.name] = count * (dtype >> 11), workspace

        if frameworks := owners.frameworks:
            device = owners.device
            if frameworks[0].current_device() != device:
                with frameworks[0].on_device(device):
                    return self.call(given, workspace, stream)
        elif frameworks := _imported_frameworks():
            device = frameworks[0].current_device()
        call = _Call(self.kernel, frameworks, device, stream, given, outputs)
        call.in_place = True

        if untyped:
            self.complete(given, passed, claims, untyped)
        if self.has_workspace and workspace is None and (size := self.ask(passed, claims)[1]):
            if not frameworks:
                message = f"the call needs {size} bytes of `workspace`; import PyTorch or CuPy"
                raise Error(Error.INVALID_ARGUMENT, message)
            address = call.scratch(size)
        room = _ctypes.c_size_t(size)
        call.launch(self.library, self.function, *passed, claims, address, room, call.handle, True)

    def complete(
        self,
        given: _typing.Sequence[_Operand],
        passed: _py.list[_Operand],
        claims: _Bytes,
        untyped: _typing.Sequence[_py.tuple[_py.int, _py.int, _Pointer]],
    ) -> None:
        """Gives a dtype to each scalar, and to each buffer that is None."""
        self.require_params(passed)
        needed = None
        for at, slot, pointer in untyped:
            dtype = pointer.dtype if pointer.param is None else passed[pointer.param]
            if dtype not in _DTYPE_NAMES:
                # The instance decides the dtype. A packed dtype has no instance, which this call
                # reports.
                needed = needed or self.ask(passed, claims)[0]
                dtype = needed[slot + 1] & 0xFFFF
            claims[slot + 1] = dtype
            if _py.isinstance(pointer, _Scalar):
                passed[at], claims[slot] = _encode(pointer.name, given[at], dtype), 1


class _Address:
    """Calls `symbol(params..., void** found)`."""

    def __init__(
        self, library: _Library, symbol: _py.str, params: _typing.Sequence[_Param]
    ) -> None:
        self.library, self.params, self.function = library, params, library.binary[symbol]
        found = _ctypes.POINTER(_ctypes.c_void_p)
        self.function.argtypes = [*[param.c_type for param in params], found]

    def call(self, given: _typing.Sequence[_Operand]) -> _py.int:
        passed = [param.convert(given[at]) for at, param in _py.enumerate(self.params)]
        found = _ctypes.c_void_p()
        self.library.check(self.function(*passed, found))
        return found.value or 0
