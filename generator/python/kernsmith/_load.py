"""Builds a spec and imports its module, in one step."""

import fcntl
import hashlib
import itertools
import os
import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType

from kernsmith._command import build

_Path = str | os.PathLike[str]
_Value = str | int | float | bool

# Each output folder maps to its latest module, and to the digest of the build that gave it.
_LOADED: dict[Path, tuple[bytes, ModuleType]] = {}
_NUMBERS = itertools.count()


def _listed(flag: str, values: _Path | float | Iterable[_Path | float]) -> list[str]:
    listed = [values] if isinstance(values, str | int | float | os.PathLike) else values
    texts = [os.fspath(it) if isinstance(it, os.PathLike) else str(it) for it in listed]
    return [word for text in texts for word in (flag, text)]


def _assigned(keyword: str, flag: str, values: Mapping[str, _Value] | None) -> list[str]:
    if not isinstance(values, Mapping | None):
        raise TypeError(f"`{keyword}` is a {type(values).__name__}; it must map names to values")
    items = (values or {}).items()
    spelt = {name: str(it).lower() if isinstance(it, bool) else it for name, it in items}
    return _listed(flag, [f"{name}={value}" for name, value in spelt.items()])


def _output_folder(spec: Path, options: list[str]) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    cache = Path(os.environ.get("KERNSMITH_CACHE_DIR") or Path(home, "kernsmith"))
    key = hashlib.sha256(repr((spec, options)).encode()).hexdigest()[:16]
    return cache.absolute() / "loaded" / key


def _import(source: Path) -> ModuleType:
    # torch.compile finds a function's module by its name, so each build has a name of its own.
    module = ModuleType(f"_kernsmith_{source.stem}_{next(_NUMBERS)}")
    module.__file__ = str(source)
    sys.modules[module.__name__] = module
    # Python's cache of bytecode goes by whole seconds, and so could miss an edit.
    exec(compile(source.read_bytes(), source, "exec"), vars(module))
    return module


def load(
    spec: _Path,
    *,
    archs: str | float | Iterable[str | float] = (),
    set: Mapping[str, _Value] | None = None,
    include_dirs: _Path | Iterable[_Path] = (),
    defines: Mapping[str, _Value] | None = None,
    options: str | Iterable[str] = (),
) -> ModuleType:
    """Builds `spec` and returns its module. If nothing has changed, that is the same module again.

    `archs`, `set`, `include_dirs` and `defines` are the `--arch`, `--set`, `-I` and `-D` of
    `kernsmith build`, and `options` are any other words for that command. Raises `BuildError`.
    """
    path = Path(spec).absolute()
    words = [*_listed("--arch", archs), *_listed("-I", include_dirs)]
    words += [*_assigned("set", "--set", set), *_assigned("defines", "-D", defines)]
    words += shlex.split(options) if isinstance(options, str) else map(str, options)
    folder = _output_folder(path, words)
    folder.parent.mkdir(parents=True, exist_ok=True)
    # The first process compiles and the others find its objects. None replaces the files while
    # another is reading them.
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            source, library = build(path, folder, words)
            digest = hashlib.sha256(source.read_bytes() + library.read_bytes()).digest()
            if folder not in _LOADED or _LOADED[folder][0] != digest:
                _LOADED[folder] = digest, _import(source)
            module = _LOADED[folder][1]
            module._PYTORCH.reclaim_operators()
            return module
        finally:
            # A process that another thread forked meanwhile would otherwise keep the lock.
            fcntl.flock(lock, fcntl.LOCK_UN)
