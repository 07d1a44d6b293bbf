"""Loads the library that was built together with this module, and no other."""

import builtins as _py
import ctypes as _ctypes
import mmap as _mmap
import os as _os
import typing as _typing

from runtime import Error


def _find_library(name: _py.str, build: _py.str) -> _py.tuple[_py.str, _py.int]:
    """Returns the path and the inode of the file that has the note of this build."""
    here = _os.path.dirname(_os.path.realpath(__file__))
    folders = [_os.path.join(_os.path.dirname(here), "lib"), here]
    paths = [_os.path.join(folder, f"lib{name}.so") for folder in folders]
    present = [path for path in paths if _os.path.isfile(path)]
    if not present:
        raise _py.ImportError(
            f"found neither {paths[0]} nor {paths[1]}; `kernsmith build` makes the library"
        )
    for path in present:
        with _py.open(path, "rb") as file:
            if (status := _os.fstat(file.fileno())).st_size:
                with _mmap.mmap(file.fileno(), 0, access=_mmap.ACCESS_READ) as content:
                    if content.find(build.encode()) >= 0:
                        return path, status.st_ino
    raise _py.ImportError(
        f"{present[0]} is not from the same build as {__file__}; take both from one "
        "`kernsmith build`"
    )


class _Library:
    def __init__(self, name: _py.str, build: _py.str) -> None:
        path, inode = _find_library(name, build)
        # For a path that it has seen, the loader returns the old library even if the file was
        # replaced. So each file gets a spelling of its own, from the bits of its inode.
        folder, file = _os.path.split(path)
        detour = f"{inode:b}".replace("0", "/").replace("1", "./")
        self.name, self.build = name, build
        self.binary = _ctypes.CDLL(f"{folder}/{detour}{file}")
        takes_object = _ctypes.PYFUNCTYPE(_ctypes.py_object, _ctypes.py_object)
        self.bind = takes_object((f"{name}_ks_bind_python", self.binary))
        self.last_error = self.binary[f"{name}_last_error"]
        self.last_error.restype = _ctypes.c_char_p
        self.prepare = self.binary[f"{name}_prepare"]

    def check(self, status: _py.int) -> None:
        if status:
            raise Error(status, self.last_error().decode(errors="replace"))


def _retired(*_arguments: _py.object, **_keywords: _py.object) -> None:
    message = f"this function is from before `{__name__}` was rebuilt and reloaded; import it again"
    raise Error(Error.NOT_BUILT, message)


def _retire_other_build(module: _py.dict[_py.str, _typing.Any], build: _py.str) -> None:
    """Disables the functions that a reload keeps, which would misuse the new kernels."""
    functions = {
        name: value
        for name, value in module.items()
        if not name.startswith("_") and _py.getattr(value, "__globals__", None) is module
    }
    # Someone may still hold the functions that an earlier reload of the same build replaced.
    earlier = module.setdefault("_EARLIER_FUNCTIONS", [])
    earlier += functions.values()
    if _py.getattr(module.get("_LIBRARY"), "build", None) != build:
        while earlier:
            earlier.pop().__code__ = _retired.__code__
        for name in functions:
            del module[name]
