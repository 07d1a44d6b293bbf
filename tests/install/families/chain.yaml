# Both kernels, and each kind of middle.
name: chains
let: {mixed_signs: true}
kernels:
  mlp:
    family: chain
    matrix:
      - {dtype: [bf16], activation1: [relu], gated: [true], tile: [{m: 128, middle: 64, n: 64}]}
      - {dtype: [i8], tile: [{m: 128, middle: 64, n: 64}]}
      - {dtype: [i16]}
    where:
      - arch >= 80
      - dtype != i16 || arch != 90 || mixed_signs
    problems: [{m: 64, k: 64, middle: 64, n: 64}]
