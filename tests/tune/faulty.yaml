# One candidate for each way to fail. The rule names one that crashes.
name: faulty
archs: [sm_90]
kernels:
  twice:
    include: faulty.cuh
    global: twice<{kind}>
    matrix: {kind: [quick, slow, broken, crashing, hanging, wrong, overrunning]}
    args:
      out: mut f32[n]
      x: f32[n]
      n: i64
    launch:
      grid: ceil_div(n, 256)
      block: 256
    prefer: [{kind: crashing}]
    problems: [{n: 1000}, {n: 100000}, {n: 10000001}]
