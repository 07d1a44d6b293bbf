name: parts
archs: [sm_80, sm_90]
kernels:
  plain:
    include: kernels.cuh
    global: plus_{word}
    matrix: {word: [one, nine]}
    where: word == one || arch >= 90
  scale:
    include: kernels.cuh
    namespace: deep
    global: scale<{dtype}, {factor}>
    matrix: {dtype: [f32, f64], factor: [3]}
    symbol: times{factor}_{dtype}
    unit: plain
  more:
    include: kernels.cuh
    text: OFFSET(plus_{n}, {n})
    matrix: {n: [5, 6]}
