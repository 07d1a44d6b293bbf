# The tiles whose layouts are timed: those of sweep.yaml, and on Hopper others that `tune` may choose.
name: gemms
kernels:
  mlp:
    family: chain
    matrix:
      - {dtype: [bf16], activation1: [relu], wgmma: [false]}
      - {dtype: [bf16], activation1: [silu], gated: [true], wgmma: [false]}
      - {dtype: [i8], out: [i8], activation1: [relu], wgmma: [false]}
      - {dtype: [i16], out: [i16], activation1: [relu], wgmma: [false]}
      - {dtype: [bf16], activation1: [gelu], wgmma: [true]}
      - dtype: [bf16]
        activation1: [relu]
        wgmma: [true]
        tile: [{m: 192, middle: 128, n: 64}, {m: 128, middle: 128, n: 128}, {m: 128, middle: 128, n: 256}]
      - {dtype: [i8], out: [i8], activation1: [relu], wgmma: [true], tile: [{m: 128, middle: 128, n: 256}]}
    where: arch == 90 || !wgmma
  block:
    family: chain
    matrix:
      - {first: [conv2d], dtype: [bf16], activation1: [relu]}
