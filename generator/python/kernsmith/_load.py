"""Builds a spec and imports its module, in one step."""

import fcntl
import hashlib
import itertools
import os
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


def _listed(flag: str, values: _Path | Iterable[_Path]) -> list[str]:
    listed = [values] if isinstance(values, str | os.PathLike) else values
    return [word for value in listed for word in (flag, os.fspath(value))]


def _assigned(flag: str, values: Mapping[str, _Value]) -> list[str]:
    spelt = {name: str(it).lower() if isinstance(it, bool) else it for name, it in values.items()}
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
    archs: str | Iterable[str] = (),
    set: Mapping[str, _Value] | None = None,
    include_dirs: _Path | Iterable[_Path] = (),
    defines: Mapping[str, _Value] | None = None,
    options: Iterable[str] = (),
) -> ModuleType:
    """Builds `spec` and returns its module. If nothing has changed, that is the same module again.

    `archs`, `set`, `include_dirs` and `defines` are the `--arch`, `--set`, `-I` and `-D` of
    `kernsmith build`, and `options` are any other words for that command. Raises `BuildError`.
    """
    path = Path(spec).absolute()
    words = [*_listed("--arch", archs), *_listed("-I", include_dirs)]
    words += [*_assigned("--set", set or {}), *_assigned("-D", defines or {}), *options]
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
            return _LOADED[folder][1]
        finally:
            # A process that another thread forked meanwhile would otherwise keep the lock.
            fcntl.flock(lock, fcntl.LOCK_UN)
