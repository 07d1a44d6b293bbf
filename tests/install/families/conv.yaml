# Both main loops, the direct kernel, and both kinds of i16 kernel.
name: convs
kernels:
  conv:
    family: conv
    matrix:
      - {dtype: [f16, cf32, i8], tile: [{m: 64, n: 64}, direct]}
      - {dtype: [i16], out: [i16], strategy: [fused, separate], tile: [{m: 64, n: 64}]}
    where: arch >= 80
