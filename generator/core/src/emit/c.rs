//! An entry point's functions, as C declares them.

use kernsmith_plan::{Element, Entry, Param, ParamKind, PlainKind, Role, Signature};

/// The types and names of the params and args, which every function of an entry starts with.
pub(super) fn parameters(entry: &Entry) -> Vec<(String, &str)> {
    let params = entry.params.iter().map(|param| (param_type(param).to_owned(), &*param.name));
    let args: Vec<(String, &str)> = match &entry.signature {
        Signature::Tensors(tensors) => {
            let kind = |role| match role {
                Role::Integer => "int32_t",
                Role::Geometry => "const ks_conv*",
                _ => "const ks_tensor*",
            };
            tensors.args.iter().map(|arg| (kind(arg.role).to_owned(), &*arg.name)).collect()
        }
        Signature::Plain(plain) => {
            plain.args.iter().map(|arg| (arg_type(&arg.kind), &*arg.name)).collect()
        }
        Signature::Address { .. } => Vec::new(),
    };
    params.chain(args).collect()
}

/// As the header declares them. A name with a capital letter may be a macro in the caller's file,
/// so it stands in a comment.
pub(super) fn declared_parameters(entry: &Entry) -> Vec<(String, String)> {
    let shown = |name: &str| match name.contains(char::is_uppercase) {
        true => format!("/* {name} */"),
        false => name.to_owned(),
    };
    parameters(entry).into_iter().map(|(c_type, name)| (c_type, shown(name))).collect()
}

/// What the declarations cannot say.
pub(super) fn notes(entry: &Entry) -> Vec<String> {
    let Signature::Plain(plain) = &entry.signature else { return Vec::new() };
    let describe = |element: &Element| match element {
        Element::Fixed(dtype) => dtype.to_string(),
        Element::Param(index) => format!("`{}`", entry.params[*index].name),
        Element::Varying { .. } => "the instance's type".into(),
    };
    let notes = plain.args.iter().filter_map(|arg| {
        let note = match &arg.kind {
            PlainKind::Value(_) => return None,
            PlainKind::Scalar(element) => {
                format!("one value of {} in host memory", describe(element))
            }
            PlainKind::Buffer { element, length, .. } => {
                format!("`{length}` elements of {} in device memory", describe(element))
            }
            PlainKind::Struct { .. } => "the C++ struct, in host memory".into(),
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

fn arg_type(kind: &PlainKind) -> String {
    match kind {
        PlainKind::Value(dtype) => dtype.c().unwrap_or("void").to_owned(),
        PlainKind::Scalar(_) | PlainKind::Struct { .. } => "const void*".to_owned(),
        PlainKind::Buffer { element, mutable, .. } => {
            let pointee = if let Element::Fixed(dtype) = element { dtype.c() } else { None };
            format!("{}{}*", if *mutable { "" } else { "const " }, pointee.unwrap_or("void"))
        }
    }
}
