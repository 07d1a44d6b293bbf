# Both kernels, and each kind of product.
name: gemms
let: {mixed_signs: true}
kernels:
  matmul:
    family: gemm
    matrix:
      - {dtype: [f16], b: [row], activation: [gelu], tile: [{m: 64, n: 64}]}
      - {dtype: [f32, f64, cf32, e4m3, i16, i4, b1], tile: [{m: 64, n: 64}]}
    where:
      - arch >= 80
      - dtype != e4m3 || arch >= 89
      - dtype != i16 || arch != 90 || mixed_signs
      - dtype != b1 || arch <= 90
