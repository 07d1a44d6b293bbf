# No kernel here has separate kernels, so each call is fused.
name: races
archs: [sm_90]
kernels:
  hopper: {family: chain, matrix: {dtype: [f16], activation1: [relu], tile: [{m: 192, middle: 64, n: 128}]}}
  ampere:
    family: chain
    archs: [compute_89]
    matrix: {dtype: [f16], activation1: [relu], tile: [{m: 64, middle: 64, n: 64}]}
