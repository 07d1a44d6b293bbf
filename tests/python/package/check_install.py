"""Installs Kernsmith's wheel in a clean environment with no Rust, and builds a package with it.

The arguments are the wheel, and "gpu" if the kernel is to run beside torch.utils.cpp_extension.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

WHEEL, HAS_GPU = Path(sys.argv[1]), sys.argv[2:] == ["gpu"]
WORK = Path(tempfile.mkdtemp())
BIN, PACKAGE = WORK / "venv/bin", WORK / "norms"
KEPT = ("PIP_", "LD_LIBRARY_PATH", "SSL_", "HOME")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name.startswith(KEPT)}
ENVIRONMENT |= {"PATH": "/usr/bin:/bin", "XDG_CACHE_HOME": str(WORK / "cache")}
ENVIRONMENT["PIP_FIND_LINKS"] = f"{WHEEL.parent} {os.environ.get('PIP_FIND_LINKS', '')}"

CALL = """
import torch
x = torch.randn(37, 300, device="cuda")
torch.testing.assert_close(rms_norm(x, 1e-5), torch.nn.functional.rms_norm(x, [300], eps=1e-5))
"""
EDIT = """
import kernsmith, pathlib, torch
header, x = pathlib.Path("kernels/rms_norm.cuh"), torch.full((2, 4), 3.0, device="cuda")
before = kernsmith.load("kernels/kernels.yaml", archs="native")
header.write_text(header.read_text().replace("* scale", "* scale * 2"))
after = kernsmith.load("kernels/kernels.yaml", archs="native")
compiled = torch.compile(lambda x: after.rms_norm(x, 0.0), fullgraph=True)
found = [it(x, 0.0) for it in (before.rms_norm, after.rms_norm, torch.ops.norms.rms_norm)]
assert [round(it[0, 0].item()) for it in (*found, compiled(x))] == [1, 2, 2, 2]
kernsmith.load("kernels/kernels.yaml", archs="native", defines={"UNUSED": 1})
assert kernsmith.load("kernels/kernels.yaml", archs="native") is after
torch.compile(lambda x: after.rms_norm(x, 1.0), fullgraph=True)(x)
"""


def run(*command, cwd=WORK, env=ENVIRONMENT):
    start = time.perf_counter()
    subprocess.run(command, cwd=cwd, env=env, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def count_lines(folder, *patterns):
    files = [path for pattern in patterns for path in folder.glob(pattern)]
    lines = [line.strip() for path in files for line in path.read_text().splitlines()]
    return sum(bool(line) and not line.startswith(("# ", "//")) for line in lines)


def measure(name, python, folder, env, *written):
    """Builds twice, with the tools already installed. The second time only the caches remain."""
    build = [python, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", "-wdist", "."]
    lines, cold = count_lines(folder, *written), run(*build, cwd=folder, env=env)
    warm = run(*build, cwd=folder, env=env)
    [wheel] = folder.glob("dist/*.whl")
    print(f"| {name} | {lines} lines | {cold:.1f} s | {warm:.1f} s | {wheel.stat().st_size} bytes")
    return wheel


assert not shutil.which("cargo", path=ENVIRONMENT["PATH"])
run(sys.executable, "-m", "venv", "--without-pip", BIN.parent)
tools = ["pip", "setuptools>=70.1", *([WHEEL] if HAS_GPU else [f"{WHEEL}[nvcc]", "build"])]
run(sys.executable, "-m", "pip", "--python", BIN / "python", "install", *tools)
run(BIN / "kernsmith", "init", "--python", PACKAGE)
wheel = measure(
    "Kernsmith", BIN / "python", PACKAGE, ENVIRONMENT, "*.toml", "*/*.yaml", "src/*/*.py"
)
assert "-py3-none-linux_" in wheel.name
assert {"norms/norms.py", "norms/libnorms.so"} <= {*zipfile.ZipFile(wheel).namelist()}

if HAS_GPU:
    run(BIN / "pip", "install", wheel)
    [packages] = WORK.glob("venv/lib/*/site-packages")
    with_torch = {**os.environ, "PYTHONPATH": str(packages), "XDG_CACHE_HOME": str(WORK / "cache")}
    run(sys.executable, "-c", "from norms import rms_norm" + CALL, env=with_torch)
    peer = Path(shutil.copytree(Path(__file__).with_name("extension"), WORK / "extension"))
    shutil.copy(PACKAGE / "kernels/rms_norm.cuh", peer)
    same_archs = {**os.environ, "TORCH_CUDA_ARCH_LIST": "7.5 8.0 9.0+PTX"}
    built = measure("cpp_extension", sys.executable, peer, same_archs, "*.py", "*.cu", "*.cpp")
    zipfile.ZipFile(built).extractall(WORK / "peer")
    run(
        sys.executable,
        "-c",
        "import torch; from peer_norms import rms_norm" + CALL,
        cwd=WORK / "peer",
        env=os.environ,
    )
    run(sys.executable, "-c", EDIT, cwd=PACKAGE, env=with_torch)
else:
    # These take the compiler from the package's own requirements, and the last from its sdist.
    for how in (["."], ["--editable", "."]):
        run(BIN / "pip", "install", *how, cwd=PACKAGE)
        run(BIN / "python", "-c", "import norms; assert 'rows, cols' in norms.rms_norm.__doc__")
    run(BIN / "python", "-m", "build", "--no-isolation", cwd=PACKAGE)

    # A wheel holds nothing from an earlier build, and a mistake in the table is named.
    spec, project = PACKAGE / "kernels/kernels.yaml", PACKAGE / "pyproject.toml"
    for left in PACKAGE.glob("src/norms/*norms.*"):
        left.unlink()
    spec.write_text(spec.read_text().replace("name: norms", "name: renamed"))
    again = [BIN / "pip", "wheel", "--no-build-isolation", "--no-deps", "-wagain", "."]
    run(*again, cwd=PACKAGE)
    names = zipfile.ZipFile(next(PACKAGE.glob("again/*.whl"))).namelist()
    assert [it for it in names if it.endswith(".so")] == ["norms/librenamed.so"]
    right = project.read_text()
    for line, words in [
        ('package = "norm"', "`norm`, but the project has norms"),
        ('pakage = "norms"', "lacks `package`"),
        ('package = "norms"\noptions = "-v"', "cannot take this `options`"),
    ]:
        project.write_text(right.replace('package = "norms"', line))
        failed = subprocess.run(again, cwd=PACKAGE, env=ENVIRONMENT, capture_output=True, text=True)
        assert failed.returncode and words in failed.stderr, failed.stderr
        assert "Traceback" not in failed.stderr
shutil.rmtree(WORK)
