name: shapes
export: cxx
kernels:
  fill:
    include: templates.cuh
    global: shapes::fill<{n}>
    matrix: {n: [3, 5]}
    args: {out: 'mut i32[1]'}
    launch: {grid: 1, block: 1}
    unit: fills
  offset:
    include: templates.cuh
    namespace: shapes
    text: template <> int offset<{n}>() {{ return helper<0>() + {n}; }}
    declare: template <> int offset<{n}>();
    matrix: {n: [1, 2]}
    defines: {BASE: '{n * 100}'}
  area:
    include: templates.cuh
    text: template struct shapes::Square<{n}>;
    matrix: {n: [4]}
    unit: only_weak_symbols
