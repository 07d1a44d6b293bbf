"""Adds a spec's module and library to a wheel, if pyproject.toml has a `[tool.kernsmith]` table."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from setuptools import Command
from setuptools.errors import CompileError, OptionError

from kernsmith._command import BuildError, build

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_KEYS = {"spec": str, "package": str, "options": list}
# A source distribution gets the files with these endings from the spec's folder.
_SOURCES = {".yaml", ".yml", ".csv", ".tsv", ".json", ".jsonl", ".cu", ".cuh", ".h", ".hpp", ".inl"}


def _settings() -> dict[str, Any] | None:
    project = Path("pyproject.toml")
    tools = tomllib.loads(project.read_text("utf-8")).get("tool", {}) if project.is_file() else {}
    if (table := tools.get("kernsmith")) is None:
        return None
    settings = {"options": [], **table}
    for key in sorted({*settings, *_KEYS}):
        if type(settings.get(key)) is not _KEYS.get(key):
            fault = "lacks" if key not in settings else "cannot take this"
            # setuptools would show any other exception from this hook as a long traceback.
            sys.exit(
                f"error: [tool.kernsmith] {fault} `{key}`. It needs the strings `spec` and "
                "`package`, and may have the list `options`"
            )
    return settings


def configure(distribution: Any) -> None:
    """setuptools calls this for every project that it builds."""
    if _settings() is None:
        return
    steps, wheel = map(distribution.get_command_class, ("build", "bdist_wheel"))

    def get_tag(self: Any) -> tuple[str, str, str]:
        python, abi, platform = wheel.get_tag(self)
        # The library needs only Python's stable ABI, but other extensions may need more.
        return (python, abi, platform) if distribution.ext_modules else ("py3", "none", platform)

    distribution.has_ext_modules = lambda: True
    distribution.cmdclass.update(
        build=type(
            "build", (steps,), {"sub_commands": [*steps.sub_commands, ("build_kernels", None)]}
        ),
        bdist_wheel=type("bdist_wheel", (wheel,), {"get_tag": get_tag}),
        build_kernels=build_kernels,
    )


class build_kernels(Command):  # type: ignore[misc, unused-ignore]
    """Follows setuptools' protocol for a step of `build`, which names a command by its class."""

    editable_mode = False

    def initialize_options(self) -> None:
        self.build_lib: str | None = None
        self.build_temp: str | None = None
        self.settings = _settings() or {}
        self.made: list[str] = []

    def finalize_options(self) -> None:
        self.set_undefined_options(
            "build", ("build_lib", "build_lib"), ("build_temp", "build_temp")
        )

    def run(self) -> None:
        spec, package, options = (self.settings[key] for key in _KEYS)
        if package not in (known := self.distribution.packages or []):
            raise OptionError(
                f"[tool.kernsmith] names the package `{package}`, but the project has "
                f"{', '.join(known) or 'none'}"
            )
        work = Path(self.build_temp or "")
        try:
            files = build(Path(spec), work / "kernsmith", [*map(str, options)])
        except BuildError as error:
            raise CompileError(str(error)) from None
        folder = Path(self.build_lib or "", *package.split("."))
        if self.editable_mode:
            sources: Any = self.get_finalized_command("build_py")
            folder = Path(sources.get_package_dir(package))
        folder.mkdir(parents=True, exist_ok=True)
        # setuptools ships whatever an earlier build left, under another name or in another package.
        record = work / "kernsmith.json"
        for earlier in json.loads(record.read_bytes()) if record.exists() else []:
            Path(earlier).unlink(missing_ok=True)
        for file in files:
            # A running program may have the old library mapped, so it must not be overwritten.
            (folder / file.name).unlink(missing_ok=True)
            self.made.append(str(shutil.copy(file, folder)))
        record.write_text(json.dumps([] if self.editable_mode else self.made))

    def get_source_files(self) -> list[str]:
        found = []
        for folder, inner, names in os.walk(Path(self.settings["spec"]).parent):
            is_environment = "pyvenv.cfg" in names
            inner[:] = [it for it in inner if not is_environment and it[0] != "." and it != "build"]
            found += [str(Path(folder, it)) for it in names if Path(it).suffix in _SOURCES]
        return found

    def get_outputs(self) -> list[str]:
        return self.made

    def get_output_mapping(self) -> dict[str, str]:
        return {}
