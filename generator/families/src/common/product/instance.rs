//! The C++ of a tiled instance, and what its launcher is told about it.

use kernsmith_plan::lowering::{Context, Instantiation};
use kernsmith_plan::names;
use kernsmith_spec::Requirement;
use kernsmith_spec::dtype::Dtype;

use super::cost::Cost;
use super::tiles::{Engine, Major, Target, Tile};
use super::{Activation, Op, Product, Strategy};
use crate::common::instantiation;

/// Gives a name such as `m128_n256_s4_c2`. Only Hopper's tiles have a cluster.
fn shape_name(target: &Target, Tile { m, n, stages, cluster }: Tile) -> String {
    match target.engine {
        Engine::Hopper => format!("m{m}_n{n}_s{stages}_c{cluster}"),
        Engine::Ampere if target.gathers => "gather".into(),
        Engine::Ampere => format!("m{m}_n{n}_s{stages}"),
    }
}

/// Gives a route's `tile` key, which must tell apart all the routes of one request.
pub fn tile_name(target: &Target, tile: Tile) -> String {
    let strategy = target.strategy.map(|strategy| format!("{}_", strategy.name()));
    strategy.unwrap_or_default() + &shape_name(target, tile)
}

pub fn element(dtype: Dtype) -> &'static str {
    if dtype == Dtype::Cf32 { "Complex" } else { dtype.cpp() }
}

pub fn operand(dtype: Dtype, product: &Product) -> &'static str {
    match dtype {
        Dtype::F16 => "cutlass::half_t",
        Dtype::Bf16 => "cutlass::bfloat16_t",
        Dtype::E4m3 if product.op == Op::FastAccum => "FastE4m3",
        Dtype::E4m3 => "cutlass::float_e4m3_t",
        Dtype::F32 if product.op == Op::Tf32 => "cutlass::tfloat32_t",
        Dtype::I16 if product.strategy != Some(Strategy::Fused) => "EitherByte",
        _ => element(dtype),
    }
}

/// Gives a name such as `u8_i8_to_i32_relu`, for operands that are loaded as `a` and `b`.
pub fn types_name(product: &Product, [a, b]: [Dtype; 2]) -> String {
    let first = match product.strategy {
        Some(Strategy::Accumulate | Strategy::Separate) => "byte",
        _ if product.op == Op::Tf32 => "tf32",
        _ if product.op == Op::FastAccum => "fast_e4m3",
        _ => a.name(),
    };
    let parts = [
        Some(first),
        (b != a).then_some(b.name()),
        Some("to").filter(|_| product.out != a),
        Some(product.out.name()).filter(|_| product.out != a),
        Some(product.activation.name()).filter(|_| product.activation != Activation::None),
        product.expression.as_ref().map(|it| &*it.functor),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("_")
}

/// Gives the C++ of the product's `ks::mm::Types`.
pub fn types(product: &Product, [a, b]: [&str; 2]) -> String {
    let (sum, out) = (element(product.sum()), element(product.out));
    let activation = match &product.expression {
        Some(expression) => format!("fused::{}", expression.functor),
        None => format!("activation::{:?}", product.activation),
    };
    format!("Types<{a}, {b}, {sum}, {out}, {activation}>")
}

/// `parameters` names the struct that the kernel takes, within the namespace `ks`.
pub fn kernel(cpp: String, parameters: &str, stem: String, header: &'static str) -> Instantiation {
    let parameter = format!("const __grid_constant__ ks::{parameters}");
    instantiation::of_kernel(cpp, &parameter, stem, &[header])
}

/// Declares the kernel's template argument as a struct that derives from `base`, which keeps the
/// mangled name short. `name` must therefore tell all instances apart.
pub fn configured(
    mut kernel: Instantiation,
    products: &[&Product],
    name: &str,
    base: &str,
    cost: u32,
) -> Instantiation {
    let config =
        format!("namespace ks::mm {{\nstruct {name}\n    : {base} {{}};\n}}  // namespace ks::mm");
    let expressions = products.iter().filter_map(|product| product.expression.as_ref());
    let functors: Vec<_> = expressions.map(|it| it.definition.clone()).collect();
    if !functors.is_empty() {
        kernel.headers.extend(["common/elements/functor.cuh", "common/elements/math.cuh"]);
    }
    Instantiation {
        context: Context { requires: [Requirement::Cutlass].into(), ..Context::default() }.into(),
        support: functors.into_iter().chain([config.into()]).collect(),
        cost,
        ..kernel
    }
}

pub fn tiled(product: &Product, target: &Target, tile: Tile) -> Instantiation {
    let (Tile { m, n, stages, cluster }, [a, b]) = (tile, target.majors(tile.n));
    let suffix = |major, across, either| match major {
        Major::AlongK => "",
        Major::AcrossK => across,
        Major::Either => either,
    };
    let layouts = match (target.convolves, a, target.engine) {
        (true, Major::Either, Engine::Hopper) => ["_gradients", ""],
        (true, Major::Either, Engine::Ampere) => ["_wgrad", ""],
        _ => [suffix(a, "_acol", "_aany"), suffix(b, "_brow", "_bany")],
    };
    let name = format!(
        "{}{}{}_{}",
        if target.convolves { "conv_" } else { "" },
        types_name(product, target.loaded),
        layouts.concat(),
        shape_name(target, tile)
    );
    let types = types(product, target.loaded.map(|dtype| operand(dtype, product)));
    let (residents, narrowest) = (target.residents(tile), target.narrowest(tile));
    let config = format!(
        "Config<{types},\n             \
         {m}, {n}, {stages}, {residents}, {cluster}, {narrowest}, k{a:?}, k{b:?}>"
    );
    let (function, header) = match (target.convolves, target.engine) {
        (false, Engine::Hopper) => ("gemm_sm90", "gemm/hopper.cuh"),
        (false, Engine::Ampere) if target.gathers => ("gemm_gather", "gemm/gathering.cuh"),
        (false, Engine::Ampere) => ("gemm_sm80", "gemm/ampere.cuh"),
        (true, Engine::Hopper) => ("conv_sm90", "common/correlation/hopper.cuh"),
        (true, Engine::Ampere) if target.sums_positions() => {
            ("conv_sm80_wgrad", "conv/ampere_gradient.cuh")
        }
        (true, Engine::Ampere) => ("conv_sm80", "common/correlation/ampere.cuh"),
    };
    let (stem, parameters) = match target.convolves {
        true => (name.clone(), "cv::Params"),
        false => (format!("gemm_{name}"), "mm::Params"),
    };
    let cpp = format!("ks::{function}<ks::mm::{name}>");
    configured(kernel(cpp, parameters, stem, header), &[product], &name, &config, 16)
}

pub fn packer() -> Instantiation {
    let cpp = "ks::gemm_pack<ks::mm::kPackThreads>";
    kernel(cpp.into(), "mm::PackParams", "gemm_packer".into(), "gemm/pack.cuh")
}

pub fn copier() -> Instantiation {
    let cpp = "ks::conv_copy<ks::cv::kCopyThreads>";
    kernel(cpp.into(), "cv::CopyParams", "conv_copier".into(), "common/correlation/copy.cuh")
}

/// Gives the initialiser of a tiled kernel's `ks::mm::Detail`.
pub fn detail(product: &Product, target: &Target, tile: Tile) -> String {
    let [a, b] = [0, 1].map(|side| {
        let served = product.majors()[side];
        format!("{{ks::mm::k{served:?}, ks::mm::k{:?}}}", target.majors(tile.n)[side])
    });
    let traits = [
        (target.engine == Engine::Hopper, " | ks::mm::kHopper"),
        (target.takes_turns(tile.m, tile.n), " | ks::mm::kTakesTurns"),
        (target.convolves, " | ks::mm::kConvolves"),
        (target.gathers, " | ks::mm::kGathers"),
        (target.promotes, " | ks::mm::kPromotes"),
        (product.op == Op::Tf32, " | ks::mm::kTf32"),
        (product.op == Op::Xor, " | ks::mm::kXor"),
    ];
    let traits: String =
        traits.into_iter().filter(|(holds, _)| *holds).map(|(_, name)| name).collect();
    let traits =
        traits + &target.strategy.map(|it| format!(" | ks::mm::k{it:?}")).unwrap_or_default();
    let (bits, value) = (target.bits(), names::dtype_constant(product.value()));
    let Tile { m, n, stages, cluster } = tile;
    let (narrowest, residents) = (target.narrowest(tile), target.residents(tile).max(1));
    let (threads, shared) = (target.threads(tile), target.shared_bytes(tile));
    let (cost, steps) = (Cost::of(target, [m, n, cluster]).cpp(), product.activation.steps());
    format!(
        "{{{{{a}, {b}}}, 0{traits}, {bits}, {steps}, {value}, {m}, {n}, {cluster}, {threads}, {shared}, \
         {stages}, {narrowest}, {residents}, {cost}, 0}}"
    )
}

/// Gives the initialiser of the direct convolution kernel's `ks::mm::Detail`. That kernel has no
/// tiles, and its blocks have `ks::cv::kDirectThreads` threads.
pub fn direct_detail(product: &Product, has_patches: bool, largest_group: i64) -> String {
    let patches = if has_patches { " | ks::mm::kPatches" } else { "" };
    let (bits, value) = (product.a.bits(), names::dtype_constant(product.value()));
    format!(
        "{{{{}}, ks::mm::kDirect{patches}, {bits}, 0, {value}, 1, 1, 1, 256, 0, 0, 1, 1, {{}}, {largest_group}}}"
    )
}
