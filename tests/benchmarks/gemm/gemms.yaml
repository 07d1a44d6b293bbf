name: gemms
kernels:
  matmul:
    family: gemm
    matrix:
      - {dtype: [f16], a: [row], b: [row, col]}
      - {dtype: [bf16, i4], a: [row], b: [col]}
      - {dtype: [i8], a: [row, col], b: [row, col]}
    problems:
      - {m: 4096, n: 4096, k: 4096}
      - {m: 8192, n: 8192, k: 8192}
      - {m: 1024, n: 1024, k: 1024}
      - {m: 16, n: 4096, k: 4096}
  others:
    family: gemm
    matrix:
      - {dtype: [b1], op: [and, xor]}
      - {dtype: [f32], op: [mul, tf32]}
      - {dtype: [f64, cf32]}
      - {dtype: [e4m3], op: [mul, fast_accum]}
