# Each candidate is right only where its `when` holds. No rule takes the last problem.
name: guarded
archs: [sm_90]
kernels:
  twice:
    include: faulty.cuh
    global: twice_each_row<{block}>
    matrix: {block: [32, 128, 1024]}
    args:
      out: mut f32[rows * cols]
      x: f32[rows * cols]
      rows: i32
      cols: i32
    launch: {grid: rows, block: block}
    prefer:
      - {when: cols <= 32, block: 32}
      - {when: cols <= 128, block: 128}
      - {when: cols <= 1024, block: 1024}
    problems: [{rows: 64, cols: 1000}, {rows: 65536, cols: 96}, {rows: 8, cols: 2000}]
