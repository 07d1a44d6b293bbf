# A third-party template, unedited, behind a small launcher with a workspace.
name: sorting
archs: [sm_90]
kernels:
  sort:
    include: cuda/sort.cuh
    host: demo::sort<{key}>
    matrix: {key: [i32, f32]}
    args:
      scratch: workspace
      out: mut key[n]
      keys: key[n]
      n: i32
    safe: true
