"""Runs the `kernsmith` command that came with this package."""

import importlib.metadata
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path


class BuildError(RuntimeError):
    """Reports a build that failed. The message shows the line of the spec or the header."""


def _places() -> Iterator[Path]:
    for distribution in importlib.metadata.distributions(name="kernsmith"):
        for file in distribution.files or ():
            if file.parts[-2:] == ("bin", "kernsmith"):
                yield Path(str(file.locate()))
    # `pip install --target` puts it here, and records another path.
    yield Path(__file__).parents[1] / "bin/kernsmith"
    if on_path := shutil.which("kernsmith"):
        yield Path(on_path)


def program() -> Path:
    if found := next((place for place in _places() if place.is_file()), None):
        return found
    raise BuildError("the `kernsmith` command is missing; install the package again")


def environment() -> dict[str, str]:
    """Makes the command look for NVIDIA's packages in this Python, whichever one is active."""
    variables = {**os.environ, "KERNSMITH_PYTHON": sys.executable}
    cutlass = importlib.util.find_spec("cutlass_library")
    if cutlass and cutlass.origin and not variables.get("CUTLASS_PATH"):
        variables["CUTLASS_PATH"] = str(Path(cutlass.origin).with_name("source"))
    return variables


def build(spec: Path, folder: Path, options: Sequence[str]) -> tuple[Path, Path]:
    """Builds into `folder`, which it owns, and gives the paths of the module and its library."""
    if refused := {"-h", "--help"}.intersection(options):
        raise BuildError(f"`options` has {refused.pop()}, with which nothing is built")
    command = [str(program()), "build", "--json", "--emit=shared", f"--out={folder}", *options]
    run = subprocess.run(
        [*command, "--", str(spec)],
        env=environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    report = re.sub(r"(?m)^\[\d+/\d+\] compiled .*\n", "", run.stderr)
    if run.returncode and f"{folder / 'manifest.json'} belongs to the library" in report:
        # The spec's `name` has changed.
        shutil.rmtree(folder)
        return build(spec, folder, options)
    if run.returncode:
        raise BuildError(f"cannot build {spec}\n{report}".rstrip())
    print(report, end="", file=sys.stderr)
    name = json.loads(run.stdout)["name"]
    return folder / "python" / f"{name}.py", folder / "lib" / f"lib{name}.so"
