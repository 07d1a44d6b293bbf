name: as_is
archs: [sm_80, sm_90]
kernels:
  stream_first:
    include: launchers.cuh
    host: stream_first
    args: {queue: stream, x: "mut i32[1]", amount: i32}
  no_stream:
    include: launchers.cuh
    host: no_stream
    args: {x: "mut i32[1]", amount: i32}
  with_context:
    include: launchers.cuh
    host: with_context
    args: {context: mut cpp("Context"), stream: stream, x: "mut i32[1]"}
  fill:
    include: launchers.cuh
    global: fill
    args: {x: "mut i32[n]"}
    launch_args: {n: i64}
    launch: {grid: n, block: 1}
  cluster_size:
    include: launchers.cuh
    global: cluster_size
    args: {x: "mut i32[1]"}
    launch_args: {width: i32}
    launch: {grid: [16, 2], block: 1, cluster: [width, 2]}
    where: arch >= 90
  count_blocks:
    include: launchers.cuh
    global: count_blocks
    args: {x: "mut i32[2]"}
    launch_args: {blocks: i32}
    launch: {grid: blocks, block: 1, cooperative: true}
  double_and_add:
    include: launchers.cuh
    global: double_and_add
    args: {x: "mut i32[1]", amount: i32}
    launch: {grid: 1, block: 1, early_start: true}
  wait:
    include: launchers.cuh
    global: wait
    args: {cycles: i64}
    launch: {grid: 1, block: 1}
