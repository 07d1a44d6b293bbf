"""Calls to a family's kernel that takes a workspace, and tensors of different shapes."""

import builtins as _py
import ctypes as _ctypes
import typing as _typing

from calls import _Call
from families import _CPU, _HEADER_BYTES, _PACK_SCALAR, _SLOT_BYTES, _locate, _scalar, _write_tensor
from frameworks import _Framework
from loading import _Library
from runtime import _DTYPE_NAMES, _DTYPES, Error, _Operand, _Tensor, _View


def _dtype_code(dtype: _py.object) -> _py.int:
    """Of a PyTorch or NumPy dtype, a NumPy scalar type, or a name such as "int64" or "i64"."""
    name = _py.getattr(dtype, "__name__", None) or _py.str(dtype).removeprefix("torch.")
    for short, long in [("i", "int"), ("u", "uint"), ("f", "float"), ("bf", "bfloat")]:
        if name.startswith(short) and name.removeprefix(short).isdigit():
            name = long + name.removeprefix(short)
    name = {"e4m3": "float8_e4m3fn", "cf32": "complex64", "cf64": "complex128"}.get(name, name)
    if name not in _DTYPES:
        message = f"`dtype` is {dtype!r}; it must be one such as torch.int64 or numpy.int64"
        raise Error(Error.INVALID_DTYPE, message)
    return _DTYPES[name]


class _Arguments:
    """The tensors of one call, as the addresses of their descriptions."""

    def __init__(self, count: _py.int) -> None:
        self.slots = (_ctypes.c_int64 * (count * _SLOT_BYTES // 8))()
        self.base = _ctypes.addressof(self.slots)
        self.pointers = [0] * count
        self.owners: _py.list[_Framework] = []

    def place(self, index: _py.int, owner: _Framework, view: _View) -> None:
        _write_tensor(self.slots, self.base, index * _SLOT_BYTES, view)
        self.pointers[index] = self.base + index * _SLOT_BYTES
        self.owners.append(owner)

    def tensor(self, index: _py.int, name: _py.str, tensor: _Tensor | None) -> None:
        if tensor is not None:
            self.place(index, *_locate(name, tensor))

    def result(self, out: _Tensor | None, code: _py.int, is_required: _py.bool) -> _py.int:
        """Places `out` first, if it is given. Gives its dtype, which is otherwise `code`."""
        if out is None:
            return code
        owner, view = _locate("out", out)
        if is_required and view[2] != code:
            message = f"`out` is {_DTYPE_NAMES[view[2]]}, but `dtype` is {_DTYPE_NAMES[code]}"
            raise Error(Error.INVALID_DTYPE, message)
        self.place(0, owner, view)
        return view[2]

    def scalar(self, index: _py.int, name: _py.str, value: _Operand | None) -> None:
        if value is None:
            return
        kind, parts = _scalar(name, value)
        (dtype, pack), at = _PACK_SCALAR[kind], index * _SLOT_BYTES
        pack(self.slots, at, self.base + at + _HEADER_BYTES, _CPU, 0, 0, dtype, 1, 0, 0, 0, *parts)
        self.pointers[index] = self.base + at


class _ScratchEntry:
    """An entry point, and the function that sizes its workspace."""

    def __init__(
        self, library: _Library, symbol: _py.str, types: _typing.Sequence[_typing.Any]
    ) -> None:
        self.library, self.symbol = library, symbol
        self.function = library.binary[symbol]
        self.function.argtypes = [*types, _ctypes.c_void_p, _ctypes.c_size_t, _ctypes.c_void_p]
        self.size = library.binary[f"{symbol}_workspace"]
        self.size.argtypes = [*types, _ctypes.c_void_p]

    def launch(self, call: _Call, values: _typing.Sequence[_py.int]) -> None:
        size = _ctypes.c_size_t()
        self.library.check(self.size(*values, _ctypes.addressof(size)))
        address = call.scratch(size.value) if size.value else 0
        call.launch(self.library, self.function, *values, address, size.value, call.handle)
