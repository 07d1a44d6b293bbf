# Every operator and every size of element and of state, in few instances.
name: reductions
kernels:
  reduce:
    family: reduce
    matrix:
      - {op: [sum], dtype: [bool, i8, bf16, f32, cf64]}
      - {op: [prod], dtype: [i64, cf32]}
      - {op: [min], dtype: [u16]}
      - {op: [max], dtype: [f16], out: [f16]}
      - {op: [mean], dtype: [f32], out: [f64]}
      - {op: [mean], dtype: [i16]}
      - {op: [var], dtype: [f32]}
      - {op: [var], dtype: [bf16], out: [f64]}
      - {op: [argmin], dtype: [u8]}
      - {op: [argmax], dtype: [f32]}
      - {op: [any], dtype: [f16]}
      - {op: [all], dtype: [bool]}
      - {op: [logsumexp], dtype: [f32]}

  parity:
    family: reduce
    inputs: [a, b]
    expr: a ^ b
    identity: 0
    matrix: {dtype: [u32]}

  # Its identity leaves a result as it is, but not a negative element.
  length:
    family: reduce
    inputs: [a, b]
    expr: hypot(a, b)
    identity: 0
    matrix: {dtype: [f32]}
