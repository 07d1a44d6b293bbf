//! `kernsmith build` and `kernsmith::Build` with the real nvcc. No test here needs a GPU.

mod accidents;
mod c_header;
mod caching;
mod cxx;
mod errors;
mod headers;
mod linking;
mod pair;
mod refusals;
mod scheduling;
mod script;
mod state;
mod tools;
mod twins;

/// One instance, which compiles in a few seconds.
const ONE_KERNEL: &str = "
name: other
archs: [sm_80]
kernels:
  times:
    family: elementwise
    matrix: {op: [mul], dtype: [f32]}
    unit: product
";
