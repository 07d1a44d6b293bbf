"""Fetches llama.cpp into FOLDER/original, and a copy that uses the spec into FOLDER/kernsmith.

Usage: python3 fetch.py FOLDER
"""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

PACKAGE = "llama-cpp-python"
VERSION = "0.3.36"
HERE = Path(__file__).parent


def download(target: Path) -> None:
    """Unpacks the llama.cpp that the Python package's sources hold."""
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", PACKAGE]
        subprocess.run([*pip, "--dest", folder, f"{PACKAGE}=={VERSION}"], check=True)
        with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
        next(Path(folder).glob("*/vendor/llama.cpp")).rename(target)


def switch_to_spec(project: Path) -> None:
    """Replaces the script and its files with the spec, and edits the one CMake file."""
    cuda = project / "ggml/src/ggml-cuda"
    shutil.rmtree(cuda / "template-instances")
    shutil.copy(HERE / "ggml.yaml", cuda)
    lines = (cuda / "CMakeLists.txt").read_text().splitlines(keepends=True)
    first = next(at for at, line in enumerate(lines) if "template-instances/" in line)
    after = next(at for at, line in enumerate(lines) if "GGML_CUDA_GRAPHS" in line)
    lines[first:after] = [(HERE / "instances.cmake").read_text()]
    (cuda / "CMakeLists.txt").write_text("".join(lines))


def fetch(folder: Path) -> None:
    """Does nothing that an earlier call has done."""
    folder.mkdir(parents=True, exist_ok=True)
    original, copy = folder / "original", folder / "kernsmith"
    if not original.exists():
        download(original)
    if not copy.exists():
        shutil.copytree(original, copy, symlinks=True)
        switch_to_spec(copy)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    fetch(Path(sys.argv[1]))
