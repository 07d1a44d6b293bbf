# Every built-in operation, for every dtype in which it has a meaning. A kernel has its family's name.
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

  scan:
    family: scan
    matrix:
      - op: [sum, prod, min, max]
        dtype: [bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64]
      - op: [and, or, xor]
        dtype: [bool, u8, i8, u16, i16, u32, i32, u64, i64]
      - {op: [sum, prod], dtype: [cf32, cf64]}
      - {op: [logsumexp], dtype: [f16, bf16, f32, f64]}
      - {op: [sum], dtype: [u8, i32], out: [i64]}
      - {op: [sum], dtype: [bool], out: [i32]}
      - {op: [sum], dtype: [f16, bf16], out: [f32]}

  compact:
    family: compact
    matrix:
      - op: [argwhere, select, count]
        dtype: [bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64, cf32, cf64]
      - op: [valid]
        dtype: [u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64]
