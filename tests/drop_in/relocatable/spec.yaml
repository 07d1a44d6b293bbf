name: linked
archs: [sm_80, 9.0+PTX]
kernels:
  kernel:
    include: kernels.cuh
    global: kernel<{n}>
    matrix: {n: [3, 4]}
    args: {result: "mut i32[1]"}
    launch: {grid: 1, block: 1}
    flags: [-rdc=true]
  definitions:
    text: '#include "project.cu"'
    flags: [-rdc=true]
