//! Renders the Rust bindings: functions over `kernsmith-runtime`, and a trait per set of declared
//! dtypes.

mod arguments;
mod bounds;
mod buffer_calls;
mod function;
mod tensor_calls;

use std::collections::HashSet;

use askama::Template;
use kernsmith_plan::{Entry, Plan, names};

use self::bounds::Bound;
use self::function::Function;
use super::MARKER;

const RUNTIME: &str = "::kernsmith_runtime";

#[derive(Template)]
#[template(path = "rust/library.rs.j2", escape = "none")]
struct Library<'a> {
    marker: &'a str,
    plan: &'a Plan,
    bounds: Vec<(&'a Entry, Bound<'a>)>,
    functions: Vec<Function>,
}

pub fn render(plan: &Plan) -> String {
    let mut types: HashSet<String> = plan.enums.iter().map(|names| names.rust.clone()).collect();
    let (mut bounds, mut functions) = (Vec::new(), vec![Function::prepare(&plan.name)]);
    for entry in &plan.entries {
        let own = bounds::of(entry, &mut types);
        functions.extend(match entry.signature.takes_tensors() {
            true => tensor_calls::functions(plan, entry, &own),
            false => buffer_calls::functions(plan, entry, &own),
        });
        bounds.extend(own.into_iter().map(|bound| (entry, bound)));
    }
    Library { marker: MARKER, plan, bounds, functions }.to_string()
}

/// Appends underscores to `wanted` until it is not in `taken`, and adds it there.
fn claim_name(wanted: &str, taken: &mut HashSet<String>) -> String {
    let mut name = names::function(wanted);
    while !taken.insert(name.clone()) {
        name.push('_');
    }
    name
}
