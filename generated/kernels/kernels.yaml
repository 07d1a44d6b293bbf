# Every built-in operation and dtype. A kernel has its family's name.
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

  reduce:
    family: reduce
    matrix:
      - op: [sum, prod, min, max, mean, var, argmin, argmax, any, all]
        dtype: [bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64]
      - {op: [logsumexp], dtype: [f16, bf16, f32, f64]}
      - {op: [sum, prod, mean], dtype: [cf32, cf64]}

  scan:
    family: scan
    matrix:
      - op: [sum, prod, min, max]
        dtype: [bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64]
      - op: [and, or, xor]
        dtype: [bool, u8, i8, u16, i16, u32, i32, u64, i64]
      - {op: [sum, prod], dtype: [cf32, cf64]}
      - {op: [logsumexp], dtype: [f16, bf16, f32, f64]}
      - {op: [sum], dtype: [i32], out: [i64]}
      - {op: [sum], dtype: [bool], out: [i32]}
      - {op: [sum], dtype: [f16, bf16], out: [f32]}

  compact:
    family: compact
    matrix:
      - op: [argwhere, select, count]
        dtype: [bool, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64, cf32, cf64]
      - op: [valid]
        dtype: [u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64]

  norm:
    family: norm
    matrix: {op: [softmax, log_softmax, layer_norm, rms_norm], dtype: [f16, bf16, f32]}

  gather:
    family: gather
    matrix: {dtype: [bool, u8, i8, u16, i16, u32, i32, u64, i64, e4m3, e5m2, f16, bf16, f32, f64, cf32, cf64]}

  pool:
    family: pool
    matrix:
      - {op: [max, avg], dtype: [f16, bf16, f32, f64]}
      - {op: [max], dtype: [u8, i8, u16, i16, u32, i32, u64, i64]}

  gemm:
    family: gemm
    matrix:
      - {dtype: [f16, bf16], a: [row], b: [row, col]}
      - {dtype: [f16, bf16], a: [col]}
      - {dtype: [f32], op: [mul, tf32]}
      - {dtype: [f64, e4m3, cf32, i16]}
      - {dtype: [i8, u8], dtype_b: [i8, u8]}
      - {dtype: [i4, u4], dtype_b: [i4, u4]}
      - {dtype: [b1], op: [and, xor]}
    where:
      - arch >= 80
      - dtype != e4m3 || arch >= 89
      - dtype != b1 || arch <= 90

  conv:
    family: conv
    matrix:
      - {rank: [1, 2, 3], dtype: [f16, bf16, f32], direction: [forward, dgrad, wgrad]}
      - {rank: [1, 2, 3], dtype: [cf32, i16, i8, u8, i4]}
      - {rank: [1, 2, 3], dtype: [u8], dtype_b: [i8]}
    where: arch >= 80

  chain:
    family: chain
    matrix:
      - {dtype: [f16, bf16], activation1: [relu]}
      - {dtype: [bf16], activation1: [silu], gated: [true]}
    where: arch >= 80
