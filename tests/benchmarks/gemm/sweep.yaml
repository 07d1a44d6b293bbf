# The library of the sweep has no `problems`, no tiles and no tuning file.
name: gemms
kernels:
  matmul: {family: gemm, matrix: {dtype: [bf16, i8, e4m3]}}
