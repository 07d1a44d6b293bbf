//! Lowers a gemm kernel to its signature and, for each row, an instance per kind of GPU and tile.

use kernsmith_plan::lowering::{Interface, Lowered, Lowering};
use kernsmith_plan::rows::Rows;
use kernsmith_plan::{Arg, Dispatch, Problem, Steps};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::{self as spec, Kernel, wording};

use crate::common::launcher::call_fields;
use crate::common::matrix::{self, Rules};
use crate::common::product::axes::{self, ProductFamily, Result};
use crate::common::product::matrices::{self, is_gather, lower_row};
use crate::common::product::tile_axes::Wanted;
use crate::common::product::tiles::Sizes;
use crate::common::product::{INPUTS, Layout, Op, entry, instance};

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
    arguments: &["alpha", "beta"],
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
        has_short_sums: false,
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
    let pack = matrices::pack(launcher.pack);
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

fn dispatch(launcher: &Launcher, args: &[Arg]) -> Dispatch {
    let steps = Steps::Delegated {
        tables: None,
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
        keys: matrices::keys(),
        speed_keys: 1,
        detail_type: "ks::mm::Detail".into(),
        sizes: vec!["ks::mm::note_sizes(call, ks_sizes);".into()],
        steps,
        compilation: None,
        stages: None,
    }
}

fn problem(written: &spec::Problem) -> Result<Problem> {
    matrices::read_sizes(written, "gemm", &["batch", "m", "n", "k"], "{m: 4096, n: 4096, k: 4096}")
}
