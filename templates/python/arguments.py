"""Converts the kinds of param and argument that are not tensors."""

import builtins as _py
import ctypes as _ctypes
import typing as _typing

from runtime import _DTYPES, Error, _choose
from scalars import _Value

# A dtype is a name, or a PyTorch or NumPy dtype.
_Dtype: _typing.TypeAlias = _typing.Any
# A struct is a ctypes.Structure, or any other bytes-like object.
_Bytes: _typing.TypeAlias = _typing.Any


class _Choice:
    """Converts a param that is one of some names."""

    c_type = _ctypes.c_int32

    def __init__(self, name: _py.str, known: _py.dict[_py.str, _py.int]) -> None:
        self.name, self.known = name, known

    def convert(self, word: _py.object) -> _py.object:
        return _choose(self.name, self.known, word)


class _DtypeChoice(_Choice):
    """Converts a param that is a dtype. If it is `inferred`, None leaves it to the buffers."""

    def __init__(
        self, name: _py.str, known: _py.dict[_py.str, _py.int], inferred: _py.bool
    ) -> None:
        _Choice.__init__(self, name, known)
        self.inferred = inferred

    def convert(self, dtype: _py.object) -> _py.object:
        if dtype is None and self.inferred:
            return None
        if _py.isinstance(dtype, _py.str):
            code = self.known.get(dtype.lower())
        else:
            spelling = dtype.__name__ if _py.isinstance(dtype, _py.type) else _py.str(dtype)
            code = _DTYPES.get(spelling.removeprefix("torch.").removesuffix("_"))
        if code is None:
            message = f'`{self.name}` is {dtype!r}; it must be a dtype, such as "f16"'
            raise Error(Error.INVALID_DTYPE, message)
        return code


class _Pointer:
    """Describes an argument that is passed by pointer. Its dtype is `dtype`, or that of the param
    at the index `param`, or else whichever the chosen instance has.
    """

    c_type = _ctypes.c_void_p

    def __init__(self, name: _py.str, dtype: _py.int = 0, param: _py.int | None = None) -> None:
        self.name, self.dtype, self.param = name, dtype, param


class _Scalar(_Pointer):
    pass


class _Struct(_Pointer):
    def convert(self, value: _Bytes) -> _typing.Sized:
        """Returns a copy that is aligned for any C++ type of its size."""
        try:
            data = _py.memoryview(value).tobytes()
        except _py.TypeError:
            raise _py.TypeError(
                f"`{self.name}` is a {_py.type(value).__name__}; it must be a ctypes.Structure or "
                "another bytes-like object"
            ) from None
        # An alignment divides the size, and Python aligns bytes to 16.
        size = _py.len(data)
        alignment = size & -size
        if alignment <= 16:
            return data
        room = _ctypes.create_string_buffer(size + alignment)
        aligned = (_ctypes.c_char * size).from_buffer(room, -_ctypes.addressof(room) % alignment)
        aligned.raw = data
        return aligned


class _MutableStruct(_Struct):
    def convert(self, value: _Bytes) -> _typing.Sized:
        """Returns the caller's own memory, which the launcher changes."""
        try:
            return (_ctypes.c_char * _py.memoryview(value).nbytes).from_buffer(value)
        except _py.TypeError:
            raise _py.TypeError(
                f"`{self.name}` is a {_py.type(value).__name__}; it must be a ctypes.Structure or "
                "another bytes-like object that can be written"
            ) from None


class _Buffer(_Pointer):
    written = False


class _MutableBuffer(_Buffer):
    written = True


_Param: _typing.TypeAlias = _Value | _Choice
