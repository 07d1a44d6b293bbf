name: gathers
kernels:
  rows: {family: gather, matrix: {dtype: [bf16]}}
