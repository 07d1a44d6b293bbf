# Every dtype, every operation in an integer and a float type, a fused expression, and casts.
name: elementwise
kernels:
  binary:
    family: elementwise
    matrix:
      - op: [div]
        dtype: [bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64, cf32, cf64]
      - op: [add, sub, mul, floor_div, trunc_div, remainder, pow, min, max, eq, ne, lt, le, gt, ge]
        dtype: [i8, bf16]
      - op: [and, or, xor, shl, shr]
        dtype: [i8]
      - op: [add, pow]
        dtype: [f16, cf32]
  swiglu:
    family: elementwise
    inputs: [a, b]
    expr: a / (1.0 + exp(-a)) * b
    matrix: {dtype: [f16, bf16, f32, f64]}
  quantize:
    family: elementwise
    inputs: {x: dtype, scale: f32}
    outputs: [q, rounded]
    expr: ((x as f32 * scale) as out, x as i8 + index(-1) as i8)
    matrix: [{dtype: [f64], out: [e4m3]}, {dtype: [e5m2], out: [bf16]}]
