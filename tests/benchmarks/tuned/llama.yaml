# The four projections of a layer of Llama 3 8B, for 1 to 4,096 tokens.
name: gemms
archs: [sm_90]
kernels:
  matmul:
    family: gemm
    matrix: {dtype: [bf16], a: [row], b: [col]}
    problems:
      # Queries, keys and values
      - {m: 1, n: 6144, k: 4096}
      - {m: 16, n: 6144, k: 4096}
      - {m: 64, n: 6144, k: 4096}
      - {m: 256, n: 6144, k: 4096}
      - {m: 1024, n: 6144, k: 4096}
      - {m: 4096, n: 6144, k: 4096}
      # The attention's output
      - {m: 1, n: 4096, k: 4096}
      - {m: 16, n: 4096, k: 4096}
      - {m: 64, n: 4096, k: 4096}
      - {m: 256, n: 4096, k: 4096}
      - {m: 1024, n: 4096, k: 4096}
      - {m: 4096, n: 4096, k: 4096}
      # Gate and up
      - {m: 1, n: 28672, k: 4096}
      - {m: 16, n: 28672, k: 4096}
      - {m: 64, n: 28672, k: 4096}
      - {m: 256, n: 28672, k: 4096}
      - {m: 1024, n: 28672, k: 4096}
      - {m: 4096, n: 28672, k: 4096}
      # Down
      - {m: 1, n: 4096, k: 14336}
      - {m: 16, n: 4096, k: 14336}
      - {m: 64, n: 4096, k: 14336}
      - {m: 256, n: 4096, k: 14336}
      - {m: 1024, n: 4096, k: 14336}
      - {m: 4096, n: 4096, k: 14336}
