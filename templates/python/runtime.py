"""Every generated module needs this. The generator joins these files, without their imports."""

import builtins as _py
import operator as _operator
import typing as _typing

# The frameworks' types cannot be named without importing them.
_Tensor: _typing.TypeAlias = _typing.Any
_Operand: _typing.TypeAlias = _typing.Any
_Stream: _typing.TypeAlias = _typing.Any
_Shape: _typing.TypeAlias = _typing.Sequence[_py.int]
_Extents: _typing.TypeAlias = _py.tuple[_py.int, ...]
# The fields are an address, a device, a dtype code, a shape, and strides in elements. Empty strides
# stand for row-major order.
_View: _typing.TypeAlias = _py.tuple[_py.int, _py.int, _py.int, _Extents, _Extents]
# A function's arguments, in the order of its signature.
_Given: _typing.TypeAlias = _typing.Sequence[_Operand]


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
# The generated part of the module adds every name that a spec may use for a dtype.
_SPELLINGS = {**_DTYPES}


def _find_dtype(dtype: _py.object) -> _py.int | None:
    """Takes a name, a PyTorch or NumPy dtype, or a NumPy or JAX scalar type."""
    if _py.isinstance(dtype, _py.str):
        return _SPELLINGS.get(dtype.lower())
    spelling = dtype.__name__ if _py.isinstance(dtype, _py.type) else _py.str(dtype)
    return _DTYPES.get(spelling.removeprefix("torch.").removesuffix("_"))


def _dtype_code(name: _py.str, dtype: _py.object) -> _py.int:
    if (code := _find_dtype(dtype)) is None:
        message = f'`{name}` is {dtype!r}; it must be a dtype, such as "f16" or torch.int64'
        raise Error(Error.INVALID_DTYPE, message)
    return code


def _element_code(name: _py.str, dtype: _py.object) -> _py.int:
    if (code := _DTYPES.get(_py.str(dtype).removeprefix("torch."))) is None:
        raise Error(Error.INVALID_DTYPE, f"`{name}` has the unsupported dtype {dtype}")
    return code


def _whole_number(name: _py.str, value: _typing.Any, least: _py.int) -> _py.int:
    if not _py.hasattr(value, "__index__") or not least <= _operator.index(value) < 2**31:
        message = f"`{name}` has {value!r}, but it must be a whole number from {least}, below 2^31"
        raise Error(Error.INVALID_ARGUMENT, message)
    return _operator.index(value)


def _truth(name: _py.str, value: _py.object) -> _py.bool:
    try:
        return _py.bool(value)
    except _py.Exception as cause:
        message = f"`{name}` is a {_py.type(value).__name__}; it must be True or False"
        raise _py.TypeError(message) from cause


def _number(name: _py.str, value: _Operand) -> _py.int | _py.float | _py.complex | None:
    """Returns a scalar as a Python number, or None if the value is not a scalar."""
    if _py.getattr(value, "ndim", None) == 0 and _py.hasattr(value, "item"):
        try:
            item = value.item()
        except _py.TypeError:
            # A value that JAX is tracing has no number yet.
            return None
        if _py.isinstance(item, (_py.int, _py.float, _py.complex)):
            return item
        raise Error(Error.INVALID_DTYPE, f"`{name}` has the unsupported dtype {value.dtype}")
    return value if _py.isinstance(value, (_py.int, _py.float, _py.complex)) else None
