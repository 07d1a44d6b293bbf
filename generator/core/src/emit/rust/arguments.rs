//! Describes how each param and argument goes from a Rust signature to the C entry point.

use std::collections::HashSet;

use kernsmith_plan::{
    Accepts, Arg, ArgKind, Element, Entry, Extra, GivenExtent, Output, Param, ParamKind, Plan,
};
use kernsmith_spec::dtype::Dtype;

use super::bounds::Bound;
use super::{RUNTIME, claim_name};

pub struct Argument {
    pub name: String,
    /// This is `None` if the caller passes no value, as for a dtype, which is a type parameter.
    pub rust_type: Option<String>,
    pub c_type: String,
    /// If C takes a pointer, `name` is rebound to this before the call.
    holder: Option<String>,
    pub passed: String,
    /// The library checks a plain buffer, a scalar or a struct against this `Claim`.
    pub claim: Option<String>,
    /// A buffer's documentation shows this, such as `mut T[rows * cols]`.
    pub declared: Option<String>,
}

impl Argument {
    pub fn parameter(&self) -> Option<String> {
        Some(format!("{}: {}", self.name, self.rust_type.as_ref()?))
    }

    /// These lines make the argument ready to pass.
    pub fn acquisition(&self) -> String {
        let name = &self.name;
        let is_lent = self.holder.as_ref().is_some_and(|it| it.contains("&mut "));
        let mutable = if is_lent { format!("let mut {name} = {name};\n") } else { String::new() };
        self.holder.iter().fold(mutable, |lines, holder| format!("{lines}let {name} = {holder};\n"))
    }

    /// Passes null for a buffer, to a call that only sizes the workspace.
    pub fn leave_out(&mut self) {
        (self.rust_type, self.holder) = (None, None);
        self.passed = "::core::ptr::null()".into();
        self.claim = Some("_abi::Claim::NOTHING".into());
    }

    fn tensor(name: String, rust_type: String, holder: String) -> Argument {
        Argument {
            rust_type: Some(rust_type),
            holder: Some(holder),
            passed: format!("{name}.tensor().as_ref()"),
            ..Argument::by_value(name, "::core::option::Option<&_abi::Tensor<'_>>")
        }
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

/// Converts the params, and then the args. `bounds` are the traits of the input tensors' dtypes: the
/// usual one, and then one for each of `Signature::input_groups`.
pub fn of(plan: &Plan, entry: &Entry, bounds: &[Bound]) -> Vec<Argument> {
    // A parameter cannot shadow a constant or a variant, such as the user's `N` or `Ok`.
    let mut taken: HashSet<String> = ["stream", "workspace"].map(String::from).into();
    let mut name = |written: &str| claim_name(&written.to_ascii_lowercase(), &mut taken);
    let mut all: Vec<Argument> =
        entry.params.iter().map(|each| param(plan, each, name(&each.name))).collect();
    let args = &entry.signature.args;
    let first_input = args.iter().position(|arg| matches!(arg.kind, ArgKind::Input { .. }));
    for (index, arg) in args.iter().enumerate() {
        // A second matrix may have another dtype than the first, as i8 has beside u8.
        let is_bound = Some(index) == first_input || !arg.takes_packed();
        let mut groups = entry.signature.input_groups.iter();
        let place = groups.position(|it| it.inputs.contains(&arg.name)).map_or(0, |at| at + 1);
        let bound = bounds.get(place).filter(|_| is_bound).map(|bound| &*bound.name);
        all.push(argument(entry, args, arg, name(&arg.name), bound));
    }
    all
}

/// Takes the integers that a view's shape gives out of the signature.
pub fn with_given_extents(entry: &Entry, mut all: Vec<Argument>) -> Vec<Argument> {
    for &GivenExtent { integer, buffer, axis } in &entry.signature.given_extents {
        let shape = entry.signature.args[buffer - entry.params.len()].shape();
        let (view, rank) = (all[buffer].name.clone(), shape.map_or(0, |it| it.rank));
        let Argument { name, rust_type, passed, .. } = &mut all[integer];
        (*rust_type, *passed) = (None, format!("{view}.extent({name:?}, {axis}, {rank})?"));
    }
    all
}

pub fn of_extra(entry: &Entry, Extra { args, .. }: &Extra) -> Vec<Argument> {
    args.iter().map(|arg| argument(entry, args, arg, arg.name.clone(), None)).collect()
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

fn input(name: String, accepts: Accepts, output: &str, bound: Option<&str>) -> Argument {
    let constraint = |what| bound.map_or(String::new(), |it| format!(", {what}: self::{it}"));
    let rust_type = match accepts {
        Accepts::HostScalar => {
            let holder = format!("_abi::optional_scalar({name})");
            let rust_type = format!("::core::option::Option<{RUNTIME}::Scalar>");
            return Argument::tensor(name, rust_type, holder);
        }
        Accepts::TensorOrPacked => format!("impl {RUNTIME}::Matrix<S{}>", constraint("Dtype")),
        Accepts::TensorOfOtherDtype => format!("impl {RUNTIME}::Source<S>"),
        _ => format!("impl {RUNTIME}::Input<S{}>", constraint("Element<O::Element>")),
    };
    let holder = format!("_abi::input(stream, &{name}, &{output})?");
    Argument::tensor(name, rust_type, holder)
}

/// `all` are all the args of the function. If it takes tensors, the first is the main output.
fn argument(entry: &Entry, all: &[Arg], arg: &Arg, name: String, bound: Option<&str>) -> Argument {
    match &arg.kind {
        ArgKind::Input { accepts, .. } => input(name, *accepts, &all[0].name, bound),
        ArgKind::Output(output) => {
            let rust_type = match output {
                Output::Optional | Output::Flag => format!("impl {RUNTIME}::OptionalOutput<S>"),
                Output::MaybePacked => format!("impl {RUNTIME}::MatrixMut<S>"),
                // `InPlace` has the main output's dtype, so an `Input` must be able to name that.
                _ if arg.name == all[0].name && !all.iter().any(Arg::takes_packed) => "O".into(),
                _ => format!("impl {RUNTIME}::Output<S>"),
            };
            let holder = format!("_abi::output(stream, &mut {name})?");
            Argument::tensor(name, rust_type, holder)
        }
        ArgKind::Flags(_) => Argument::by_value(name, "i32"),
        ArgKind::Axes => Argument {
            rust_type: Some("::core::option::Option<&[i32]>".into()),
            holder: Some(format!("_abi::axes({name})?")),
            passed: format!("{name}.as_ref()"),
            ..Argument::by_value(name, "::core::option::Option<&_abi::Axes>")
        },
        ArgKind::Fields(fields) => Argument {
            passed: format!("&{name}"),
            ..Argument::by_value(name, &format!("&{}", fields.rust_type))
        },
        ArgKind::Value(dtype) => Argument {
            claim: Some("_abi::Claim::NOTHING".into()),
            // CUDA has only 64-bit hosts, so `usize` and `isize` have 64 bits.
            ..Argument::by_value(
                name,
                entry.rust.pointer_sized.get(&arg.name).unwrap_or(&dtype.name()),
            )
        },
        ArgKind::Scalar(element) => {
            let rust_type = match spell(entry, element).1 {
                Spelling::Type(path) => path,
                Spelling::Bound(path) => format!("impl {path}"),
            };
            let holder = format!("_abi::Host::new({name})");
            Argument::by_pointer(name, rust_type, holder)
        }
        ArgKind::Buffer { element, mutable, length, shape } => {
            let (shown, spelling) = spell(entry, element);
            let constraint = match spelling {
                Spelling::Type(path) => format!("Element = {path}"),
                Spelling::Bound(path) => format!("Element: {path}"),
            };
            let (prefix, kind, acquire) =
                if *mutable { ("mut ", "BufferMut", "write") } else { ("", "Buffer", "read") };
            let buffer = format!("impl {RUNTIME}::{kind}<{constraint}>");
            let view = if *mutable { "ViewMut" } else { "View" };
            let (rust_type, suffix) = match shape {
                Some(_) => (format!("{RUNTIME}::{view}<'_, {buffer}>"), "_view"),
                None => (format!("&{prefix}{buffer}"), ""),
            };
            let holder = format!("_abi::{acquire}{suffix}({:?}, stream, {name})?", arg.name);
            let declared = Some(format!("{prefix}{shown}[{length}]"));
            Argument { declared, ..Argument::by_pointer(name, rust_type, holder) }
        }
        ArgKind::Struct { rust, mutable } => {
            let pointee = rust.as_deref().unwrap_or("impl ?::core::marker::Sized");
            let (prefix, constructor) = if *mutable { ("mut ", "written") } else { ("", "read") };
            let holder = format!("_abi::Struct::{constructor}({name})");
            Argument::by_pointer(name, format!("&{prefix}{pointee}"), holder)
        }
    }
}

enum Spelling {
    Type(String),
    /// The type is named through a trait that only it has, because it is in a crate which the user
    /// may not depend on.
    Bound(String),
}

/// Returns an element's type as the documentation shows it, and as the code spells it.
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
