//! The Python module: the parts of the runtime that it needs, and then a function per kernel.

mod build_note;
mod family;
mod plain;
mod runtime;

use askama::Template;
use kernsmith_plan::{Convention, Param, ParamKind, Plan, Signature, names};
use kernsmith_spec::dtype::Dtype;

pub(super) use self::build_note::stamp;
use self::runtime::Runtime;
use super::MARKER;

#[derive(Template)]
#[template(path = "python/module.py.j2", escape = "none")]
struct Module<'a> {
    marker: &'a str,
    build: &'a str,
    runtime: Runtime,
    plan: &'a Plan,
    has_dtype_params: bool,
}

/// `build` is what `stamp` gave.
pub(super) fn render(plan: &Plan, build: &str) -> String {
    let mut params = plan.entries.iter().flat_map(|entry| &entry.params);
    let has_dtype_params = params.any(|param| matches!(param.kind, ParamKind::Dtype { .. }));
    Module { marker: MARKER, build, runtime: Runtime::of(plan), plan, has_dtype_params }.to_string()
}

fn code(dtype: Dtype) -> String {
    format!("0x{:04X}", dtype.code())
}

fn serves_a_template(plan: &Plan, enumeration: &usize) -> bool {
    let templates = plan.entries.iter().filter(|entry| entry.signature.tensors().is_empty());
    templates.flat_map(|entry| &entry.params).any(|param| param.enum_index() == Some(*enumeration))
}

/// A dict of the names that a family's param takes.
fn choices(param: &Param) -> String {
    let entry = |word: &String| format!("        {word:?}: {},\n", names::code(word));
    format!("{{\n{}    }}", param.words.iter().map(entry).collect::<String>())
}

fn tuple(items: impl Iterator<Item = String>) -> String {
    match items.collect::<Vec<_>>().as_slice() {
        [only] => format!("({only},)"),
        items => format!("({})", items.join(", ")),
    }
}
