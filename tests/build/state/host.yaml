name: stateful
archs: [sm_80]
kernels:
  add:
    include: host.cuh
    text: template int add<{n}>(); template int launch<{n}>();
    matrix: {n: [1, 2]}
    unit: add_{n}
    defines: {COMMON: 1}
  other_flags:
    include: host.cuh
    text: template int add<4>(); template int calls_special<7>();
    flags: [--use_fast_math, -UNDEBUG]
    defines: {COMMON: 1}
  other_defines:
    include: host.cuh
    text: |
      template <> struct Width<7> {{ static constexpr int kValue = OWN; }};
      template <> int special<7>() {{ return level() + Width<7>::kValue; }}
    defines: {COMMON: 1, OWN: 70}
