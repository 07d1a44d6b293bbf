from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

casts = ["-U__CUDA_NO_HALF_CONVERSIONS__", "-U__CUDA_NO_BFLOAT16_CONVERSIONS__"]
flags = {"cxx": ["-O3", "-g0"], "nvcc": ["-O3", *casts]}
extension = CUDAExtension(
    "peer_norms", ["binding.cpp", "launch.cu"], extra_compile_args=flags, extra_link_args=["-s"]
)
setup(name="peer_norms", ext_modules=[extension], cmdclass={"build_ext": BuildExtension})
