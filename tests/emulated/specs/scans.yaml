# Every operator and every size of element, in few instances.
name: scans
kernels:
  scan:
    family: scan
    matrix:
      - {op: [sum], dtype: [i8, bool, i32, f16, f32, f64, cf64]}
      - {op: [sum], dtype: [i32], out: [i64]}
      - {op: [sum], dtype: [bool], out: [u8]}
      - {op: [sum], dtype: [bf16], out: [f32]}
      - {op: [prod], dtype: [i64, f32, cf32]}
      - {op: [min], dtype: [bool, i32, f32]}
      - {op: [max], dtype: [u16, i32, f32]}
      - {op: [and, or, xor], dtype: [u32]}
      - {op: [xor], dtype: [bool]}
      - {op: [logsumexp], dtype: [f32]}

  # It does not commute, so it shows operands that changed places.
  last_marked:
    family: scan
    inputs: [a, b]
    expr: if a == 0 || (b != 0 && b & 1020 == 0) { b } else { a }
    identity: 0
    matrix: {dtype: [u32]}

  length:
    family: scan
    inputs: [a, b]
    expr: if a == -INFINITY { b } else if b == -INFINITY { a } else { hypot(a, b) }
    identity: -INFINITY
    matrix: {dtype: [f32]}

  compact:
    family: compact
    matrix:
      - {op: [argwhere, select], dtype: [bool, f16, f32, i64, cf64]}
      - {op: [count], dtype: [i8, cf32]}
      - {op: [valid], dtype: [u8, f16, f32, i64]}
