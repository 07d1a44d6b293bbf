# It is built with guarded.tuning.yaml and guarded.jsonl. Width 5 is the only one for n over 1,000.
name: guarded
archs: [sm_80, sm_90]
kernels:
  tuned: &kernel
    include: launches.cuh
    global: launches::pick<int, {width}, launches::plain>
    matrix: {width: [5, 6, 7]}
    args: {n: i32}
    launch: {grid: 1, block: 1}
    prefer:
      - {when: n > 1000, width: 5}
      - {when: n <= 10, width: 6}
      - {width: 7}
  recorded:
    <<: *kernel
    where: width != 6
  free:
    <<: *kernel
    interchangeable: true
