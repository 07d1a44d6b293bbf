name: rows
archs: [sm_80, sm_90]
kernels:
  row_sums:
    doc: Adds up each row of a row-major matrix.
    include: row_sums.cuh
    global: row_sums<{dtype}, {block}>
    matrix:
      dtype: [f16, f32]
      block: [32, 256]
    args:
      sums: mut f32[rows]
      x: dtype[rows * cols]
      rows: i64
      cols: i32
    safe: true
    launch:
      grid: rows
      block: block
    prefer:
      - when: cols <= 64
        block: 32
      - block: 256
