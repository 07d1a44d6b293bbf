# This is what a user gets who lists no problems and runs no tuner.
name: convs
archs: [sm_90]
kernels:
  conv:
    family: conv
    matrix: {dtype: [f16], rank: [1, 2, 3], direction: [forward, dgrad, wgrad]}
