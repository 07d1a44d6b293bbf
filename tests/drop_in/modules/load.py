"""Loads each file that it is given through the driver, and runs the kernels of `plain` on a 1."""

import ctypes
import sys

cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel, memory = (ctypes.c_void_p() for _ in range(4))
value = ctypes.c_float()
assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == cuda.cuMemAlloc_v2(ctypes.byref(memory), 4) == 0
for path in sys.argv[1:]:
    assert cuda.cuModuleLoad(ctypes.byref(module), path.encode()) == 0
    assert cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"unasked") != 0
    value.value = 1
    assert cuda.cuMemcpyHtoD_v2(memory, ctypes.byref(value), 4) == 0
    for name in b"plus_one", b"times3_f32", b"plus_nine":
        assert cuda.cuModuleGetFunction(ctypes.byref(kernel), module, name) == 0
        arguments = (ctypes.c_void_p * 1)(ctypes.addressof(memory))
        assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None) == 0
    assert cuda.cuMemcpyDtoH_v2(ctypes.byref(value), memory, 4) == 0
    print(value.value)
