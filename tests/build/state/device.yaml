# Only `gain` ties the units a and b, and only `tickets` ties b and c. Nothing ties d.
name: devices
cudart: shared
kernels:
  set_gain: {include: device.cuh, host: set_gain, args: {value: i32}, unit: a}
  read_gain:
    include: device.cuh
    global: read_gain<0>
    unit: b
    args: &out {out: 'mut i32[1]'}
    launch: &one {grid: 1, block: 1}
  take_ticket:
    include: device.cuh
    global: take_ticket<{n}>
    matrix: [{n: [1], part: [b]}, {n: [2], part: [c]}]
    params: [n]
    unit: '{part}'
    args: *out
    launch: *one
  read_tables:
    include: device.cuh
    global: read_tables<{n}>
    matrix: &apart [{n: [1], part: [a]}, {n: [2], part: [d]}]
    params: [n]
    unit: '{part}'
    args: *out
    launch: *one
  count:
    include: device.cuh
    host: count<{n}>
    matrix: *apart
    params: [n]
    unit: '{part}'
    args: *out
