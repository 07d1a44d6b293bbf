# A kernel may be named like any builtin, so this module reaches builtins only through `_py`.
import builtins as _py
import ctypes as _ctypes
import os as _os
import struct as _struct
import sys as _sys
import typing as _typing

# A PyTorch or CuPy tensor. Their types cannot be named without importing them.
_Tensor: _typing.TypeAlias = _typing.Any
_Operand: _typing.TypeAlias = _typing.Any
_Stream: _typing.TypeAlias = _typing.Any
_Shape: _typing.TypeAlias = _typing.Sequence[_py.int]
# Address, device, dtype code, shape, and strides in elements.
_View: _typing.TypeAlias = _py.tuple[_py.int, _py.int, _py.int, _Shape, _Shape]


class Error(_py.RuntimeError):
    """A call that was refused or failed. `status` is one of the class's constants."""

    NOT_BUILT: _typing.Final = 1
    INVALID_ARGUMENT: _typing.Final = 2
    INVALID_DTYPE: _typing.Final = 3
    INVALID_SHAPE: _typing.Final = 4
    INVALID_DEVICE: _typing.Final = 5
    CUDA_ERROR: _typing.Final = 6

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
_CPU = 1
_CUDA = 2

# A slot holds a ks_tensor, and then its shape and strides or its scalar value.
_MAX_RANK = 64
_HEADER = "=QiiiHHQQQ"
_HEADER_BYTES = _struct.calcsize(_HEADER)
_SLOT_BYTES = _HEADER_BYTES + 16 * _MAX_RANK
_PACK_TENSOR = [
    _struct.Struct(f"{_HEADER}{2 * rank}q").pack_into for rank in _py.range(_MAX_RANK + 1)
]
_PACK_SCALAR = {
    name: (_DTYPES[name], _struct.Struct(_HEADER + value).pack_into)
    for name, value in [
        ("bool", "?"),
        ("int64", "q"),
        ("uint64", "Q"),
        ("float64", "d"),
        ("complex128", "dd"),
    ]
}


class _Framework:
    """What a call needs from the library that owns a tensor."""

    def __init__(self, module: _typing.Any) -> None:
        self.module = module
        self.codes: _py.dict[_py.object, _py.int] = {}

    def learn_dtype(self, name: _py.str, dtype: _py.object) -> _py.int:
        code = _DTYPES.get(_py.str(dtype).removeprefix("torch."))
        if code is None:
            raise Error(Error.INVALID_DTYPE, f"`{name}` has the unsupported dtype {dtype}")
        self.codes[dtype] = code
        return code

    def view(self, name: _py.str, tensor: _Tensor) -> _View | None:
        """None for a tensor that is not on a GPU."""
        raise _py.NotImplementedError

    def empty(self, shape: _Shape, dtype: _py.str, device: _py.int) -> _Tensor:
        raise _py.NotImplementedError

    current_device: _typing.Callable[[], _py.int]
    current_stream: _typing.Callable[[_py.int], _py.int]
    on_device: _typing.Callable[[_py.int], _typing.ContextManager[_py.object]]


class _Torch(_Framework):
    def __init__(self, torch: _typing.Any) -> None:
        _Framework.__init__(self, torch)
        self.current_device = torch.cuda.current_device
        self.on_device = torch.cuda.device
        # The public way builds a Stream object, which takes longer than a launch.
        self.current_stream = _py.getattr(
            torch._C,
            "_cuda_getCurrentRawStream",
            lambda device: torch.cuda.current_stream(device).cuda_stream,
        )

    def view(self, name: _py.str, tensor: _Tensor) -> _View | None:
        if not tensor.is_cuda:
            return None
        if tensor.layout is not self.module.strided or tensor.is_nested:
            message = f"`{name}` is sparse or nested; pass a dense tensor"
            raise Error(Error.INVALID_ARGUMENT, message)
        if tensor.is_conj() or tensor.is_neg():
            method = "resolve_conj" if tensor.is_conj() else "resolve_neg"
            message = f"`{name}` is a lazy view of other values; call .{method}() on it"
            raise Error(Error.INVALID_ARGUMENT, message)
        dtype = self.codes.get(tensor.dtype) or self.learn_dtype(name, tensor.dtype)
        return tensor.data_ptr(), tensor.get_device(), dtype, tensor.shape, tensor.stride()

    def empty(self, shape: _Shape, dtype: _py.str, device: _py.int) -> _Tensor:
        return self.module.empty(shape, dtype=_py.getattr(self.module, dtype), device=device)


class _Cupy(_Framework):
    def __init__(self, cupy: _typing.Any) -> None:
        _Framework.__init__(self, cupy)
        self.current_device = cupy.cuda.runtime.getDevice
        self.on_device = cupy.cuda.Device
        self.current_stream = lambda device: cupy.cuda.get_current_stream(device).ptr

    def view(self, name: _py.str, tensor: _Tensor) -> _View | None:
        dtype = self.codes.get(tensor.dtype) or self.learn_dtype(name, tensor.dtype)
        shape, size, memory = tensor.shape, tensor.itemsize, tensor.data
        strides = []
        for extent, stride in _py.zip(shape, tensor.strides, strict=True):
            if stride % size and extent > 1:
                raise Error(
                    Error.INVALID_SHAPE,
                    f"`{name}` has a stride of {stride} bytes, which is no multiple of its "
                    f"item size, {size}; pass a copy",
                )
            strides.append(stride // size)
        return memory.ptr, memory.device_id, dtype, shape, strides

    def empty(self, shape: _Shape, dtype: _py.str, device: _py.int) -> _Tensor:
        return self.module.empty(shape, dtype)


_FRAMEWORKS: _py.dict[_py.type, _Framework | None] = {}


def _framework(kind: _py.type) -> _Framework | None:
    try:
        return _FRAMEWORKS[kind]
    except _py.KeyError:
        pass
    found: _Framework | None = None
    # Whoever holds a tensor has imported its framework already.
    for name, base, adapter in [("torch", "Tensor", _Torch), ("cupy", "ndarray", _Cupy)]:
        module = _sys.modules.get(name)
        if _py.issubclass(kind, _py.getattr(module, base, ())):
            found = adapter(module)
    return _FRAMEWORKS.setdefault(kind, found)


def _not_on_gpu(name: _py.str, value: _py.object, wanted: _py.str) -> _py.Exception:
    kind = _py.type(value)
    if _py.hasattr(value, "ndim") and (_framework(kind) or kind.__module__ == "numpy"):
        message = f"`{name}` is not on a GPU; it must be {wanted}"
        return Error(Error.INVALID_DEVICE, message)
    return _py.TypeError(f"`{name}` is a {kind.__name__}; it must be {wanted}")


def _scalar(name: _py.str, value: _Operand) -> _py.tuple[_py.str, _py.tuple[_py.float, ...]]:
    """The widest dtype of the value's kind, and the numbers that make it up."""
    if _py.isinstance(value, _py.float):
        return "float64", (value,)
    if _py.isinstance(value, _py.bool):
        return "bool", (value,)
    if _py.isinstance(value, _py.int):
        if not -(1 << 63) <= value < 1 << 64:
            message = f"`{name}` does not fit in 64 bits; pass a float if rounding is acceptable"
            raise Error(Error.INVALID_ARGUMENT, message)
        return "int64" if value < 1 << 63 else "uint64", (value,)
    if _py.isinstance(value, _py.complex):
        return "complex128", (value.real, value.imag)
    if _py.getattr(value, "ndim", None) == 0 and _py.hasattr(value, "item"):
        item = value.item()
        if _py.isinstance(item, (_py.int, _py.float, _py.complex)):
            return _scalar(name, item)
        raise Error(Error.INVALID_DTYPE, f"`{name}` has the unsupported dtype {value.dtype}")
    raise _not_on_gpu(name, value, "a PyTorch or CuPy tensor on a GPU, or a scalar")


def _broadcast(left: _Shape, right: _Shape) -> _Shape:
    if left == right:
        return left
    longer, shorter = (left, right) if _py.len(left) >= _py.len(right) else (right, left)
    shape = [*longer]
    for axis, extent in _py.enumerate(shorter, _py.len(longer) - _py.len(shorter)):
        if shape[axis] == 1:
            shape[axis] = extent
        elif extent not in (1, shape[axis]):
            message = f"the shapes {(*left,)} and {(*right,)} do not broadcast"
            raise Error(Error.INVALID_SHAPE, message)
    return (*shape,)


def _stream_handle(stream: _Stream) -> _py.int:
    handle = _py.getattr(stream, "cuda_stream", _py.getattr(stream, "ptr", stream))
    if _py.type(handle) is not _py.int or not 0 <= handle < 1 << 64:
        raise _py.TypeError(
            f"`stream` is {stream!r}; it must be a PyTorch or CuPy stream, or a cudaStream_t as "
            "an integer"
        )
    return handle


def _write_tensor(slots: _typing.Any, base: _py.int, at: _py.int, view: _View) -> None:
    address, device, dtype, shape, strides = view
    rank = _py.len(shape)
    if rank > _MAX_RANK:
        raise Error(Error.INVALID_SHAPE, f"a tensor has {rank} dimensions, which is too many")
    tail = base + at + _HEADER_BYTES
    _PACK_TENSOR[rank](
        slots, at, address, _CUDA, device, rank, dtype, 1, tail, tail + 8 * rank, 0,
        *shape, *strides,
    )  # fmt: skip


class _Library:
    def __init__(self, name: _py.str) -> None:
        here = _os.path.dirname(_os.path.realpath(__file__))
        folders = [_os.path.join(_os.path.dirname(here), "lib"), here]
        paths = [_os.path.join(folder, f"lib{name}.so") for folder in folders]
        for path in paths:
            if _os.path.exists(path):
                break
        else:
            raise _py.ImportError(
                f"found neither {paths[0]} nor {paths[1]}; `kernsmith build` makes the library"
            )
        self.binary = _ctypes.CDLL(path)
        self.last_error = self.binary[f"{name}_last_error"]
        self.last_error.restype = _ctypes.c_char_p
        self.prepare = self.binary[f"{name}_prepare"]

    def check(self, status: _py.int) -> None:
        if status:
            raise Error(status, self.last_error().decode(errors="replace"))


class _Entry:
    """An entry point: `symbol(params..., out, operands..., workspace, workspace_bytes, stream)`."""

    def __init__(
        self,
        library: _Library,
        symbol: _py.str,
        params: _typing.Sequence[_py.tuple[_py.str, _py.dict[_py.str, _py.int]]],
        inputs: _typing.Sequence[_py.str],
        optional: _typing.Sequence[_py.str],
        outputs: _py.dict[_py.tuple[_py.str | _py.int, ...], _py.int],
    ) -> None:
        """`outputs` maps the params and the input dtype to an output dtype that differs."""
        self.library = library
        self.params = params
        self.names = [*inputs, *optional]
        self.optional = optional
        self.outputs = outputs
        tensors = 1 + _py.len(self.names)
        self.slots = _ctypes.c_int64 * (tensors * _SLOT_BYTES // 8)
        self.function = library.binary[symbol]
        self.function.argtypes = [
            *[_ctypes.c_int32] * _py.len(params),
            *[_ctypes.c_void_p] * (tensors + 1),
            _ctypes.c_size_t,
            _ctypes.c_void_p,
        ]

    def call(
        self,
        params: _py.tuple[_py.str, ...],
        out: _Tensor | None,
        operands: _py.tuple[_Operand, ...],
        stream: _Stream | None,
    ) -> _Tensor:
        codes = []
        for index, (name, known) in _py.enumerate(self.params):
            word = params[index]
            if not _py.isinstance(word, _py.str) or word not in known:
                message = f"`{name}` is {word!r}; it must be one of {', '.join(known)}"
                raise Error(Error.NOT_BUILT, message)
            codes.append(known[word])

        # Each call has its own slots, so threads share nothing.
        slots = self.slots()
        base = _ctypes.addressof(slots)
        pointers = [base]
        views: _py.list[_View] = []
        owners: _py.list[_Framework] = []
        at = 0
        for index, name in _py.enumerate(self.names):
            at += _SLOT_BYTES
            value = operands[index]
            if value is None and name in self.optional:
                pointers.append(0)
                continue
            pointers.append(base + at)
            owner = _framework(_py.type(value))
            if owner and (view := owner.view(name, value)):
                _write_tensor(slots, base, at, view)
                views.append(view)
                owners.append(owner)
            else:
                kind, parts = _scalar(name, value)
                dtype, pack = _PACK_SCALAR[kind]
                pack(slots, at, base + at + _HEADER_BYTES, _CPU, 0, 0, dtype, 1, 0, 0, 0, *parts)
        if not owners:
            raise Error(Error.INVALID_ARGUMENT, "at least one input must be a tensor on a GPU")

        first = owners[0]
        _, device, dtype, shape, _ = views[0]
        if first.current_device() != device:
            with first.on_device(device):
                return self.call(params, out, operands, stream)

        if out is None:
            for view in views[1:]:
                shape = _broadcast(shape, view[3])
            dtype = self.outputs.get((*params, dtype), dtype)
            out = first.empty(shape, _DTYPE_NAMES[dtype], device)
        owner = _framework(_py.type(out))
        if not owner or not (view := owner.view("out", out)):
            raise _not_on_gpu("out", out, "a PyTorch or CuPy tensor on a GPU")
        _write_tensor(slots, base, 0, view)
        owners.append(owner)

        if stream is not None:
            handle = _stream_handle(stream)
        else:
            handle = first.current_stream(device)
            for owner in owners:
                if owner.module is not first.module and owner.current_stream(device) != handle:
                    message = "PyTorch and CuPy have different current streams; pass `stream`"
                    raise Error(Error.INVALID_ARGUMENT, message)
        self.library.check(self.function(*codes, *pointers, None, 0, handle))
        return out
