name: scanning
kernels:
  scan:
    family: scan
    matrix:
      - {op: [sum, prod, min, max], dtype: [u8, i32, i64, f16, bf16, f32, f64]}
      - {op: [sum], dtype: [bool, cf32]}
      - {op: [sum], dtype: [i32], out: [i64]}
      - {op: [sum], dtype: [f16], out: [f32]}
      - {op: [and, or, xor], dtype: [bool, i32]}
      - {op: [logsumexp], dtype: [f32, f64]}
  fill_forward:
    family: scan
    inputs: [earlier, later]
    expr: if later != 0 { later } else { earlier }
    identity: 0
    matrix: {dtype: [i32]}
  compact:
    family: compact
    matrix:
      - {op: [argwhere, select, count], dtype: [bool, i64, f16, f32, cf32]}
      - {op: [valid], dtype: [f16, f32]}
