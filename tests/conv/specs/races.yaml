# races.cu calls these. Each convolution has one tile, so that its calls cannot take another.
name: races
archs: [sm_90]
let:
  all: [forward, dgrad, wgrad]
kernels:
  patches: {family: conv, matrix: {dtype: [f16], direction: all, tile: [direct]}}
  small: {family: conv, matrix: {dtype: [f16], direction: all, tile: [{m: 64, n: 64}]}}
  large: {family: conv, matrix: {dtype: [f16], direction: all, tile: [{m: 128, n: 256}]}}
  exact: {family: conv, matrix: {dtype: [f32], direction: all, tile: [{m: 64, n: 64}]}}
  matmul:
    family: gemm
    matrix:
      - {dtype: [f16]}
      - {dtype: [f32], tile: [{m: 128, n: 128}]}
      - {dtype: [f64], tile: [{m: 64, n: 128}]}
