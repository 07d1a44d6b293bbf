//! The C++ of a GEMM instance, and what its launcher is told about it.

use std::sync::Arc;

use super::product::{Activation, Layout, Op, Product};
use super::tiles::{Engine, Target, Tile};
use crate::dtype::Dtype;
use crate::plan::lowering::{Context, Instantiation};
use crate::plan::{Address, Code, names};
use crate::spec::Requirement;

/// `m128_n256_s4_c2`. Only Hopper's tiles have a cluster.
pub fn tile_name(target: &Target, Tile { m, n, stages, cluster }: Tile) -> String {
    match target.engine {
        Engine::Hopper => format!("m{m}_n{n}_s{stages}_c{cluster}"),
        Engine::Ampere => format!("m{m}_n{n}_s{stages}"),
    }
}

fn element(dtype: Dtype) -> &'static str {
    if dtype == Dtype::Cf32 { "Complex" } else { dtype.cpp() }
}

fn operand(dtype: Dtype, op: Op) -> &'static str {
    match dtype {
        Dtype::F16 => "cutlass::half_t",
        Dtype::Bf16 => "cutlass::bfloat16_t",
        Dtype::E4m3 => "cutlass::float_e4m3_t",
        Dtype::F32 if op == Op::Tf32 => "cutlass::tfloat32_t",
        _ => element(dtype),
    }
}

/// It says all that tells instances apart, so equal names share one.
fn config_name(product: &Product, target: &Target, tile: Tile) -> String {
    let [a, b] = target.loaded;
    let parts = [
        Some(if product.op == Op::Tf32 { "tf32" } else { a.name() }),
        (b != a).then_some(b.name()),
        Some("to").filter(|_| product.out != a),
        Some(product.out.name()).filter(|_| product.out != a),
        Some(product.activation.name()).filter(|_| product.activation != Activation::None),
        target.transposed[0].then_some("acol"),
        target.transposed[1].then_some("brow"),
    ];
    let parts: Vec<&str> = parts.into_iter().flatten().collect();
    format!("{}_{}", parts.join("_"), tile_name(target, tile))
}

fn kernel(cpp: String, parameters: &str, stem: String, header: &'static str) -> Instantiation {
    Instantiation {
        definition: format!(
            "template __global__ void {cpp}(const __grid_constant__ ks::mm::{parameters});"
        ),
        address: Some(Address::Kernel(format!("&{cpp}"))),
        context: Arc::default(),
        declaration: None,
        check: None,
        cpp,
        code: Code::Family,
        stem,
        headers: vec![header, "instance.h"],
        support: Vec::new(),
        cost: 1,
        likeness: None,
    }
}

pub fn gemm(product: &Product, target: &Target, tile: Tile) -> Instantiation {
    let name = config_name(product, target, tile);
    let [a, b] = target.loaded.map(|dtype| operand(dtype, product.op));
    let (sum, out, activation) = (element(product.sum()), element(product.out), product.activation);
    let (Tile { m, n, stages, cluster }, [across_a, across_b]) = (tile, target.transposed);
    let config = format!(
        "namespace ks::mm {{\n\
         struct {name}\n    \
         : Config<Types<{a}, {b}, {sum}, {out}, Activation::k{activation:?}>,\n             \
         {m}, {n}, {stages}, {cluster}, {across_a}, {across_b}> {{}};\n\
         }}  // namespace ks::mm"
    );
    let (function, header) = match target.engine {
        Engine::Hopper => ("gemm_sm90", "gemm/hopper.cuh"),
        Engine::Ampere => ("gemm_sm80", "gemm/ampere.cuh"),
    };
    Instantiation {
        context: Context { requires: [Requirement::Cutlass].into(), ..Context::default() }.into(),
        support: vec![config.into()],
        cost: 16,
        ..kernel(
            format!("ks::{function}<ks::mm::{name}>"),
            "Params",
            format!("gemm_{name}"),
            header,
        )
    }
}

pub fn packer() -> Instantiation {
    kernel(
        "ks::gemm_pack<ks::mm::kPackThreads>".into(),
        "PackParams",
        "gemm_packer".into(),
        "gemm/pack.cuh",
    )
}

/// A `ks::mm::Detail`.
pub fn detail(product: &Product, target: &Target, tile: Tile) -> String {
    let major = |is_across| if is_across { "ks::mm::kAcrossK" } else { "ks::mm::kAlongK" };
    let [a, b] = [0, 1].map(|side| {
        let is_any = product.layouts[side] == Layout::Any;
        let served = if is_any { "ks::mm::kEither" } else { major(product.is_across_k(side)) };
        format!("{{{served}, {}}}", major(target.transposed[side]))
    });
    let traits = [
        (target.engine == Engine::Hopper, " | ks::mm::kHopper"),
        (product.op == Op::Tf32, " | ks::mm::kTf32"),
        (product.op == Op::Xor, " | ks::mm::kXor"),
    ];
    let traits: String =
        traits.into_iter().filter(|(holds, _)| *holds).map(|(_, name)| name).collect();
    let (bits, value) = (target.loaded[0].bits(), names::dtype_constant(product.value()));
    let Tile { m, n, cluster, .. } = tile;
    let (threads, shared) = (target.threads(tile), target.shared_bytes(tile));
    format!(
        "{{{{{a}, {b}}}, 0{traits}, {bits}, {value}, {m}, {n}, {cluster}, {threads}, {shared}}}"
    )
}
