# Both tests, on the smallest and the largest elements.
name: compaction
kernels:
  compact:
    family: compact
    matrix:
      - {op: [argwhere, select, count], dtype: [bool, cf64]}
      - {op: [valid], dtype: [f16, bf16, i64]}
