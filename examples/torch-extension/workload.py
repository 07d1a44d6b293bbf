"""Checks the extension against PyTorch. Takes cases such as `float16,100,causal`."""

import sys
from pathlib import Path

import torch

torch.ops.load_library(next(Path(__file__).parent.glob("row_softmax*.so")))
torch.manual_seed(0)
for case in sys.argv[1:]:
    dtype, columns, mask = case.split(",")
    x = torch.randn(300, int(columns), device="cuda").to(getattr(torch, dtype))
    y, bad_rows = torch.ops.row_softmax.softmax(x, mask == "causal")
    if mask == "causal":
        x = x.masked_fill(torch.ones_like(x, dtype=torch.bool).triu(1), -torch.inf)
    torch.testing.assert_close(y, x.softmax(1))
    print(case, "is right;", bad_rows.item(), "rows hold a NaN;", y.double().square().sum().item())
