//! Turns a template's `args` into the signature of its entry points.

use std::collections::{BTreeSet, HashMap};

use kernsmith_spec::diagnostic::{Diagnostic, Spanned, Wording, example};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::eval::eval_checked;
use kernsmith_spec::expr::runtime::Variable;
use kernsmith_spec::expr::{Expr, Kind, Scope, Value};
use kernsmith_spec::{Argument, ArgumentKind, Form, wording};

use super::keys::{self, Keys};
use super::{Result, Subject, shapes};
use crate::{Arg, ArgKind, Element, ParamKind, Shape, Signature, names};

/// Returns the arguments that expressions can read.
pub(super) fn variables(subject: &Subject) -> Vec<Variable> {
    let variable = |argument: &Argument| {
        let ArgumentKind::Scalar(element) = &argument.kind else { return None };
        let name = argument.name.value.clone();
        let dtype = by_value(subject, element)?;
        Some(Variable { cpp: names::own_argument(&name), name, dtype })
    };
    subject.template.args.iter().filter_map(variable).collect()
}

pub(super) fn signature(subject: &Subject, keys: &Keys) -> Result<Signature> {
    let template = subject.template;
    if template.form == Form::Global && template.launch.is_none() {
        return Ok(Signature { gives_address: true, is_safe: true, ..Signature::default() });
    }
    let mut generics = Generics::new(keys);
    let mut args: Vec<Arg> = Vec::new();
    for argument in &template.args {
        let kind = match &argument.kind {
            ArgumentKind::Scalar(written) => match by_value(subject, written) {
                Some(dtype) => ArgKind::Value(dtype),
                None if argument.is_for_launch => {
                    let message = "an expression cannot read a scalar of this type";
                    return Err(Diagnostic::error(
                        argument.span,
                        message,
                        "use a bool, an integer, f32 or f64",
                    ));
                }
                None => ArgKind::Scalar(element(subject, keys, written, &mut generics)?),
            },
            ArgumentKind::Buffer { element: written, length, mutable, shape } => ArgKind::Buffer {
                element: element(subject, keys, written, &mut generics)?,
                mutable: *mutable,
                length: subject.written(length.span),
                shape: shape
                    .as_ref()
                    .map(|it| Shape { rank: it.extents.len(), is_output: it.is_output }),
            },
            ArgumentKind::Struct { rust, mutable, .. } => {
                ArgKind::Struct { rust: rust.clone(), mutable: *mutable }
            }
            ArgumentKind::Workspace(_) | ArgumentKind::Stream => continue,
        };
        let name = names::own_argument(&argument.name.value);
        let clash = |message: String, remedy: Wording| {
            Err(Diagnostic::error(argument.name.span, message, remedy))
        };
        if keys.params.iter().any(|param| param.name == name) {
            let remedy =
                wording!("rename one, or add {}", example(&format!("select: {{{name}: {name}}}")));
            return clash(
                format!("`{name}` is both an argument and an axis that the caller passes"),
                remedy,
            );
        } else if args.iter().any(|other| other.name == name) {
            return clash(
                format!("two arguments would both be called `{name}`"),
                "rename one".into(),
            );
        }
        args.push(Arg { written: argument.name.value.clone(), name, kind, default: None });
    }
    Ok(Signature {
        has_workspace: template.args.iter().any(|it| matches!(it.kind, ArgumentKind::Workspace(_))),
        given_extents: shapes::given_extents(subject, keys, &args),
        args,
        is_safe: template.safe.is_some(),
        ..Signature::default()
    })
}

/// Maps the pointer-sized types to 64-bit dtypes, since Kernsmith runs only on 64-bit Linux.
pub(super) fn size_type(element: &Expr) -> Option<Dtype> {
    let Kind::Name(name) = &element.kind else { return None };
    match name.as_str() {
        "usize" | "size_t" => Some(Dtype::U64),
        "isize" | "ptrdiff_t" | "ssize_t" => Some(Dtype::I64),
        _ => None,
    }
}

pub(super) fn dtype(element: &Expr, scope: &dyn Scope) -> Result<Dtype> {
    if let Some(dtype) = size_type(element) {
        return Ok(dtype);
    }
    match eval_checked(element, scope)? {
        Value::Dtype(dtype, _) if dtype.bits() >= 8 => Ok(dtype),
        Value::Dtype(dtype, _) => Err(Diagnostic::error(
            element.span,
            format!("an argument cannot be of {dtype}, which is smaller than a byte"),
            "declare it as `u8`, with its length in bytes",
        )),
        other => Err(Diagnostic::error(
            element.span,
            format!("an argument's type must be a dtype, not {}", other.describe()),
            "use a dtype or an axis of dtypes, or `cpp(\"Type\")` for a struct",
        )),
    }
}

fn reads_an_axis(subject: &Subject, element: &Expr) -> bool {
    element.free_names().iter().any(|name| subject.rows.vocabulary.is_axis(name.value))
}

/// Returns the dtype of a scalar that is passed by value: one that C has, and that is the same in
/// every row.
fn by_value(subject: &Subject, element: &Expr) -> Option<Dtype> {
    let dtype = dtype(element, &subject.rows.vocabulary.without_row()).ok()?;
    (!reads_an_axis(subject, element) && dtype.c().is_some()).then_some(dtype)
}

fn element(
    subject: &Subject,
    keys: &Keys,
    written: &Expr,
    generics: &mut Generics,
) -> Result<Element> {
    let rows = subject.rows;
    if !reads_an_axis(subject, written) {
        return dtype(written, &rows.vocabulary.without_row()).map(Element::Fixed);
    }
    let mut declared = BTreeSet::new();
    if let Kind::Name(axis) = &written.kind {
        let param = keys.position(axis).and_then(|index| Some((index, keys.params.get(index)?)));
        if let Some((index, _)) =
            param.filter(|(_, param)| matches!(param.kind, ParamKind::Dtype { .. }))
        {
            return Ok(Element::Param(index));
        }
        let values: Vec<Spanned<Value>> = rows.declared(subject.kernel, axis);
        declared.extend(keys::dtypes(&values).into_iter().filter(|dtype| dtype.bits() >= 8));
    } else {
        declared.extend(rows.all().filter_map(|row| dtype(written, &rows.vocabulary.of(row)).ok()));
    }
    let generic = generics.name(&subject.written(written.span));
    Ok(Element::Varying { generic, declared: declared.into_iter().collect() })
}

/// Collects Rust's type parameters: one for each way that a varying type is written.
struct Generics {
    by_text: HashMap<String, String>,
    taken: BTreeSet<String>,
}

impl Generics {
    fn new(keys: &Keys) -> Self {
        let taken =
            keys.axes[..keys.params.len()].iter().map(|axis| names::rust_type(&axis.key.name));
        Generics { by_text: HashMap::new(), taken: taken.collect() }
    }

    fn name(&mut self, written: &str) -> String {
        let name = self.by_text.entry(written.to_owned()).or_insert_with(|| {
            let is_path = written.chars().all(|c| c.is_ascii_alphanumeric() || "._:".contains(c));
            let mut name = names::rust_type(if is_path { written } else { "element" });
            while !self.taken.insert(name.clone()) {
                name = format!("{name}{}", self.taken.len());
            }
            name
        });
        name.clone()
    }
}
