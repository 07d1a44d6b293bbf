name: kinds
archs: [sm_90]
kernels:
  run:
    include: instances.cuh
    text: DECL_RUN({n});
    matrix: {n: 0..=7}
  runner:
    include: instances.cuh
    text: template struct Runner<{n}>;
    matrix: {n: [1, 2]}
  special:
    include: instances.cuh
    text: template <> int special<{n}>() {{ return launch<10 * {n}>(); }}
    matrix: {n: [1, 2]}
  plain:
    include: instances.cuh
    text: DEFINE_KERNEL(plain_{n})
    matrix: {n: [1, 2]}
  registered:
    include: [instances.cuh, registry.cuh]
    text: template int run<9>(); REGISTER(run<9>);
  direct:
    include: instances.cuh
    global: own<{n}>
    matrix: {n: [101, 102]}
