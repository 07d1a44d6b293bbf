//! Gives an elementwise kernel's signature, and the C++ that hands a call to the launcher.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use kernsmith_plan::lowering::{Interface, ONE_INSTANCE};
use kernsmith_plan::rows::Rows;
use kernsmith_plan::{
    Accepts, Arg, Dispatch, InputGroup, Key, KeyKind, Output, Param, Signature, Steps, names,
};
use kernsmith_spec::Kernel;
use kernsmith_spec::dtype::Dtype;

use super::operands::{DtypeSource, Operand, Operands};
use crate::common::launcher::call_fields;
use crate::common::matrix;

/// Holds the dtypes of one row that the spec declares.
pub struct Combination {
    pub keys: Vec<Dtype>,
    pub inputs: Vec<Dtype>,
    pub outputs: Vec<Dtype>,
}

/// A kernel with an `op` also takes `alpha`.
pub fn interface(
    kernel: &Kernel,
    rows: &Rows,
    op: Option<Param>,
    operands: &Operands,
    combinations: Vec<Combination>,
) -> Interface {
    let summary = match op {
        Some(_) => {
            "Computes `out = op(a, b)` element by element; add and sub scale `b` by `alpha`.".into()
        }
        None => {
            format!("Computes the fused expression `{}` element by element.", kernel.name.value)
        }
    };
    let main = &operands.outputs[0].name;
    let broadcast = format!("Inputs broadcast to the shape of `{main}`, and may be host scalars.");
    let alpha = op.as_ref().map(|_| Arg::optional_input("alpha", Accepts::HostScalar));

    let key = |name: &str, kind| Key { name: name.into(), kind };
    let op_key = op.iter().map(|op| key(&op.name, KeyKind::Name));
    let dtype_keys = operands.keys.iter().map(|axis| key(&axis.value, KeyKind::Dtype));
    Interface {
        doc: [vec![summary, broadcast], fixed_dtypes(operands, &combinations)].concat(),
        dispatch: Dispatch {
            header: "elementwise/launch.h",
            keys: op_key.chain(dtype_keys).collect(),
            speed_keys: 0,
            detail_type: "ks::ew::Detail".into(),
            sizes: vec![format!(r#"ks_sizes.shape("shape", {main});"#)],
            steps: steps(op.as_ref(), alpha.as_slice(), operands, combinations),
            compilation: None,
            stages: None,
        },
        params: op.into_iter().collect(),
        signature: signature(kernel, rows, operands, alpha),
        helpers: vec!["elementwise/launch_impl.h"],
        companions: Vec::new(),
        tunable: Err(ONE_INSTANCE),
        problems: Vec::new(),
    }
}

/// Lists the dtypes that no axis chooses, since the list of what was built has only the axes.
fn fixed_dtypes(operands: &Operands, all: &[Combination]) -> Vec<String> {
    let only = all.first().filter(|_| operands.keys.is_empty());
    let inputs = operands.inputs.iter().map(|input| (input, None));
    let outputs = operands.outputs.iter().enumerate();
    let outputs = outputs.map(|(at, output)| (output, only.map(|it| it.outputs[at])));
    let line = |(operand, of_result): (&Operand, Option<Dtype>)| {
        let dtype = if let DtypeSource::Fixed(dtype) = operand.source { dtype } else { of_result? };
        Some(format!("- `{}`: {dtype}", operand.name))
    };
    let lines: Vec<String> = inputs.chain(outputs).filter_map(line).collect();
    if lines.is_empty() {
        lines
    } else {
        [vec![String::new(), "Fixed dtypes:".into()], lines].concat()
    }
}

fn signature(kernel: &Kernel, rows: &Rows, operands: &Operands, alpha: Option<Arg>) -> Signature {
    let outputs = operands.outputs.iter().map(|output| {
        let kind =
            if operands.is_chosen(output) { Output::ChosenDtype } else { Output::FixedDtype };
        Arg::output(&output.name, kind)
    });
    let inputs = operands.inputs.iter().map(|it| Arg::input(&it.name, Accepts::TensorOrHostScalar));

    let mut groups: Vec<(DtypeSource, InputGroup)> = Vec::new();
    for Operand { name, source } in &operands.inputs {
        if let Some((_, group)) = groups.iter_mut().find(|(known, _)| known == source) {
            group.inputs.push(name.clone());
            continue;
        }
        let declared = match *source {
            DtypeSource::Key(key) => {
                matrix::dtypes_of_axis(kernel, rows, &operands.keys[key].value)
            }
            DtypeSource::Fixed(dtype) => vec![dtype],
            DtypeSource::Result => unreachable!("only an output has a result"),
        };
        let generic = format!("{}Dtype", names::rust_type(name));
        groups.push((*source, InputGroup { generic, inputs: vec![name.clone()], declared }));
    }
    let first = groups.remove(0).1;
    Signature {
        input_groups: groups.into_iter().map(|(_, group)| group).collect(),
        ..Signature::of_tensors(outputs.chain(inputs).chain(alpha).collect(), first.declared)
    }
}

fn steps(op: Option<&Param>, alpha: &[Arg], operands: &Operands, all: Vec<Combination>) -> Steps {
    let Operands { inputs, outputs, keys } = operands;
    // The table that every entry point has already tells the output for one dtype of inputs.
    let has_one_dtype = keys.len() == 1 && inputs.iter().all(|it| it.source == DtypeSource::Key(0));
    let table = (!has_one_dtype || outputs.len() > 1).then(|| combination_rows(all));
    let combinations = table
        .as_ref()
        .map_or("{}".into(), |rows| format!("{{ks_entry::kCombinations, {}}}", rows.len()));
    let alpha = if alpha.is_empty() { "{}".into() } else { call_fields(alpha) };
    let call = format!(
        "const ks::ew::Slot ks_written[] = {{{}}};\n  \
         const ks::ew::Slot ks_read[] = {{{}}};\n  \
         const ks::ew::Call call = {{ks_written, {}, ks_read, {}, {alpha}, {}, {combinations}}};",
        slots(outputs),
        slots(inputs),
        outputs.len(),
        inputs.len(),
        keys.len(),
    );
    let (key_array, dtype_keys) = match op {
        Some(op) => (format!("keys[] = {{{}, 0}}", op.name), "keys + 1"),
        None => (format!("keys[{}] = {{}}", keys.len().max(1)), "keys"),
    };
    let definition = |rows: Vec<String>| {
        let comment = "// A row has the dtype keys, and then the outputs. The defaults come first.";
        format!("{comment}\nconst std::uint16_t kCombinations[] = {{\n{}    0}};", rows.concat())
    };
    Steps::Delegated {
        tables: table.map(definition),
        call,
        outputs: "ks::ew::outputs(call, ks_query)".into(),
        force: None,
        setup: vec![
            format!("std::int64_t {key_array};"),
            format!("KS_TRY(ks::ew::find_keys(call, {dtype_keys}));"),
        ],
        launch: format!("ks::ew::launch(call, {dtype_keys}, choice, detail, stream)"),
        workspace: format!(
            "ks::ew::workspace(call, {dtype_keys}, choice, detail, workspace_bytes)"
        ),
    }
}

fn slots(operands: &[Operand]) -> String {
    let slot = |Operand { name, source }: &Operand| {
        let (key, dtype) = match *source {
            DtypeSource::Key(key) => (key.to_string(), "0".into()),
            DtypeSource::Fixed(dtype) => {
                ("ks::ew::Slot::kNoKey".into(), names::dtype_constant(dtype))
            }
            DtypeSource::Result => ("ks::ew::Slot::kNoKey".into(), "0".into()),
        };
        format!("{{{{\"{name}\", {name}}}, {key}, {dtype}}}")
    };
    operands.iter().map(slot).collect::<Vec<_>>().join(", ")
}

/// Spells the rows of `ks::ew::Combinations`. A host scalar prefers a float, and then the widest
/// dtype. An output prefers the dtype of the first input, and then the widest.
fn combination_rows(all: Vec<Combination>) -> Vec<String> {
    let ranked = all.into_iter().map(|Combination { keys, inputs, outputs }| {
        let of_inputs = inputs.iter().map(|it| (it.is_float(), it.bits(), *it));
        let of_outputs = outputs.iter().map(|it| (*it == inputs[0], it.bits(), *it));
        (Reverse(of_inputs.chain(of_outputs).collect::<Vec<_>>()), [keys, outputs].concat())
    });
    let line = |(_, dtypes): (_, Vec<Dtype>)| {
        let constants: Vec<String> = dtypes.into_iter().map(names::dtype_constant).collect();
        format!("    {},\n", constants.join(", "))
    };
    ranked.collect::<BTreeSet<_>>().into_iter().map(line).collect()
}
