//! Lowers a reduce kernel: its signature, and an instantiation for each row.

use kernsmith_plan::lowering::{Instantiation, Interface, Lowered, LoweredRow, Lowering};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{Accepts, Arg, ArgKind, Output, Param, Signature, names};
use kernsmith_spec::Kernel;
use kernsmith_spec::diagnostic::Diagnostics;
use kernsmith_spec::dtype::Dtype;

use super::ops::{Functor, Op};
use super::{Reduction, problems};
use crate::common::fold::{self, FoldOp, Operator};
use crate::common::instantiation;
use crate::common::launcher::{self, Launcher};
use crate::common::matrix::{self, arithmetic_dtype};

const LAUNCHER: Launcher = Launcher {
    header: "reduce/launch.h",
    definitions: "reduce/launch_impl.h",
    namespace: "ks::reduction",
    dtype_keys: &[("dtype", "x"), ("out", "out")],
    sizes: &["ks::reduction::note_sizes(call, ks_sizes);"],
};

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
    reduction: Reduction,
) -> LoweredRow<'r> {
    let Reduction { input, output, .. } = reduction;
    let op = reduction.op();
    let (functor, stem, mut support) = match &reduction.operator {
        Operator::BuiltIn(op) => (op.functor(input, output), op.name().to_owned(), Vec::new()),
        Operator::Own(own) => {
            let (defined, value) = (own.define(lowering, kernel), arithmetic_dtype(output));
            let cpp = format!("Fold<ks::scanning::{}>", defined.functor);
            (Functor { cpp, value, state_bytes: value.bits() / 8 }, defined.stem, defined.support)
        }
    };
    let Functor { cpp: functor, value, state_bytes } = functor;
    let functor = format!("ks::reduction::{functor}");
    // The launcher sizes the workspace by this number.
    support.push(format!("static_assert(sizeof({functor}::State) == {state_bytes});").into());
    let cpp = format!("ks::reduce<{functor}, {}>", input.cpp());
    let stem = format!("reduce_{stem}_{value}_of_{input}");
    let mut instantiation = Instantiation {
        support,
        cost: 4,
        compression_order: Some((input.bits(), input)),
        ..instantiation::of_kernel(cpp, "ks::reduction::Params", stem, &["reduce/kernel.cuh"])
    };
    instantiation.headers.extend(output.is_complex().then_some("common/elements/complex.cuh"));

    let library = &lowering.spec.name.value;
    let op_key = op.map(|op| names::name_key(library, "op", op.name()));
    let [needs_elements, takes_correction, has_index] =
        [Op::needs_elements, |op| op == Op::Var, Op::gives_position]
            .map(|holds| op.is_some_and(holds));
    let keys = op_key.into_iter().chain([input, output].map(names::dtype_key)).collect();
    let detail = format!("{{{state_bytes}, {needs_elements}, {takes_correction}, {has_index}}}");
    launcher::lowered_row(row, keys, instantiation, detail, reduction)
}

/// A kernel with an `op` also takes `correction`.
fn interface(
    kernel: &Kernel,
    rows: &Rows,
    params: Vec<Param>,
    diagnostics: &mut Diagnostics,
) -> Interface {
    let mut args = vec![
        Arg::output("out", Output::ChosenDtype),
        Arg::input("x", Accepts::Tensor),
        Arg::new("axes", ArgKind::Axes),
        Arg::with_default("keepdims", Dtype::Bool, 0),
    ];
    let mut doc = vec![
        "Reduces `x` over `axes`, or over every axis if that is left out.".to_owned(),
        "With `keepdims`, `out` has an extent of 1 for each reduced axis.".to_owned(),
    ];
    if !params.is_empty() {
        args.push(Arg::optional_input("correction", Accepts::HostScalar));
        doc.push(
            "var divides by the number of elements minus `correction`, which is 1 by default."
                .into(),
        );
    }
    let read = |written| diagnostics.take(problems::problem(written));
    let signature = Signature {
        has_workspace: true,
        ..Signature::of_tensors(args, matrix::declared_dtypes(kernel, rows))
    };
    LAUNCHER.interface(doc, params, signature, kernel.problems.iter().filter_map(read).collect())
}
