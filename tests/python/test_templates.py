"""Users' own templates: the specs in tests/specs."""

import ctypes
import importlib.util
import itertools
import os
from pathlib import Path

import cupy
import every_kind
import kinds
import ml_dtypes
import norms
import numpy as np
import pytest
import sorting
import torch
from transfer import to_cupy, to_numpy, to_torch

frameworks = pytest.mark.parametrize("upload", [to_torch, to_cupy])


def load(folder, name):
    """Two builds of one spec have one module name."""
    path = Path(os.environ["KERNSMITH_TEST_LIBRARIES"], folder, "python", f"{name}.py")
    spec = importlib.util.spec_from_file_location(f"{folder}_{name}", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def address(tensor):
    return tensor.data.ptr if isinstance(tensor, cupy.ndarray) else tensor.data_ptr()


class TestEveryKindWithCupy(every_kind.Calls):
    send, address = staticmethod(to_cupy), staticmethod(address)

    def upload(self, dtype, data):
        return self.send(np.frombuffer(data, dtype))

    def download(self, tensor):
        return to_numpy(tensor).tobytes()


class TestEveryKindWithPytorch(TestEveryKindWithCupy):
    send = staticmethod(to_torch)


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_scalars_are_what_ml_dtypes_makes(dtype):
    out = to_torch(np.zeros(1, dtype))
    for value in np.array([0.1, -3.3, 447, 0.001], "float32"):
        kinds.fill(out, value, 1)
        assert to_numpy(out).tobytes() == value.astype(dtype).tobytes()


@pytest.mark.parametrize("dtype", [torch.int8, np.int8, np.dtype("int8"), "int8_t"])
def test_a_function_can_be_launched_through_the_driver(dtype):
    out = to_torch(np.zeros(2, "int8"))
    pointer = ctypes.c_void_p(out.data_ptr())
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(pointer))
    function = ctypes.c_void_p(kinds.poke_function(dtype, 4))
    launch = ctypes.CDLL("libcuda.so.1").cuLaunchKernel
    assert launch(function, 1, 1, 1, 1, 1, 1, 0, None, arguments, None) == 0
    assert to_numpy(out).tolist() == [4, 0]


@frameworks
def test_a_tensor_with_gaps_is_refused(upload):
    with pytest.raises(kinds.Error, match="`x` is not contiguous"):
        kinds.reverse(upload(np.zeros((2, 2), "int8")).T, 4)


@frameworks
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_rms_norm(upload, dtype):
    random = np.random.default_rng(1)
    for cols in (1, 127, 128, 129, 2047, 2048, 2049, 5000):
        x = random.standard_normal((5, cols)).astype(dtype)
        out = upload(np.full((6, cols), 77.0).astype(dtype))
        norms.rms_norm(out, upload(x), 5, cols, 0.01)
        exact = x.astype("float64")
        exact /= np.sqrt((exact**2).mean(axis=1, keepdims=True) + 0.01)
        got = to_numpy(out).astype("float64")
        tolerance = max(float(ml_dtypes.finfo(x.dtype).eps), 1e-5)
        np.testing.assert_allclose(got[:5], exact, rtol=tolerance, atol=1e-7)
        assert (got[5] == 77).all()


def test_rms_norm_of_no_rows_and_of_too_many():
    empty, out = torch.empty((0, 64), device="cuda"), to_torch(np.ones(64, "float32"))
    norms.rms_norm(empty, empty, 0, 64, 0.01)
    norms.rms_norm(out, None, 0, 64, 0.01)
    with pytest.raises(norms.Error, match="`out`"):
        norms.rms_norm(out, to_torch(np.ones(128, "float32")), 2, 64, 0.01)
    assert (to_numpy(out) == 1).all()


class AttendParams(ctypes.Structure):
    _fields_ = [
        ("row_stride", ctypes.c_long),
        ("chosen", ctypes.c_void_p),
        ("head_dim", ctypes.c_int),
        ("window", ctypes.c_int),
        ("slopes", ctypes.c_void_p),
    ]


def expected_instance(head_dim, value_dim, window, slopes, alibi_support):
    hopper = torch.cuda.get_device_capability() >= (9, 0)
    built = [(64, 64), (64, 256), (128, 128)] + [(256, 256)] * hopper
    head = min((size for size in (64, 128, 256) if size >= head_dim), default=None)
    if (head, value_dim) not in built or (slopes and not (window == 0 and alibi_support)):
        return None
    return [2, head, value_dim, 4 if hopper else 2, window == 0, slopes]


@pytest.mark.parametrize(("folder", "alibi_support"), [("dispatch", True), ("no_alibi", False)])
def test_each_call_runs_the_instance_that_it_should(folder, alibi_support):
    attention, reached = load(folder, "attention"), set()
    head_dims, value_dims = (1, 64, 65, 128, 129, 256, 257), (0, 64, 100, 128, 256)
    for dtype, *call in itertools.product(
        ("f16", torch.bfloat16), head_dims, value_dims, (0, 16), (False, True)
    ):
        head_dim, value_dim, window, slopes = call
        chosen = to_torch(np.full(6, -1, "int32"))
        params = AttendParams(0, address(chosen), head_dim, window, address(chosen) * slopes)
        if want := expected_instance(*call, alibi_support):
            attention.attend(dtype, params, value_dim)
            reached.add((dtype, *want))
        else:
            with pytest.raises(attention.Error) as caught:
                attention.attend(dtype, params, value_dim)
            assert caught.value.status == attention.Error.NOT_BUILT, call
        assert to_numpy(chosen).tolist() == (want or [-1] * 6), call
    shapes = 4 if torch.cuda.get_device_capability() >= (9, 0) else 3
    assert len(reached) == 2 * shapes * (3 if alibi_support else 2)


# A capture takes only what is queued on its own stream, so it shows which stream was used.
def test_a_call_without_tensors_follows_the_framework_that_set_a_stream():
    out, workspace = to_cupy(np.zeros(1, "int64")), to_cupy(np.zeros(1, "int64"))
    attention, chosen = load("dispatch", "attention"), to_cupy(np.zeros(6, "int32"))
    attention.prepare()
    kinds.send(every_kind.Letter(address(out), 1, 1))
    cupy.cuda.runtime.deviceSynchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        try:
            attention.attend("f16", AttendParams(0, address(chosen), 64, 0, None), 64)
            kinds.send(every_kind.Letter(address(out), 2, 1), workspace=workspace)
        finally:
            graph = stream.end_capture()
    assert (to_numpy(chosen)[1], to_numpy(out)[0]) == (0, 1)
    graph.launch(stream)
    stream.synchronize()
    assert (to_numpy(chosen)[1], to_numpy(out)[0]) == (64, 2)


@frameworks
def test_a_workspace_for_another_stream_is_not_lent_to_the_current_one(upload):
    n = 1 << 12
    x, stream = upload(np.arange(n)), torch.cuda.Stream()
    # Loading a kernel can wait for the whole device, which would hide the fault.
    kinds.prepare()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(100_000_000)
    kinds.reverse(x, n, stream=stream)
    bystander = upload(np.full(n, -1))
    torch.cuda.synchronize()
    assert to_numpy(x).tolist() == list(reversed(range(n)))
    assert (to_numpy(bystander) == -1).all()


@frameworks
@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_cub_sorts_as_pytorch_does(upload, dtype):
    sorting.sort(None, None, 0, key=dtype)
    for n in (1, 1000, 1 << 20):
        keys = np.random.default_rng(n).uniform(-1e9, 1e9, n).astype(dtype)
        want = torch.sort(torch.from_numpy(keys)).values.numpy()
        given = upload(np.zeros(sorting.sort_workspace(dtype, n) + 1, "uint8"))
        for workspace in (None, given):
            out = upload(np.zeros_like(keys))
            sorting.sort(out, upload(keys), n, workspace=workspace)
            np.testing.assert_array_equal(to_numpy(out), want)
