# The ways to launch, and to choose what to launch.
name: launches
archs: [sm_80, sm_90]
kernels:
  stage:
    include: launches.cuh
    namespace: launches
    global: stage<{dtype}>
    matrix: {dtype: [f32, f64]}
    args:
      out: mut dtype[n]
      n: i64
    launch:
      grid: min(n, 1)
      block: 256
      shared: n * cpp("sizeof({dtype})")

  mark:
    include: launches.cuh
    global: launches::mark<{tile.m}, {tile.n}>
    matrix:
      tile: [{m: 2, n: 4}, {m: 8, n: 8}]
    args:
      scratch: workspace[4 * rows * cols]
      rows: i64
      cols: usize
    launch:
      grid: ["ceil_div(rows, tile.m)", "ceil_div(cols, tile.n)"]
      block: [tile.m, tile.n]

  pick:
    include: launches.cuh
    global: launches::pick<{dtype}, {width}, launches::{style}>
    matrix:
      dtype: [i8, i32]
      width: [1, 4, 16]
      style: [plain, hopper]
    where: width == 1 || width * dtype.bits == 128
    args:
      n: i32
    launch: {grid: 1, block: 1}
    select:
      width: if n % (128 / dtype.bits) == 0 { 128 / dtype.bits } else { 1 }
    prefer:
      - when: arch >= 90 && n >= 8 * width
        style: hopper
      - style: plain

  shaped:
    include: launches.cuh
    global: launches::shaped<{dtype}>
    matrix: {dtype: [i8, f64]}
    args:
      shape: cpp("launches::Shape<{dtype}>")
    launch:
      grid: cpp("shape.blocks")
      block: 1

  find:
    include: launches.cuh
    global: launches::stage<{dtype}>
    matrix: {dtype: [f32]}

  misbehave:
    include: launches.cuh
    host: launches::misbehave
    args:
      orders: cpp("launches::Orders")

  copy:
    include: launches.cuh
    global: launches::copy<float{width}>
    matrix: {width: [2, 4]}
    args:
      out: mut f32[width * n]
      x: f32[width * n]
      y: f32[n]
      n: i64
    in_place: {out: x}
    may_overlap: {out: y}
    launch: {grid: n, block: 1}

  gather:
    include: launches.cuh
    host: launches::gather
    args:
      scratch: workspace
      lines: mut u8[64]
      pairs: f32[2]

  spill:
    include: launches.cuh
    host: launches::spill
    args:
      scratch: workspace[64]

  # Every row has its own numbers and its own C++, though all share two instances.
  tabled:
    include: launches.cuh
    global: launches::pick<int, {width}, launches::plain>
    matrix:
      step: -3..70
      scale: [1, 5000000000]
      width: [2, 3]
    args:
      n: i32
    launch:
      grid:
        - if n * 1.0 > step * 0.5 { n * scale / scale + step + 3 } else { 1 }
        - cpp("sizeof(char[{step} + 4])")
      block: 32 * width
      shared: 1400 * (step + 3)
    prefer:
      - when: n > 100 + step
        width: 3
      - width: 2
