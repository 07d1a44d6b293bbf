//! Lowers a reduce kernel: its signature, and an instantiation for each row.

use std::sync::Arc;

use kernsmith_plan::lowering::{
    Instantiation, Interface, Lowered, LoweredRow, Lowering, ONE_INSTANCE,
};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{Accepts, Arg, ArgKind, Output, Param, Signature, names};
use kernsmith_spec::Kernel;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;

use super::ops::{Functor, Op, Operator, arithmetic};
use super::{Reduction, problems};
use crate::common::instantiation;
use crate::common::launcher::Launcher;
use crate::common::matrix::{self, Rules};
use crate::common::own_operator::{OwnKeys, written_output};

const FAMILY: &str = "reduce";
const NOUN: &str = "reduction";

const USUAL_NAMES: [(&str, &str); 9] = [
    ("add", "sum"),
    ("mul", "prod"),
    ("product", "prod"),
    ("amin", "min"),
    ("amax", "max"),
    ("average", "mean"),
    ("variance", "var"),
    ("or", "any"),
    ("and", "all"),
];

const LAUNCHER: Launcher = Launcher {
    header: "reduce/launch.h",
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
    let is_own = kernel.inputs.is_some() || kernel.expr.is_some();
    check_matrix(kernel, is_own, diagnostics);
    let (mut requests, mut params) = (Vec::new(), Vec::new());
    if is_own {
        let keys = OwnKeys::of(kernel, NOUN, diagnostics)?;
        for row in &rows.kept {
            let Some((own, input, output)) = keys.check(FAMILY, row, rows, diagnostics) else {
                continue;
            };
            let reduction = Reduction { operator: Operator::Own(own), input, output };
            requests.push(request(lowering, kernel, row, reduction));
        }
    } else {
        matrix::refuse_keys(kernel, &["identity"], "a built-in `op`", diagnostics);
        for row in &rows.kept {
            let reductions = built_in(row, diagnostics).into_iter().flatten();
            requests.extend(reductions.map(|it| request(lowering, kernel, row, it)));
        }
        for (name, _) in Op::ALL {
            diagnostics.take(lowering.label(name, kernel.name.span));
        }
        params.push(lowering.param("op", Op::ALL.iter().map(|(name, _)| *name)));
    }
    Some(Lowered {
        interface: Some(interface(kernel, rows, params, diagnostics)),
        lowered_rows: requests,
    })
}

fn check_matrix(kernel: &Kernel, is_own: bool, diagnostics: &mut Diagnostics) {
    let (needed, example): (&[_], _) = match is_own {
        true => (&["dtype"], "{dtype: [i32, f32]}"),
        false => (&["op", "dtype"], "{op: [sum, argmax], dtype: [bf16, f32]}"),
    };
    let check = |axis: &str, value: &Spanned<Value>| match axis {
        "op" => op(value).map(drop),
        _ => matrix::dtype(FAMILY, value).map(drop),
    };
    let rules = Rules { needed, optional: &["out"], example, has_expressions: true, check };
    matrix::check(kernel, &rules, diagnostics);
}

fn op(value: &Spanned<Value>) -> Result<Op, Diagnostic> {
    matrix::operation(FAMILY, value, &Op::ALL, &USUAL_NAMES)
}

fn built_in(row: &Row, diagnostics: &mut Diagnostics) -> Option<Vec<Reduction>> {
    let op = row.get("op").and_then(|value| diagnostics.take(op(value)));
    let input = diagnostics.take(matrix::dtype(FAMILY, row.get("dtype")?))?;
    let op = op?;
    diagnostics.take(matrix::check_pair(op.name(), |dtype| op.takes(dtype), input, row))?;
    let refusal = |output| format!("the `{}` of {input} cannot be {output}", op.name());
    let written = written_output(FAMILY, row, |output| op.gives(input, output), refusal);
    let outputs =
        diagnostics.take(written)?.map_or_else(|| op.default_outputs(input), |it| vec![it]);
    let reduction = |output| Reduction { operator: Operator::BuiltIn(op), input, output };
    Some(outputs.into_iter().map(reduction).collect())
}

fn request<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    row: &'r Row,
    reduction: Reduction,
) -> LoweredRow<'r> {
    let Reduction { input, output, .. } = reduction;
    let (op, Functor { cpp: functor, value, state_bytes }, stem, mut support) =
        match &reduction.operator {
            Operator::BuiltIn(op) => {
                (Some(*op), op.functor(input, output), op.name().to_owned(), Vec::new())
            }
            Operator::Own(own) => {
                let (defined, value) = (own.define(lowering, kernel), arithmetic(output));
                let cpp = format!("Fold<ks::scanning::{}>", defined.functor);
                (
                    None,
                    Functor { cpp, value, state_bytes: value.bits() / 8 },
                    defined.stem,
                    defined.support,
                )
            }
        };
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
    LoweredRow {
        row,
        archs: row.archs.clone(),
        keys: op_key.into_iter().chain([input, output].map(names::dtype_key)).collect(),
        instantiation,
        detail: format!("{{{state_bytes}, {needs_elements}, {takes_correction}, {has_index}}}"),
        computation: Some(Arc::new(reduction)),
        unreachable: None,
        is_only_for_tuning: false,
    }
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
    Interface {
        doc,
        dispatch: LAUNCHER.dispatch(&params, &args),
        params,
        signature: Signature {
            has_workspace: true,
            ..Signature::of_tensors(args, matrix::declared_dtypes(kernel, rows))
        },
        helpers: vec!["reduce/launch_impl.h"],
        companions: Vec::new(),
        tunable: Err(ONE_INSTANCE),
        problems: kernel.problems.iter().filter_map(read).collect(),
    }
}
