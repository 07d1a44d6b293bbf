name: genotypes
kernels:
  compare:
    family: gemm
    matrix: {dtype: [b1], op: [and, xor]}
