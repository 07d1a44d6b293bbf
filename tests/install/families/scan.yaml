# Every operator, every size of element, a widening and an operator of one's own.
name: scans
kernels:
  scan:
    family: scan
    matrix:
      - {op: [sum], dtype: [bool, i8, f16, cf64]}
      - {op: [prod, min, max, logsumexp], dtype: [bf16]}
      - {op: [and, or, xor], dtype: [i64]}
  fill_forward:
    family: scan
    inputs: [a, b]
    expr: if b != 0 { b } else { a }
    identity: 0
    matrix: {dtype: [f32]}
