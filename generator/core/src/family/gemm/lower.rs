//! Lowers a gemm kernel: its signature, and for each row an instance per kind of GPU and tile.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::product::{Activation, Layout, Op, Route};
use super::tiles::Target;
use super::{axes, instance};
use crate::arch::Arch;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::family::Semantics;
use crate::plan::lowering::{Interface, Lowered, Lowering, Request};
use crate::plan::rows::{Row, Rows};
use crate::plan::{
    Convention, Dispatch, Extra, Key, KeyKind, KeyValue, Problem, Role, Signature, Steps,
    TensorArg, Tensors, names,
};
use crate::spec::Kernel;

const ARGS: [(&str, Role); 7] = [
    ("out", Role::Output),
    ("a", Role::Input),
    ("b", Role::Input),
    ("c", Role::Input),
    ("alpha", Role::Input),
    ("beta", Role::Input),
    ("bias", Role::Input),
];

const KEYS: [(&str, KeyKind); 8] = [
    ("op", KeyKind::Name),
    ("activation", KeyKind::Name),
    ("dtype", KeyKind::Dtype),
    ("dtype_b", KeyKind::Dtype),
    ("out", KeyKind::Dtype),
    ("a", KeyKind::Name),
    ("b", KeyKind::Name),
    ("tile", KeyKind::Name),
];

const DOC: [&str; 2] = [
    "Computes `out = activation(alpha * a @ b + beta * c + bias)`, for matrices or batches.",
    "The last four are optional. alpha and beta are host scalars, or vectors as bias is.",
];

pub fn lower<'r>(
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Lowered<'r> {
    axes::check_matrix(kernel, diagnostics);
    let problems: Vec<Problem> =
        kernel.problems.iter().filter_map(|it| diagnostics.take(axes::problem(it))).collect();
    let mut requests = Vec::new();
    for row in &rows.kept {
        match requests_of(row, &problems) {
            Ok(own) => requests.extend(own),
            Err(error) => diagnostics.push_once(error),
        }
    }

    let (ops, activations) = (Op::ALL.map(|(name, _)| name), Activation::ALL.map(|(name, _)| name));
    let fixed = ops.into_iter().chain(activations).chain(Layout::ALL.map(|(name, _)| name));
    for name in fixed.chain(requests.iter().map(|request| &*request.keys[KEYS.len() - 1].name)) {
        diagnostics.take(lowering.label(name, kernel.name.span));
    }
    let declared = rows.declared(kernel, "dtype");
    let declared: BTreeSet<_> =
        declared.iter().filter_map(|value| axes::input(value).ok()).collect();
    let (library, name) = (&lowering.spec.name.value, &kernel.name.value);
    let interface = Interface {
        doc: DOC.map(String::from).into(),
        params: vec![
            lowering.param("op", ops.into_iter()),
            lowering.param("activation", activations.into_iter()),
        ],
        signature: Signature::Tensors(Tensors {
            args: ARGS.map(|(name, role)| TensorArg { name: name.into(), role }).into(),
            declared: declared.into_iter().collect(),
            convention: Convention::Gemm,
            workspace_symbol: names::workspace_symbol(library, name),
            extras: extras(library, name),
        }),
        dispatch: dispatch(),
        helper: "gemm/launch_impl.h",
        companion: Some(instance::packer()),
        problems,
    };
    Lowered { interface: Some(interface), requests }
}

fn requests_of<'r>(row: &'r Row, problems: &[Problem]) -> Result<Vec<Request<'r>>, Diagnostic> {
    let Some(dtype) = row.get("dtype") else { return Ok(Vec::new()) };
    let product = axes::product(row, dtype)?;
    let mut targets: BTreeMap<Target, BTreeSet<Arch>> = BTreeMap::new();
    for &arch in &row.archs {
        let (target, arch) = Target::of(&product, arch);
        targets.entry(target).or_default().insert(arch);
    }
    let name_key = |name: &str| {
        let code = names::code(name);
        KeyValue {
            code: code.into(),
            name: name.into(),
            c: format!("{code:#x} /* {name} */").into(),
        }
    };
    let mut requests = Vec::new();
    for (target, archs) in targets {
        let archs: Vec<Arch> = archs.into_iter().collect();
        for tile in axes::tiles(row, &target, &archs, problems)? {
            let mut keys = [product.op.name(), product.activation.name()].map(name_key).to_vec();
            keys.extend([product.a, product.b, product.out].map(names::dtype_key));
            keys.extend(product.layouts.map(|layout| name_key(layout.name())));
            keys.push(name_key(&instance::tile_name(&target, tile)));
            requests.push(Request {
                row,
                archs: archs.clone(),
                keys,
                instantiation: instance::gemm(&product, &target, tile),
                detail: instance::detail(&product, &target, tile),
                semantics: Some(Semantics::Gemm(Arc::new(Route {
                    product,
                    tile: [tile.m, tile.n],
                }))),
                unreachable: None,
            });
        }
    }
    Ok(requests)
}

fn extras(library: &str, kernel: &str) -> Vec<Extra> {
    vec![
        Extra {
            symbol: names::pack_symbol(library, kernel),
            doc: Some(
                "Copies `x` into `out`, to transpose or pad an operand once, or to pack or unpack i4, u4 or b1.",
            ),
            parameters: "const ks_tensor* out, const ks_tensor* x, ks_stream stream",
            result: r#"ks::mm::pack(ks_entry::kCompanion, {"out", out}, {"x", x}, stream)"#,
        },
        Extra {
            symbol: names::force_symbol(library, kernel),
            doc: None,
            parameters: "int32_t tile",
            result: "ks::mm::force_tile(tile)",
        },
    ]
}

fn dispatch() -> Dispatch {
    let named = ARGS.map(|(name, _)| format!("{{\"{name}\", {name}}}")).join(", ");
    let steps = Steps::Delegated {
        setup: vec![
            format!("const ks::mm::Call call = {{{named}, op, activation}};"),
            "std::int64_t keys[ks::mm::kKeys];".into(),
            "KS_TRY(ks::mm::select(ks_entry::kTable, ks_entry::kDetails, call, keys));".into(),
        ],
        launch: "ks::mm::launch(call, choice, detail, ks_entry::kCompanion, {workspace, workspace_bytes}, stream)".into(),
        workspace: "ks::mm::workspace(call, choice, detail, workspace_bytes)".into(),
    };
    Dispatch {
        header: "gemm/launch.h",
        keys: KEYS.map(|(name, kind)| Key { name: name.into(), kind }).into(),
        detail_type: "ks::mm::Detail",
        steps,
        compilation: None,
    }
}
