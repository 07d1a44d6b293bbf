//! Carries into the spec and the plan what only a Rust signature says, and checks it there.

use kernsmith_plan::{Arg, ArgKind, Element, Entry, Param, ParamKind, Plan, names, rows};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Span, Spanned};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::{BinaryOp, Expr, Kind, Value};
use kernsmith_spec::reader::find;
use kernsmith_spec::{ArgumentKind, AxisValues, Body, Kernel, Let, Spec};

use super::declaration::Declared;
use super::library::Translated;
use super::tokens::contains;

/// No expression can spell this name, so it cannot collide with a user's.
const CFG_SWITCH: &str = "cfg!";

pub fn spec(spec: &mut Spec, translated: &Translated, diagnostics: &mut Diagnostics) {
    mark_switches(spec, translated);
    for kernel in &mut spec.kernels {
        let named = |declared: &&Declared| declared.name == kernel.name.value;
        let Some(declared) = translated.declared.iter().find(named) else { continue };
        for generic in &declared.generics {
            if !kernel.damaged && diagnostics.take(check_generic(kernel, generic)).is_none() {
                kernel.damaged = true;
            }
            if declared.family_axis(&generic.value).is_some()
                && !rows::is_used(kernel, &generic.value)
            {
                for product in &mut kernel.matrix {
                    product.axes.retain(|axis| axis.name.value != generic.value);
                }
            }
        }
        let Body::Template(template) = &mut kernel.body else { continue };
        for argument in &mut template.args {
            if let ArgumentKind::Struct { rust, .. } = &mut argument.kind {
                let typed = declared.structs.iter().find(|(name, _)| *name == argument.name.value);
                *rust = typed.map(|(_, rust)| rust.clone());
            }
        }
    }
}

/// Makes what a cfg decided count as a `--set` value, for which leaving a kernel empty is no error.
fn mark_switches(spec: &mut Spec, translated: &Translated) {
    let has_cfg = |span: Span| translated.consulted.iter().any(|cfg| contains(span, cfg.span));
    for binding in &mut spec.lets {
        let written = find(translated.lets(), &binding.name.value);
        binding.overridden |= written.is_some_and(|node| has_cfg(node.span));
    }
    let conditions = spec.kernels.iter_mut().flat_map(|kernel| &mut kernel.conditions);
    let mut last = None;
    for condition in conditions.filter(|condition| has_cfg(condition.span)) {
        let span = condition.span;
        let switch = Expr { kind: Kind::Name(CFG_SWITCH.into()), span };
        condition.kind = Kind::Binary(BinaryOp::And, switch.into(), condition.clone().into());
        last = Some(span);
    }
    spec.lets.extend(last.map(|span| Let {
        name: Spanned { value: CFG_SWITCH.into(), span },
        value: Value::Bool(true),
        overridden: true,
    }));
}

fn check_generic(kernel: &Kernel, generic: &Spanned<String>) -> Result<(), Diagnostic> {
    let name = &generic.value;
    let all = kernel.matrix.iter().flat_map(|product| &product.axes);
    let mut axes = all.filter(|axis| axis.name.value == *name).peekable();
    if axes.peek().is_none() {
        let message = format!("the type parameter `{name}` has no dtypes");
        let remedy = format!("list them in the attribute: `{name} = [f16, f32]`");
        return Err(Diagnostic::error(generic.span, message, remedy));
    }
    for axis in axes {
        let AxisValues::Listed(values) = &axis.values else { continue };
        // A single word that is not a dtype has turned all the axis's values into plain names.
        let is_dtype = |value: &Value| Dtype::parse(&value.to_string()).is_some();
        if let Some(Spanned { value, span }) = values.iter().find(|item| !is_dtype(&item.value)) {
            let message = format!("`{value}` is not a dtype, but `{name}` is a type parameter");
            let near = kernsmith_spec::diagnostic::suggest(
                &value.to_string(),
                Dtype::all().map(Dtype::name),
            );
            return Err(Diagnostic::error(*span, message, near));
        }
    }
    Ok(())
}

pub fn plan(plan: &mut Plan, declared: &[Declared], diagnostics: &mut Diagnostics) {
    for entry in &mut plan.entries {
        let Some(declared) = declared.iter().find(|it| it.name == entry.kernel) else { continue };
        diagnostics.take(check_output(entry, declared));
        if !declared.is_family {
            let own = |generic| diagnostics.take(type_parameter(entry, generic));
            entry.rust.generics = declared.generics.iter().filter_map(own).collect();
            let sized = declared.pointer_sized.iter();
            entry.rust.pointer_sized =
                sized.map(|(name, kind)| (names::own_argument(name), *kind)).collect();
        }
    }
}

/// Returns the name that a type parameter has in the generated function.
fn type_parameter(entry: &Entry, written: &Spanned<String>) -> Result<String, Diagnostic> {
    let name = names::rust_type(&written.value);
    let is_passed = |param: &Param| match &param.kind {
        ParamKind::Dtype { generic, .. } => *generic == name,
        _ => false,
    };
    let is_element = |arg: &Arg| match &arg.kind {
        ArgKind::Scalar(element) | ArgKind::Buffer { element, .. } => {
            matches!(element, Element::Varying { generic, .. } if *generic == name)
        }
        _ => false,
    };
    if entry.params.iter().any(is_passed) || entry.signature.args.iter().any(is_element) {
        return Ok(name);
    }
    let message = format!("`{}` is not a dtype that the caller chooses", written.value);
    let remedy = "remove it from the type parameters; it can stay an axis of `matrix`";
    Err(Diagnostic::error(written.span, message, remedy))
}

fn check_output(entry: &Entry, declared: &Declared) -> Result<(), Diagnostic> {
    let Some(Spanned { value: written, span }) = &declared.output else { return Ok(()) };
    let generic = declared.generics.first().map(|generic| &generic.value);
    let all = entry.routes.iter().filter_map(|route| Some(route.computation.as_ref()?.dtypes()));
    let promised =
        |input| if Some(written) == generic { Some(input) } else { Dtype::parse(written) };
    let Some((input, output)) =
        all.clone().find(|&(input, output)| promised(input) != Some(output))
    else {
        return Ok(());
    };
    let remedy = match generic {
        Some(generic) if all.clone().all(|(input, output)| input == output) => {
            format!("write `-> {generic}`")
        }
        _ if all.clone().all(|(_, other)| other == output) => format!("write `-> {output}`"),
        _ => "its type differs among the dtypes, so split the kernel in two".to_owned(),
    };
    let message = format!("for {input} inputs the body gives {output}, not `{written}`");
    Err(Diagnostic::error(*span, message, remedy))
}
