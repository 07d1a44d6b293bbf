# Its one function runs on the host, so a program can show what it was built from without a GPU.
name: probe
archs: [sm_80]
include_dirs: [cuda]
let:
  wide: false
kernels:
  number:
    include: number.cuh
    text: template int number<{n}>();
    rows: rows.csv
    where: wide || n < 100
    flags: [-lresolv]
