"""Acts as a CUDA program on the stand-in driver. Takes pairs of a verb and its object."""

import ctypes
import os
import sys

cuda = ctypes.CDLL("libcuda.so.1")
cuda.create_context()
for verb, word in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
    if verb == "map":
        ctypes.CDLL(word)
    elif verb == "load":
        with open(word, "rb") as file:
            cubin = file.read()
        cuda.load_module(cubin, ctypes.c_size_t(len(cubin)))
    elif verb == "launch":
        cuda.launch(word.encode())
    else:
        os.kill(os.getpid(), int(word))
