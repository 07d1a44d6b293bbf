//! How each param and argument goes from a Rust signature to the C entry point.

use std::collections::HashSet;

use kernsmith_plan::{Element, Entry, Param, ParamKind, PlainArg, PlainKind, Plan, Signature};
use kernsmith_spec::dtype::Dtype;

use super::{RUNTIME, claim_name};

pub struct Argument {
    pub name: String,
    /// `None` for a dtype, which is a type parameter.
    pub rust_type: Option<String>,
    pub c_type: String,
    /// What `name` is rebound to before the call, if C takes a pointer.
    pub holder: Option<String>,
    pub passed: String,
    /// `None` for a param.
    pub claim: Option<String>,
    /// `mut T[rows * cols]`, for a buffer.
    pub declared: Option<String>,
}

impl Argument {
    pub fn is_buffer(&self) -> bool {
        self.declared.is_some()
    }

    fn by_value(name: String, kind: &str) -> Argument {
        Argument {
            passed: name.clone(),
            name,
            rust_type: Some(kind.into()),
            c_type: kind.into(),
            holder: None,
            claim: None,
            declared: None,
        }
    }

    fn by_pointer(name: String, rust_type: String, holder: String) -> Argument {
        Argument {
            rust_type: Some(rust_type),
            holder: Some(holder),
            passed: format!("{name}.pointer()"),
            claim: Some(format!("{name}.claim()")),
            ..Argument::by_value(name, "*const ::core::ffi::c_void")
        }
    }
}

pub fn of(plan: &Plan, entry: &Entry) -> Vec<Argument> {
    // A parameter cannot shadow a constant or a variant, such as the user's `N` or `Ok`.
    let mut taken: HashSet<String> = ["stream", "workspace"].map(String::from).into();
    let mut name = |written: &str| claim_name(&written.to_ascii_lowercase(), &mut taken);
    let mut all: Vec<Argument> =
        entry.params.iter().map(|each| param(plan, each, name(&each.name))).collect();
    if let Signature::Plain(plain) = &entry.signature {
        all.extend(plain.args.iter().map(|arg| argument(entry, arg, name(&arg.name))));
    }
    all
}

fn param(plan: &Plan, param: &Param, name: String) -> Argument {
    let (rust_type, passed) = match &param.kind {
        ParamKind::Int => return Argument::by_value(name, "i64"),
        ParamKind::Bool => return Argument::by_value(name, "bool"),
        ParamKind::Name(index) => {
            (Some(format!("self::{}", plan.enums[*index].rust)), format!("{name} as i32"))
        }
        ParamKind::Dtype { generic, .. } => (None, format!("_abi::dtype::<{generic}>()")),
    };
    Argument { rust_type, passed, ..Argument::by_value(name, "i32") }
}

fn argument(entry: &Entry, arg: &PlainArg, name: String) -> Argument {
    match &arg.kind {
        PlainKind::Value(dtype) => Argument {
            claim: Some("_abi::Claim::NOTHING".into()),
            // CUDA has only 64-bit hosts.
            ..Argument::by_value(
                name,
                entry.rust.pointer_sized.get(&arg.name).unwrap_or(&dtype.name()),
            )
        },
        PlainKind::Scalar(element) => {
            let rust_type = match spell(entry, element).1 {
                Spelling::Type(path) => path,
                Spelling::Bound(path) => format!("impl {path}"),
            };
            let holder = format!("_abi::Host::new({name})");
            Argument::by_pointer(name, rust_type, holder)
        }
        PlainKind::Buffer { element, mutable, length } => {
            let (shown, spelling) = spell(entry, element);
            let constraint = match spelling {
                Spelling::Type(path) => format!("Element = {path}"),
                Spelling::Bound(path) => format!("Element: {path}"),
            };
            let (prefix, kind, acquire) =
                if *mutable { ("mut ", "BufferMut", "write") } else { ("", "Buffer", "read") };
            let rust_type = format!("&{prefix}impl {RUNTIME}::{kind}<{constraint}>");
            let holder = format!("_abi::{acquire}({:?}, stream, {name})?", arg.name);
            let declared = Some(format!("{prefix}{shown}[{length}]"));
            Argument { declared, ..Argument::by_pointer(name, rust_type, holder) }
        }
        PlainKind::Struct { rust } => {
            let pointee = rust.as_deref().unwrap_or("impl ?::core::marker::Sized");
            let holder = format!("_abi::Struct({name})");
            Argument::by_pointer(name, format!("&{pointee}"), holder)
        }
    }
}

enum Spelling {
    Type(String),
    /// A trait that one type has, where that type is in a crate which the user may not have.
    Bound(String),
}

/// As the documentation shows it, and as code does.
fn spell<'a>(entry: &'a Entry, element: &'a Element) -> (&'a str, Spelling) {
    let generic = match element {
        Element::Fixed(dtype) => return (dtype.name(), spell_fixed(*dtype)),
        Element::Varying { generic, .. } => generic,
        Element::Param(index) => match &entry.params[*index].kind {
            ParamKind::Dtype { generic, .. } => generic,
            _ => unreachable!("an element's param is a dtype"),
        },
    };
    (generic, Spelling::Type(generic.clone()))
}

fn spell_fixed(dtype: Dtype) -> Spelling {
    let name = dtype.name();
    let capitalised = name[..1].to_ascii_uppercase() + &name[1..];
    match dtype {
        Dtype::F16 | Dtype::Bf16 | Dtype::Cf32 | Dtype::Cf64 => {
            Spelling::Bound(format!("{RUNTIME}::abi::{capitalised}"))
        }
        Dtype::E4m3 | Dtype::E5m2 => Spelling::Type(format!("{RUNTIME}::{capitalised}")),
        _ => Spelling::Type(name.into()),
    }
}
