name: norms
archs: [sm_80, sm_90]
kernels:
  rms_norm:
    include: rms_norm.cuh
    global: rms_norm<{dtype}, {block}>
    matrix: {dtype: [f16, f32], block: [128, 256, 1024]}
    args:
      x: mut dtype[rows * cols]
      rows: i64
      cols: i32
      eps: f32
    launch: {grid: rows, block: block}
    prefer: [{when: cols <= 128, block: 128}, {when: cols > 2048, block: 1024}, {block: 256}]
    problems: [{rows: 9, cols: 64}, {rows: 9, cols: 8192, x: [0, 1]}]
    interchangeable: true
