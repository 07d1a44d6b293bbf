# Every built-in elementwise operation, for every dtype in which it has a meaning.
name: kernsmith_kernels
kernels:
  elementwise:
    family: elementwise
    matrix:
      - op: [add, sub, mul, div, floor_div, trunc_div, remainder, pow, min, max,
             eq, ne, lt, le, gt, ge]
        dtype: [u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64]
      - op: [and, or, xor, shl, shr]
        dtype: [u8, i8, u16, i16, u32, i32, u64, i64]
      - op: [add, mul, div, min, max, eq, ne, lt, le, gt, ge, and, or, xor]
        dtype: [bool]
      - op: [add, sub, mul, div, pow, eq, ne]
        dtype: [cf32, cf64]
