//! The families' C++, embedded so that generated sources need nothing but the CUDA toolkit.

use super::{File, Kind, MARKER};
use crate::plan::Plan;

macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../../templates/kernels/", $path)))),*]
    };
}

const HEADERS: &[(&str, &str)] = embed![
    "arguments.h",
    "call.h",
    "call_impl.h",
    "checked.h",
    "dispatch.h",
    "dispatch_impl.h",
    "divisor.h",
    "guarded.h",
    "instance.h",
    "launcher.h",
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

/// A family's folder is left out unless the plan uses that family.
pub(super) fn files(plan: &Plan) -> impl Iterator<Item = File> {
    let is_used = |path: &str| {
        path.split_inclusive('/')
            .next()
            .filter(|folder| folder.ends_with('/'))
            .is_none_or(|folder| plan.helpers.iter().any(|helper| helper.starts_with(folder)))
    };
    HEADERS.iter().filter(move |(path, _)| is_used(path)).map(|(path, text)| {
        let text =
            format!("// {MARKER}: a copy of its templates/kernels/{path}. Do not edit.\n{text}");
        File::new(format!("src/kernsmith/{path}"), text, Kind::Header)
    })
}
