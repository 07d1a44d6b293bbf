name: tuned
kernels:
  mlp:
    family: chain
    matrix: {dtype: [f16], activation1: [relu]}
    problems:
      - {m: 200000, k: 64, middle: 256, n: 64}
      - {m: 16, k: 1024, middle: 1024, n: 1024}
