# Every kind of param and argument that the Rust and Python bindings pass, and awkward names.
name: kinds
archs: [sm_90]
include_dirs: [cuda]
kernels:
  by_value:
    include: every_kind.cuh
    host: kinds::by_value
    safe: true
    args:
      integers: mut i64[9]
      reals: mut f64[2]
      flag: bool
      a: u8
      b: i8
      c: u16
      d: i16
      e: u32
      f: i32
      g: u64
      h: i64
      single: f32
      wide: f64

  record:
    doc: Writes the params of the instance that runs.
    include: every_kind.cuh
    host: kinds::record<kinds::Mode::{mode}, {packed.bits}, {tile}, {flip}>
    safe: true
    matrix:
      mode: [plain, very_fast]
      packed: [i4, u4, b1, e5m2]
      tile: [-1, 5000000000]
      flip: [false, true]
    where: mode == plain || packed == b1
    args:
      out: mut i64[4]

  fill:
    include: every_kind.cuh
    host: kinds::fill<{dtype}>
    safe: true
    matrix:
      dtype: [bool, i8, u64, f16, bf16, f32, f64, e4m3, e5m2, cf32]
    args:
      out: mut dtype[n]
      value: dtype
      n: i64

  fill_halves:
    include: every_kind.cuh
    host: kinds::fill<__half>
    safe: true
    args:
      out: mut f16[n]
      value: f16
      n: i64

  # The dtype of `total` and `start` is no param: the instance decides it.
  sum:
    include: every_kind.cuh
    host: kinds::sum<{dtype}, {wider}>
    safe: true
    matrix:
      dtype: [i8, f32]
      wider: if dtype == i8 { i64 } else { f64 }
    args:
      total: mut wider[1]
      x: dtype[n]
      start: wider
      n: i64

  reverse:
    include: every_kind.cuh
    host: kinds::reverse<{dtype}>
    safe: true
    matrix:
      dtype: [i8, i64]
    args:
      x: mut dtype[n]
      scratch: workspace[n * dtype.bits / 8]
      n: i64

  # No buffer, and a launcher that sizes its own workspace.
  send:
    include: every_kind.cuh
    host: kinds::send
    args:
      scratch: workspace
      letter: cpp("kinds::Letter")

  unpack:
    include: every_kind.cuh
    host: kinds::unpack
    args:
      out: mut i64[1]
      parcel: cpp("kinds::Parcel")

  poke:
    include: every_kind.cuh
    global: kinds::poke<{dtype}, {value}>
    matrix:
      dtype: [i8, i64]
      value: [3, 4]

  type:
    include: every_kind.cuh
    host: kinds::subtract<{S}, kinds::Mode::{s}>
    safe: true
    matrix:
      S: [i64]
      s: [plain]
    args:
      Ok: mut S[1]
      N: i64
      n: i64
      Stream: i64
      len: i64
