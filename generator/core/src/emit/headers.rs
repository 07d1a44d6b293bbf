//! The families' C++, embedded so that generated sources need nothing but the CUDA toolkit.

use super::{File, Kind, MARKER};

macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../../templates/kernels/", $path)))),*]
    };
}

const HEADERS: &[(&str, &str)] = embed![
    "checked.h",
    "dispatch.h",
    "dispatch_impl.h",
    "divisor.h",
    "instance.h",
    "portable.h",
    "status.h",
    "status_impl.h",
    "tensor.h",
    "elementwise/bind.h",
    "elementwise/chunk.cuh",
    "elementwise/complex.cuh",
    "elementwise/functor.cuh",
    "elementwise/kernel.cuh",
    "elementwise/launch.h",
    "elementwise/launch_impl.h",
    "elementwise/layout.h",
    "elementwise/math.cuh",
    "elementwise/ops.cuh",
    "elementwise/overlap.h",
    "elementwise/params.h",
    "elementwise/scalar.h",
    "elementwise/tuning.h",
    "elementwise/walk.h",
];

pub(super) fn files() -> impl Iterator<Item = File> {
    HEADERS.iter().map(|(path, text)| File {
        path: format!("src/kernsmith/{path}"),
        text: format!("// {MARKER}: a copy of its templates/kernels/{path}. Do not edit.\n{text}"),
        kind: Kind::Header,
    })
}
