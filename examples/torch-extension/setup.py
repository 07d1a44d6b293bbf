"""Builds the extension. With SOFTMAX_USAGE set to a recording, it has only what that ran."""

import json
import os
import subprocess

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

generate = ["kernsmith", "generate", "kernels.yaml", "--sources-only", "-o", "generated", "--json"]
if usage := os.environ.get("SOFTMAX_USAGE"):
    generate += ["--usage", usage]
files = json.loads(subprocess.run(generate, check=True, stdout=subprocess.PIPE).stdout)["files"]
units = [f"generated/{path}" for path in files if path.endswith(".cu")]

extension = CUDAExtension(
    "row_softmax",
    ["csrc/extension.cpp", *units],
    include_dirs=[os.path.abspath("csrc")],
    extra_compile_args={
        "cxx": ["-O2", "-g0"],
        "nvcc": ["-O3", "-U__CUDA_NO_HALF_CONVERSIONS__", "-U__CUDA_NO_BFLOAT16_CONVERSIONS__"],
    },
)
setup(name="row_softmax", ext_modules=[extension], cmdclass={"build_ext": BuildExtension})
