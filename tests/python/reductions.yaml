name: reducing
kernels:
  reduce:
    family: reduce
    matrix:
      - op: [sum, prod, min, max, argmin, argmax, any, all]
        dtype: [bool, u8, i16, i32, i64, f16, bf16, f32, f64]
      - {op: [mean, var, logsumexp], dtype: [f16, bf16, f32, f64]}
      - {op: [mean, var], dtype: [u8, i32]}
      - {op: [sum, mean], dtype: [cf32, cf64]}
  largest_magnitude:
    family: reduce
    inputs: [a, b]
    expr: max(abs(a), abs(b))
    identity: 0
    matrix: {dtype: [bf16, f32]}
