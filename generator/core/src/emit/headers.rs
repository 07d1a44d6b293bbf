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
    "record.h",
    "record_impl.h",
    "region.h",
    "status.h",
    "status_impl.h",
    "stride_sum.h",
    "tensor.h",
    "tuned.h",
    "tuned_impl.h",
    "usage_file.h",
    "compact/check.h",
    "compact/kernel.cuh",
    "compact/launch.h",
    "compact/launch_impl.h",
    "compact/params.h",
    "compact/tests.cuh",
    "compact/write.cuh",
    "conv/ampere.cuh",
    "conv/bind.h",
    "conv/copy.cuh",
    "conv/copy_launch.h",
    "conv/copy_params.h",
    "conv/correlate.h",
    "conv/describe.h",
    "conv/direct.cuh",
    "conv/directions.h",
    "conv/form.h",
    "conv/gemm.h",
    "conv/gemm_impl.h",
    "conv/hopper.cuh",
    "conv/launch.h",
    "conv/launch_impl.h",
    "conv/operands.h",
    "conv/pack.h",
    "conv/params.h",
    "conv/parts.cuh",
    "conv/passes.h",
    "conv/queue.h",
    "conv/run.h",
    "conv/select.h",
    "conv/view.h",
    "conv/window.h",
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
    "gemm/ampere.cuh",
    "gemm/ampere_loop.cuh",
    "gemm/arithmetic.cuh",
    "gemm/bind.h",
    "gemm/boxes.cuh",
    "gemm/cheapest.h",
    "gemm/config.cuh",
    "gemm/epilogue.cuh",
    "gemm/explain.h",
    "gemm/factors.h",
    "gemm/gather.cuh",
    "gemm/grid.h",
    "gemm/hopper.cuh",
    "gemm/hopper_loop.cuh",
    "gemm/launch.h",
    "gemm/launch_impl.h",
    "gemm/pack.cuh",
    "gemm/pack_launch.h",
    "gemm/pack_params.h",
    "gemm/params.h",
    "gemm/rows.h",
    "gemm/select.h",
    "gemm/stages.cuh",
    "gemm/tensor_map.h",
    "gemm/terms.cuh",
    "gemm/tile.cuh",
    "gemm/warp_product.cuh",
    "gemm/wgmma.cuh",
    "scan/chain.cuh",
    "scan/chain.h",
    "scan/chain_launch.h",
    "scan/kernel.cuh",
    "scan/launch.h",
    "scan/launch_impl.h",
    "scan/ops.cuh",
    "scan/params.h",
    "scan/tile.cuh",
    "scan/tiling.h",
];

/// Each family, with the others whose headers it includes.
const BUILDS_ON: [(&str, &[&str]); 4] = [
    ("scan", &["elementwise"]),
    ("compact", &["elementwise", "scan"]),
    ("gemm", &["elementwise"]),
    ("conv", &["elementwise", "gemm"]),
];

fn folder(path: &str) -> Option<&str> {
    path.split_once('/').map(|(folder, _)| folder)
}

/// A family's folder is left out unless the plan needs it.
pub(super) fn files(plan: &Plan) -> impl Iterator<Item = File> {
    let mut used: Vec<&str> = plan.helpers.iter().filter_map(|helper| folder(helper)).collect();
    for (family, others) in BUILDS_ON {
        if used.contains(&family) {
            used.extend(others);
        }
    }
    let is_used = move |path: &str| folder(path).is_none_or(|folder| used.contains(&folder));
    HEADERS.iter().filter(move |(path, _)| is_used(path)).map(|(path, text)| {
        let text =
            format!("// {MARKER}: a copy of its templates/kernels/{path}. Do not edit.\n{text}");
        File::new(format!("src/kernsmith/{path}"), text, Kind::Header)
    })
}
