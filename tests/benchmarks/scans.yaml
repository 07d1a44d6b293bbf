name: scan_speed
kernels:
  scan:
    family: scan
    matrix:
      - {op: [sum], dtype: [bool, u8, f16, f32, i64]}
      - {op: [max, logsumexp], dtype: [f32]}
  compact:
    family: compact
    matrix: {op: [argwhere, select, count, valid], dtype: [f32]}
  cub_sum:
    include: cub_sum.cuh
    host: cub_sum
    args:
      scratch: workspace
      out: mut f32[n]
      x: f32[n]
      n: i32
