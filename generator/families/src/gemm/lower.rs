//! Lowers a gemm kernel to its signature and, for each row, an instance per kind of GPU and tile.

use std::sync::Arc;

use kernsmith_plan::lowering::{Interface, Lowered, LoweredRow, Lowering};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{Arg, Dispatch, Extra, KeyKind, Problem, PythonFunction, Steps};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned, example};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;
use kernsmith_spec::{self as spec, Kernel, wording};

use super::Gemm;
use crate::common::launcher::call_fields;
use crate::common::matrix::{self, Rules, word};
use crate::common::product::axes::{self, ProductFamily, Result};
use crate::common::product::tile_axes::{Wanted, is_shaped};
use crate::common::product::tiles::{Major, Sizes, Target, Tile};
use crate::common::product::{INPUTS, Layout, Op, Product, entry, instance};

const GEMM: ProductFamily = ProductFamily { noun: "a GEMM", inputs: &INPUTS };

const RULES: Rules = Rules {
    needed: &["dtype"],
    optional: &[
        "dtype_b",
        "out",
        "a",
        "b",
        "op",
        "activation",
        "strategy",
        "tile",
        "stages",
        "cluster",
    ],
    example: "{dtype: [f16], a: [row], b: [col]}",
    has_expressions: false,
    check: |axis, value| match axis {
        "tile" if is_gather(value) => Ok(()),
        "tile" => axes::check(&GEMM, axis, value).map_err(|error| Diagnostic {
            remedy: wording!("{}. The other kernel is `gather`", error.remedy),
            ..error
        }),
        _ => axes::check(&GEMM, axis, value),
    },
};

const DOC: [&str; 2] = [
    "Computes `out = activation(alpha * a @ b + beta * c + bias)`, for matrices or batches.",
    "The last four are optional. alpha and beta are host scalars, or vectors as bias is.",
];

const PACK_DOC: &str = "Copies `x` into `out`, to transpose, pad or split an operand once, or to pack or unpack i4, u4 or b1.";

const PYTHON_PACK: &str = r#"def $name(
    x: _Tensor,
    dtype: _py.object = None,
    *,
    axis: _py.int = -1,
    stream: _Stream | None = None,
) -> _Tensor:
    """Gives a copy of `x` that is contiguous and aligned along `axis`: -1 for A, and -2 for B.

    With the `dtype` "i4", "u4" or "b1" it is a `Packed`. An 8-bit `dtype` unpacks one.
    Without a `dtype`, an int16 B is split into bytes.
    """
    return $entry.call((x, dtype, axis, stream))"#;

/// Describes the host code behind an entry point.
struct Launcher {
    header: &'static str,
    helpers: &'static [&'static str],
    launch: &'static str,
    workspace: &'static str,
    pack: &'static str,
}

const PLAIN: Launcher = Launcher {
    header: "gemm/launch.h",
    helpers: &["gemm/launch_impl.h"],
    launch: "ks::mm::launch(call, choice, detail, ks_entry::kCompanions[0], {workspace, workspace_bytes}, stream)",
    workspace: "ks::mm::workspace(call, choice, detail, workspace_bytes)",
    pack: r#"ks::mm::pack(ks_entry::kCompanions[0], {"out", out}, {"x", x}, stream)"#,
};

const WITH_I16: Launcher = Launcher {
    header: "gemm/split.h",
    helpers: &["gemm/launch_impl.h", "gemm/split_impl.h"],
    launch: "ks::cv::gemm_launch(call, choice, detail, ks_entry::kCompanions, {workspace, workspace_bytes}, stream)",
    workspace: "ks::cv::gemm_workspace(call, choice, detail, workspace_bytes)",
    pack: r#"ks::cv::gemm_pack(ks_entry::kCompanions, {"out", out}, {"x", x}, stream)"#,
};

pub fn lower<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    matrix::check(kernel, &RULES, diagnostics);
    let problems: Vec<Problem> =
        kernel.problems.iter().filter_map(|it| diagnostics.take(problem(it))).collect();
    let sizes: Vec<Sizes> = problems.iter().filter_map(|it| it.shape[..].try_into().ok()).collect();
    let wanted = Wanted {
        problems: &sizes,
        has_usual: true,
        has_tuning_candidates: lowering.spec.wants_tuning_candidates(),
    };
    let lower = |row, product| lower_row(row, product, wanted);
    let lowered_rows = entry::lower_rows(&GEMM, lowering, kernel, rows, lower, diagnostics);
    entry::label(lowering, kernel, &Layout::ALL.map(|(name, _)| name), &lowered_rows, diagnostics);

    let declared = entry::declared(&GEMM, kernel, rows);
    let has_i16 = declared.contains(&Dtype::I16)
        || lowered_rows
            .iter()
            .any(|lowered_row| lowered_row.keys[2].code == i64::from(Dtype::I16.code()));
    let launcher = if has_i16 { WITH_I16 } else { PLAIN };
    let pack = Extra {
        name: "pack",
        doc: PACK_DOC,
        args: entry::pack_args(),
        launch: launcher.pack,
        outputs: r#"ks::mm::pack_outputs({"x", x}, 3, ks_query)"#,
        python_function: PythonFunction { class: "_Packing", text: PYTHON_PACK },
    };
    let mut signature = entry::signature(kernel, ["a", "b"], declared, pack);
    signature.param_defaults[0].by_dtype = &[(Dtype::B1, "and")];
    let interface = Interface {
        doc: DOC.map(String::from).into(),
        params: entry::params(lowering, &Op::ALL.map(|(_, op)| op)),
        dispatch: dispatch(&launcher, &signature.args),
        signature,
        helpers: launcher.helpers.into(),
        companions: [instance::packer()]
            .into_iter()
            .chain(has_i16.then(instance::copier))
            .collect(),
        problems,
        tunable: Ok(Box::new(problem)),
    };
    Some(Lowered { interface: Some(interface), lowered_rows })
}

fn is_gather(tile: &Spanned<Value>) -> bool {
    word(&tile.value) == "gather"
}

fn lower_row<'r>(row: &'r Row, product: Product, wanted: Wanted) -> Result<Vec<LoweredRow<'r>>> {
    let layouts = product.layouts.map(|layout| entry::name_key(layout.name()));
    let computation =
        |Tile { m, n, .. }| Arc::new(Gemm { product: product.clone(), tile: [m, n] }) as _;
    let gathering = row.archs.iter().filter_map(|&arch| Target::gathering(&product, arch));
    if let Some(tile) = row.get("tile").filter(|it| is_gather(it)) {
        let targets: Vec<_> = gathering.map(|(target, arch)| (target, arch, wanted)).collect();
        if targets.is_empty() {
            let message = format!("a GEMM of {} has no `gather` tile", product.a);
            return Err(Diagnostic::error(
                tile.span,
                message,
                "only f16, bf16, i8 and u8 have one",
            ));
        }
        return entry::tiled_rows(row, &product, targets, layouts, computation);
    }
    let targets = row.archs.iter().map(|&arch| Target::of(&product, arch));
    let targets = targets.map(|(target, arch)| (target, arch, wanted));
    let has_usual = wanted.problems.is_empty()
        || wanted.problems.iter().any(|sizes| is_thin_and_misaligned(&product, sizes));
    let gathering = gathering
        .filter(|_| !is_shaped(row) && (has_usual || wanted.has_tuning_candidates))
        .map(|(target, arch)| (target, arch, Wanted { has_usual, ..wanted }));
    entry::tiled_rows(row, &product, targets.chain(gathering), layouts, computation)
}

/// Copying an operand of such a problem would take longer than the product.
fn is_thin_and_misaligned(product: &Product, &[_, m, n, k]: &Sizes) -> bool {
    let is_misaligned = |extent: i64| extent * i64::from(product.a.bits()) % 128 != 0;
    // A single row lies along K in either layout.
    let is_across = |side: usize, rows| {
        product.majors()[side] != Major::AlongK && rows > 1 && is_misaligned(rows)
    };
    m.min(n) <= 64 && (is_misaligned(k) || is_across(0, m) || is_across(1, n))
}

fn dispatch(launcher: &Launcher, args: &[Arg]) -> Dispatch {
    let steps = Steps::Delegated {
        call: format!("const ks::mm::Call call = {{{}, op, activation}};", call_fields(args)),
        outputs: "ks::mm::outputs(call, ks_query)".into(),
        force: Some("ks::mm::force_tile"),
        setup: vec![
            "std::int64_t keys[ks::mm::kKeys];".into(),
            "KS_TRY(ks::mm::select(ks_entry::kTable, ks_entry::kDetails, call, keys));".into(),
        ],
        launch: launcher.launch.into(),
        workspace: launcher.workspace.into(),
    };
    Dispatch {
        header: launcher.header,
        keys: entry::keys([("a", KeyKind::Name), ("b", KeyKind::Name)]),
        speed_keys: 1,
        detail_type: "ks::mm::Detail".into(),
        sizes: vec!["ks::mm::note_sizes(call, ks_sizes);".into()],
        steps,
        compilation: None,
    }
}

fn problem(written: &spec::Problem) -> Result<Problem> {
    const SIZES: [&str; 4] = ["batch", "m", "n", "k"];
    let remedy =
        || wording!("write {}, with a `batch` if you like", example("{m: 4096, n: 4096, k: 4096}"));
    let mut shape = [Some(1), None, None, None];
    for (key, size) in &written.sizes {
        let Some(index) = SIZES.iter().position(|name| *name == key.value) else {
            let message = format!("a gemm problem has no size `{}`", key.value);
            return Err(Diagnostic::error(key.span, message, remedy()));
        };
        let Value::Int(extent @ 0..0x8000_0000) = size.value else {
            return Err(Diagnostic::error(
                size.span,
                format!("`{}` is not an extent below 2^31", size.value),
                remedy(),
            ));
        };
        shape[index] = Some(extent);
    }
    let missing =
        |name| Diagnostic::error(written.span, format!("this problem has no `{name}`"), remedy());
    let shape =
        shape.into_iter().zip(SIZES).map(|(extent, name)| extent.ok_or_else(|| missing(name)));
    let shape = shape.collect::<Result<Vec<i64>>>()?;
    if shape.iter().map(|&extent| extent.max(1) as f64).product::<f64>() > 2_f64.powi(56) {
        return Err(Diagnostic::error(
            written.span,
            "this problem is too large",
            "keep it to 2^56 products",
        ));
    }
    Ok(Problem {
        coordinates: shape.clone(),
        shape,
        written: written.clone(),
        ..Problem::default()
    })
}
