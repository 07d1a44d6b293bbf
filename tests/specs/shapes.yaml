# Buffers that have shapes, and outputs that a binding allocates.
name: shapes
archs: [sm_90]
include_dirs: [cuda]
kernels:
  transpose:
    include: shapes.cuh
    host: shapes::transpose<{dtype}>
    safe: true
    matrix: {dtype: [i64, f32]}
    args:
      y: out dtype[cols, rows]
      x: dtype[rows, cols]
      rows: i64
      cols: i8

  # Two outputs, extents with arithmetic, a dtype that the instance decides, and a workspace.
  sum_pairs:
    include: shapes.cuh
    host: shapes::sum_pairs<{dtype}, {wider}>
    safe: true
    matrix:
      dtype: [i8, f32]
      wider: if dtype == i8 { i64 } else { f64 }
    args:
      sums: out wider[rows, ceil_div(cols, 2)]
      totals: out wider[rows,]
      x: dtype[rows, cols]
      weights: dtype[cols,]
      scratch: workspace[8]
      rows: i64
      cols: i32

  # A shape gives a param. The kernel both changes a buffer and has an output.
  accumulate:
    include: shapes.cuh
    host: shapes::accumulate<{width}>
    safe: true
    matrix: {width: [2, 3]}
    args:
      before: out f32[width,]
      total: mut f32[width,]
      x: f32[rows, width]
      rows: i64
      scale: f32

  # No input gives the extent, and it has no formula.
  count_up:
    include: shapes.cuh
    host: shapes::count_up
    safe: true
    args:
      y: out i64[min(n, 4),]
      n: i64
