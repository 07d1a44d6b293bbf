name: products
kernels:
  matmul:
    family: gemm
    matrix:
      - {dtype: [f16, f32, f64, cf32, e4m3, i4]}
      - {dtype: [f16, bf16], out: [f32]}
      - {dtype: [e4m3], out: [f32], op: [mul, fast_accum]}
      - {dtype: [bf16], a: [row], b: [row], activation: [none, gelu]}
      - {dtype: [f32], op: [tf32]}
      - {dtype: [i8, u8], dtype_b: [u8]}
      - {dtype: [i8], out: [i32, i8]}
      - {dtype: [b1], op: [and, xor]}
    where: dtype != e4m3 || arch >= 89
  activated:
    family: gemm
    inputs: [x]
    expr: x * clamp(x + 3, 0, 6) / 6
    matrix: {dtype: [f16], a: [row], b: [col], activation: [expr, gelu_tanh], tile: [{m: 64, n: 64}]}
