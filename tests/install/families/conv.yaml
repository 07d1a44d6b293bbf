# Both main loops, the direct kernel, and both kinds of i16 kernel.
name: convs
let: {mixed_signs: true}
kernels:
  conv:
    family: conv
    matrix:
      - {dtype: [f16, cf32, i8], tile: [{m: 64, n: 64}, direct]}
      - {dtype: [i16], out: [i16], strategy: [fused, separate], tile: [{m: 64, n: 64}]}
    where:
      - arch >= 80
      - dtype != i16 || arch != 90 || mixed_signs
