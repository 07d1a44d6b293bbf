# Small tiles. Compiled for sm_90 they are fed by a model of TMA, and from PTX by one of cp.async.
name: convs
archs: [sm_90, compute_89]
let:
  small: [{m: 64, n: 32}, direct]
kernels:
  conv:
    family: conv
    matrix:
      - {dtype: [f32], rank: [2], direction: [forward, dgrad, wgrad], tile: small, stages: [2]}
      - {dtype: [bf16], rank: [1], direction: [dgrad, wgrad], tile: [{m: 64, n: 32}], stages: [2]}
      - {dtype: [bf16], rank: [2], direction: [forward, dgrad, wgrad], tile: [direct]}
      - {dtype: [bf16], rank: [3], out: [f32], direction: [forward, wgrad], tile: [direct]}
      - {dtype: [i8], rank: [3], out: [i8], activation: [relu], tile: small, stages: [2]}
      - {dtype: [i4], rank: [1], out: [i8], activation: [relu], tile: [{m: 64, n: 32}], stages: [2]}
      - {dtype: [i16], rank: [2], out: [i64], tile: small, stages: [2]}
      - {dtype: [i16], rank: [1], out: [i16], strategy: [accumulate, separate], tile: [{m: 64, n: 32}], stages: [2]}
  in_place:
    family: conv
    archs: [sm_90]
    matrix: {dtype: [bf16], direction: [forward, dgrad, wgrad], tile: [{m: 64, n: 128}], stages: [4], cluster: [2]}
