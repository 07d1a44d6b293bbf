"""Every generated module needs this. The generator joins these files, without their imports."""

import builtins as _py
import typing as _typing

# A tensor is PyTorch's or CuPy's. Their types cannot be named without importing them.
_Tensor: _typing.TypeAlias = _typing.Any
_Operand: _typing.TypeAlias = _typing.Any
_Stream: _typing.TypeAlias = _typing.Any
_Shape: _typing.TypeAlias = _typing.Sequence[_py.int]
# The fields are an address, a device, a dtype code, a shape, and strides in elements.
_View: _typing.TypeAlias = _py.tuple[_py.int, _py.int, _py.int, _Shape, _Shape]


class Error(_py.RuntimeError):
    """Reports a call that was refused or failed. `status` is one of the class's constants."""

    NOT_BUILT: _typing.Final = 1
    INVALID_ARGUMENT: _typing.Final = 2
    INVALID_DTYPE: _typing.Final = 3
    INVALID_SHAPE: _typing.Final = 4
    INVALID_DEVICE: _typing.Final = 5
    CUDA_ERROR: _typing.Final = 6
    EXCEPTION: _typing.Final = 7

    def __init__(self, status: _py.int, message: _py.str) -> None:
        # Both go into `args`, so that the error survives pickling.
        _py.RuntimeError.__init__(self, status, message)
        self.status = status

    def __str__(self) -> _py.str:
        return _py.str(self.args[1])


_DTYPES = {
    "bool": 0x0806,
    "uint8": 0x0801,
    "int8": 0x0800,
    "uint16": 0x1001,
    "int16": 0x1000,
    "uint32": 0x2001,
    "int32": 0x2000,
    "uint64": 0x4001,
    "int64": 0x4000,
    "float16": 0x1002,
    "bfloat16": 0x1004,
    "float32": 0x2002,
    "float64": 0x4002,
    "float8_e4m3fn": 0x080A,
    "float8_e5m2": 0x080C,
    "complex64": 0x4005,
    "complex128": 0x8005,
}
_DTYPE_NAMES = {code: name for name, code in _DTYPES.items()}


def _choose(name: _py.str, known: _py.dict[_py.str, _py.int], word: _py.object) -> _py.int:
    if not _py.isinstance(word, _py.str) or word not in known:
        message = f"`{name}` is {word!r}; it must be one of {', '.join(known)}"
        raise Error(Error.NOT_BUILT, message)
    return known[word]


def _number(name: _py.str, value: _Operand) -> _py.int | _py.float | _py.complex | None:
    """Returns a scalar as a Python number, or None if the value is not a scalar."""
    if _py.getattr(value, "ndim", None) == 0 and _py.hasattr(value, "item"):
        item = value.item()
        if _py.isinstance(item, (_py.int, _py.float, _py.complex)):
            return item
        raise Error(Error.INVALID_DTYPE, f"`{name}` has the unsupported dtype {value.dtype}")
    return value if _py.isinstance(value, (_py.int, _py.float, _py.complex)) else None
