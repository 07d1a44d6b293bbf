name: ramps
archs: [sm_80, compute_80]
export: cxx
kernels:
  ramp:
    include: ramp.cuh
    host: demo::ramp<{dtype}, {block}>
    matrix:
      dtype: [f32, i32]
      block: [64, 256]
    args:
      out: mut dtype[n]
      step: dtype
      n: i32
