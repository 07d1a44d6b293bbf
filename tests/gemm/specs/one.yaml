name: one
archs: [sm_90]
kernels:
  matmul: {family: gemm, matrix: {dtype: [f16], a: [row], b: [col]}}
