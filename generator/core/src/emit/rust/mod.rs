//! The Rust bindings: functions over `kernsmith-runtime`, and a trait per set of declared dtypes.

mod arguments;
mod bounds;

use std::collections::HashSet;

use askama::Template;
use kernsmith_plan::{Convention, Entry, PlainKind, Plan, Role, Signature, names};

use self::arguments::Argument;
use self::bounds::Bound;
use super::MARKER;

const RUNTIME: &str = "::kernsmith_runtime";

#[derive(Template)]
#[template(path = "rust/library.rs.j2", escape = "none")]
struct Library<'a> {
    marker: &'a str,
    plan: &'a Plan,
    kernels: Vec<Kernel<'a>>,
}

struct Kernel<'a> {
    entry: &'a Entry,
    /// For a user's template, one per type parameter. A family has one, for its inputs.
    bounds: Vec<Bound<'a>>,
    /// The params, and then the arguments of a user's template.
    arguments: Vec<Argument>,
}

pub fn render(plan: &Plan) -> String {
    let mut types: HashSet<String> = plan.enums.iter().map(|names| names.rust.clone()).collect();
    let kernels = plan.entries.iter().map(|entry| Kernel {
        entry,
        bounds: bounds::of(entry, &mut types),
        arguments: arguments::of(plan, entry),
    });
    Library { marker: MARKER, plan, kernels: kernels.collect() }.to_string()
}

impl Kernel<'_> {
    /// `<T: self::AxpyT>`
    fn generics(&self) -> String {
        let bounded = |bound: &Bound| format!("{}: self::{}", bound.generic, bound.name);
        let list: Vec<String> = self.bounds.iter().map(bounded).collect();
        if list.is_empty() { String::new() } else { format!("<{}>", list.join(", ")) }
    }

    fn has_buffers(&self) -> bool {
        self.arguments.iter().any(Argument::is_buffer)
    }

    fn has_structs(&self) -> bool {
        matches!(&self.entry.signature, Signature::Plain(plain)
            if plain.args.iter().any(|arg| matches!(arg.kind, PlainKind::Struct { .. })))
    }
}

/// `wanted`, with as many underscores after it as make it new.
fn claim_name(wanted: &str, taken: &mut HashSet<String>) -> String {
    let mut name = names::function(wanted);
    while !taken.insert(name.clone()) {
        name.push('_');
    }
    name
}
