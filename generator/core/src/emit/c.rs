//! Spells the C declarations of an entry point's functions.

use kernsmith_plan::{Arg, ArgKind, Element, Entry, Param, ParamKind};

/// Each pair is the type and the name of a parameter of a C function.
pub(super) type Parameters = Vec<(String, String)>;

/// Returns the parameters that every function of an entry starts with: its params, and then its
/// args.
pub(super) fn parameters(entry: &Entry) -> Parameters {
    let params = entry.params.iter().map(|it| (param_type(it).to_owned(), it.name.clone()));
    params.chain(of_args(&entry.signature.args)).collect()
}

pub(super) fn of_args(args: &[Arg]) -> Parameters {
    args.iter().map(|arg| (arg_type(&arg.kind), arg.name.clone())).collect()
}

/// Returns the parameters as the header declares them. A name with a capital letter may be a macro
/// in the caller's file, so it stands in a comment.
pub(super) fn declared_parameters(entry: &Entry) -> Parameters {
    let shown = |name: String| match name.contains(char::is_uppercase) {
        true => format!("/* {name} */"),
        false => name,
    };
    parameters(entry).into_iter().map(|(c_type, name)| (c_type, shown(name))).collect()
}

pub(super) fn count_outputs(args: &[Arg]) -> usize {
    args.iter().filter(|arg| arg.is_output()).count()
}

/// These lines of the header's comment say what a prototype cannot.
pub(super) fn notes(entry: &Entry) -> Vec<String> {
    let describe = |element: &Element| match element {
        Element::Fixed(dtype) => dtype.to_string(),
        Element::Param(index) => format!("`{}`", entry.params[*index].name),
        Element::Varying { .. } => "the instance's type".into(),
    };
    let notes = entry.signature.args.iter().filter_map(|arg| {
        let note = match &arg.kind {
            ArgKind::Scalar(element) => {
                format!("one value of {} in host memory", describe(element))
            }
            ArgKind::Buffer { element, length, shape: Some(_), .. } => {
                format!("`[{length}]` of {} in device memory, without gaps", describe(element))
            }
            ArgKind::Buffer { element, length, .. } => {
                format!("`{length}` elements of {} in device memory", describe(element))
            }
            ArgKind::Struct { .. } => "the C++ struct, in host memory".into(),
            _ => return None,
        };
        Some(format!("{}: {note}", arg.name))
    });
    notes.collect()
}

fn param_type(param: &Param) -> &'static str {
    match param.kind {
        ParamKind::Name(_) => "int32_t",
        ParamKind::Dtype { .. } => "ks_dtype",
        ParamKind::Int => "int64_t",
        ParamKind::Bool => "bool",
    }
}

fn arg_type(kind: &ArgKind) -> String {
    match kind {
        ArgKind::Value(dtype) => dtype.c().unwrap_or("void").to_owned(),
        ArgKind::Struct { mutable: true, .. } => "void*".to_owned(),
        ArgKind::Scalar(_) | ArgKind::Struct { .. } => "const void*".to_owned(),
        ArgKind::Input { .. } | ArgKind::Output(_) => "const ks_tensor*".to_owned(),
        ArgKind::Flags(_) => "int32_t".to_owned(),
        ArgKind::Axes => "const ks_axes*".to_owned(),
        ArgKind::Fields(fields) => format!("const {}*", fields.c_type),
        ArgKind::Buffer { element, mutable, .. } => {
            let pointee = if let Element::Fixed(dtype) = element { dtype.c() } else { None };
            format!("{}{}*", if *mutable { "" } else { "const " }, pointee.unwrap_or("void"))
        }
    }
}
