//! Lowers a scan kernel to its signature and an instantiation for each row.

use kernsmith_plan::lowering::{Instantiation, Interface, Lowered, LoweredRow, Lowering};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{
    Accepts, Arg, ArgKind, Handwritten, Output, Param, RustOptions, Signature, names,
};
use kernsmith_spec::Kernel;
use kernsmith_spec::diagnostic::Diagnostics;
use kernsmith_spec::dtype::Dtype;

use super::Scan;
use crate::common::fold::{self, FoldOp, Operator};
use crate::common::launcher::{self, Launcher};
use crate::common::matrix;
use crate::common::{instantiation, problems};

pub fn lower<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    let folds = fold::read(lowering, kernel, rows, diagnostics)?;
    let lowered = |(row, fold)| lowered_row(lowering, kernel, row, fold);
    let lowered_rows = folds.rows.into_iter().map(lowered).collect();
    Some(Lowered {
        interface: Some(interface(kernel, rows, folds.params, diagnostics)),
        lowered_rows,
    })
}

fn lowered_row<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    row: &'r Row,
    scan: Scan,
) -> LoweredRow<'r> {
    let Scan { input, output, .. } = scan;
    let mut keys = Vec::new();
    let mut support = Vec::new();
    let (functor, stem, element) = match &scan.operator {
        Operator::BuiltIn(op) => {
            keys.push(names::name_key(&lowering.spec.name.value, "op", op.name()));
            let (op, element) = op.shared(output);
            (format!("{op:?}<{}>", element.cpp()), format!("{}_{element}", op.name()), element)
        }
        Operator::Own(own) => {
            let defined = own.define(lowering, kernel);
            support = defined.support;
            (defined.functor, defined.stem, output)
        }
    };
    keys.extend([input, output].map(names::dtype_key));
    let loaded = if input == output { element } else { input };
    let cpp = format!("ks::scan<ks::scanning::{functor}, {}>", loaded.cpp());
    let stem = format!("scan_{stem}_of_{loaded}");
    let mut instantiation = Instantiation {
        support,
        cost: 4,
        compression_order: Some((element.bits(), element)),
        ..instantiation::of_kernel(cpp, "ks::scanning::Params", stem, &["scan/kernel.cuh"])
    };
    instantiation.headers.extend(output.is_complex().then_some("common/elements/complex.cuh"));
    let value_bytes = matrix::arithmetic_dtype(output).bits() / 8;
    launcher::lowered_row(row, keys, instantiation, format!("{{{value_bytes}}}"), scan)
}

const LAUNCHER: Launcher = Launcher {
    header: "scan/launch.h",
    definitions: "scan/launch_impl.h",
    namespace: "ks::scanning",
    dtype_keys: &[("dtype", "x"), ("out", "out")],
    sizes: &[r#"ks_sizes.shape("shape", x);"#, r#"ks_sizes.integer("axis", axis);"#],
};

const RUST_BUILDER: RustOptions = RustOptions {
    name: "how",
    rust_type: "::kernsmith_runtime::Scan<impl ::kernsmith_runtime::OptionalOutput<S>, impl ::kernsmith_runtime::Workspace<S>>",
    replaces: &["total", "axis", "flags", "workspace"],
    unpack: "how.into_parts()",
};

fn interface(
    kernel: &Kernel,
    rows: &Rows,
    params: Vec<Param>,
    diagnostics: &mut Diagnostics,
) -> Interface {
    let args = vec![
        Arg::output("out", Output::ChosenDtype),
        Arg::output("total", Output::Optional),
        Arg::input("x", Accepts::Tensor),
        Arg::with_default("axis", Dtype::I32, -1),
        Arg::new("flags", ArgKind::Flags(&["exclusive", "reverse", "deterministic"])),
    ];
    let doc = vec![
        "Scans `x` along an axis into `out`, which has the same shape and may be `x` itself."
            .into(),
        "`total` is optional, and gets the result of each whole line.".into(),
    ];
    let signature = Signature {
        has_workspace: true,
        handwritten: Handwritten { rust_options: vec![RUST_BUILDER], ..Handwritten::default() },
        ..Signature::of_tensors(args, matrix::declared_dtypes(kernel, rows))
    };
    let problems = problems::shapes(kernel, "a scan", &["shape", "n", "axis"], diagnostics);
    LAUNCHER.interface(doc, params, signature, problems)
}
