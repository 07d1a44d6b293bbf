"""Tests NAME_KERNEL_outputs through the C ABI, on tensors that have no memory. The argument is the
folder of a host build of tests/emulated/specs/workloads.yaml."""

import ctypes
import re
import sys
import unittest
from pathlib import Path
from types import SimpleNamespace
from typing import Any

FOLDER = Path(sys.argv.pop(1))
LIBRARY = ctypes.CDLL(str(FOLDER / "lib/libworkloads.so"))
LIBRARY.workloads_last_error.restype = ctypes.c_char_p
HEADER = (FOLDER / "include/workloads.h").read_text()
DEFINED = re.findall(r"#define (?:KS|WORKLOADS)_(\w+) (0x\w+|\d+)", HEADER)
C = SimpleNamespace(**{name: int(value, 0) for name, value in DEFINED})


class Tensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype_and_lanes", ctypes.c_uint16 * 2),
        ("extents", ctypes.POINTER(ctypes.c_int64)),
        ("rest", ctypes.c_uint64 * 2),
    ]


class Output(ctypes.Structure):
    _fields_ = [
        ("dtype", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("shape", ctypes.c_int64 * 8),
        ("formulas", ctypes.c_char_p * 8),
    ]


def tensor(*shape: int, dtype: int = C.F32, device: int = C.DEVICE_CUDA) -> Any:
    extents = (ctypes.c_int64 * len(shape))(*shape)
    return ctypes.pointer(Tensor(None, (device, 0), len(shape), (dtype, 1), extents))


def integers(*values: int) -> Any:
    return (ctypes.c_int32 * 14)(*values)


def ask(kernel: str, *arguments: Any, wanted: int = 0, room: int = 1024) -> list[Any]:
    """Gives the dtype, the shape and the formulas of each output that the call has."""
    outputs, text = (Output * 3)(), ctypes.create_string_buffer(room)
    function = LIBRARY[f"workloads_{kernel}_outputs"]
    if status := function(*arguments, wanted, outputs, text, ctypes.c_size_t(room)):
        raise ValueError(f"{status}: {LIBRARY.workloads_last_error().decode()}")
    return [
        (it.dtype, it.shape[: it.ndim], [formula.decode() for formula in it.formulas[: it.ndim]])
        for it in outputs
        if it.dtype
    ]


def evaluate(formulas: list[str], **shapes: tuple[int, ...]) -> list[int]:
    names = {name: SimpleNamespace(shape=shape) for name, shape in shapes.items()}
    return [eval(it, {"broadcast": lambda a, b: b if a == 1 else a}, names) for it in formulas]


class Outputs(unittest.TestCase):
    def test_elementwise(self) -> None:
        [(dtype, shape, formulas)] = ask("binary", C.OP_LT, None, tensor(4, 1), tensor(5), None)
        self.assertEqual((dtype, shape), (C.BOOL, [4, 5]))
        self.assertEqual(evaluate(formulas, a=(7, 3), b=(1,)), [7, 3])

    def test_scan(self) -> None:
        out, total = ask("scan", C.OP_SUM, None, None, tensor(2, 3, dtype=C.I32), -2, 0)
        self.assertEqual(out, (C.I32, [2, 3], ["x.shape[0]", "x.shape[1]"]))
        self.assertEqual(total, (C.I32, [3], ["x.shape[1]"]))

    def test_reduce(self) -> None:
        x = tensor(2, 3, 4, dtype=C.BF16)
        self.assertEqual(ask("reduce", C.OP_SUM, None, x, None, 0, None), [(C.BF16, [], [])])
        kept = ask("reduce", C.OP_SUM, None, x, integers(2, 0, -1), 1, None, wanted=C.F32)
        self.assertEqual(kept, [(C.F32, [1, 3, 1], ["1", "x.shape[1]", "1"])])
        self.assertEqual(ask("reduce", C.OP_SUM, tensor(), x, None, 0, None), [(C.F32, [], [])])
        with self.assertRaisesRegex(ValueError, "4: axis 0 of `x` is empty"):
            ask("reduce", C.OP_MAX, None, tensor(0, 5), integers(1, 0), 0, None)

    def test_a_compaction_depends_on_the_data_unless_it_has_a_capacity(self) -> None:
        x, threshold = tensor(2, 9, 4), tensor(device=C.DEVICE_CPU)
        out, count = ask("compact", C.OP_ARGWHERE, None, None, None, x, None, None)
        self.assertEqual((out, count), ((C.I64, [-1, 3], ["?", "3"]), (C.I64, [], [])))
        found = ask("compact", C.OP_VALID, None, tensor(2, 5), None, x, tensor(2, 9), threshold)
        shapes = [(C.F32, [2, 5, 4]), (C.I64, [2, 5]), (C.I64, [2])]
        self.assertEqual([it[:2] for it in found], shapes)
        self.assertEqual(found[0][2], ["x.shape[0]", "indices.shape[1]", "x.shape[2]"])

    def test_gemm(self) -> None:
        operands = (None, tensor(1, 5, 9), tensor(3, 9, 7), *[None] * 4)
        [(dtype, shape, formulas)] = ask("matmul", C.OP_MUL, C.ACTIVATION_NONE, *operands)
        self.assertEqual((dtype, shape), (C.F32, [3, 5, 7]))
        self.assertEqual(evaluate(formulas, a=(6, 2, 8), b=(1, 8, 4)), [6, 2, 4])
        [split] = ask("matmul_pack", None, tensor(9, 7, dtype=C.I16))
        self.assertEqual(split[:2], (C.U8, [2, 1, 9, 7]))

    def test_a_convolutions_formulas_hold_for_other_extents(self) -> None:
        geometry = integers(2, 0, 0, 1, 0, 0, 3, 0, 0, 2, 0, 0, 1)

        def forward(x: tuple[int, ...], w: tuple[int, ...]) -> Any:
            params = (C.OP_MUL, C.ACTIVATION_NONE, C.DIRECTION_FORWARD)
            return ask("conv", *params, None, tensor(*x), tensor(*w), *[None] * 4, geometry)[0]

        _, shape, formulas = forward((2, 10, 4), (6, 3, 4))
        self.assertEqual(shape, [2, 5, 6])
        for x, w in [((1, 11, 4), (2, 1, 4)), ((7, 300, 2), (5, 9, 2))]:
            self.assertEqual(evaluate(formulas, x=x, w=w), forward(x, w)[1])

    def test_what_has_no_answer_is_refused(self) -> None:
        for cause, b, options in [
            ("4: `a` and `b` do not broadcast", tensor(3), {}),
            ("3: .*gives bool, not f32", tensor(2), {"wanted": C.F32}),
            ("2: the formulas do not fit", tensor(2), {"room": 20}),
        ]:
            with self.assertRaisesRegex(ValueError, cause):
                ask("binary", C.OP_LT, None, tensor(2), b, None, **options)
        with self.assertRaisesRegex(ValueError, "1: .*op=sum dtype=f32 was not built"):
            ask("scan", C.OP_SUM, None, None, tensor(2), 0, 0)


unittest.main()
