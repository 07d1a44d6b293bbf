"""Arrays of a library that Kernsmith knows only through DLPack."""

import cupy
import numpy as np
import pytest
import scanning
import torch
from kernsmith_kernels import Error, elementwise


class Foreign:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class WithArrayApi(Foreign):
    device, float32 = None, "float32"

    def __array_namespace__(self):
        return self

    def empty(self, shape, dtype, device):
        return WithArrayApi(cupy.empty(shape, dtype))


def test_strides_and_offsets_are_kept_and_outputs_are_allocated():
    x = cupy.arange(12, dtype="float32").reshape(3, 4)[1:, 1::2].T
    assert (elementwise("mul", WithArrayApi(x), 2).array == 2 * x).all()
    with pytest.raises(Error, match="pass every output"):
        elementwise("mul", Foreign(x), 2)
    with pytest.raises(Error, match="`a` is not on a GPU"):
        elementwise("mul", Foreign(np.ones(3, "float32")), 2)


@pytest.mark.parametrize("is_given", [False, True])
def test_the_call_waits_for_the_librarys_work_and_has_a_workspace(is_given):
    n, own, given = 1 << 22, torch.cuda.Stream(), cupy.cuda.Stream(non_blocking=True)
    x, out = torch.zeros(n, device="cuda"), torch.zeros(n, device="cuda")
    scanning.scan("sum", Foreign(x), out=Foreign(out))
    torch.cuda.synchronize()
    with torch.cuda.stream(own):
        torch.cuda._sleep(100_000_000)
        x.fill_(1)
        scanning.scan("sum", Foreign(x), out=Foreign(out), stream=given if is_given else None)
    torch.cuda.synchronize()
    assert out[-1] == n


def test_a_library_with_dlpacks_table_tells_its_current_stream():
    class WithTable(Foreign):
        __dlpack_c_exchange_api__ = torch.Tensor.__dlpack_c_exchange_api__

    x, graph = torch.zeros(3, device="cuda"), torch.cuda.CUDAGraph()
    elementwise("add", WithTable(x), 1, out=WithTable(x))
    with torch.cuda.graph(graph):
        elementwise("add", WithTable(x), 1, out=WithTable(x))
    graph.replay(), graph.replay()
    assert x.tolist() == [3, 3, 3]
