# Nine stages take 108 KB, which sm_80 has and sm_86 lacks.
name: devices
kernels:
  large:
    family: conv
    matrix: {dtype: [f32], tile: [{m: 64, n: 32}], stages: [9]}
  both:
    family: conv
    matrix: {dtype: [f32], tile: [{m: 64, n: 32}], stages: [9, 2]}
