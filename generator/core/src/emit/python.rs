//! The Python module: the shared runtime, and then a function per kernel.

use std::collections::BTreeMap;

use askama::Template;

use super::MARKER;
use crate::dtype::Dtype;
use crate::family::Semantics;
use crate::plan::{Entry, Plan, Role, Route};

const RUNTIME: &str = include_str!("../../templates/python/runtime.py");

#[derive(Template)]
#[template(path = "python/module.py.j2", escape = "none")]
struct Module<'a> {
    marker: &'a str,
    runtime: &'a str,
    plan: &'a Plan,
    functions: Vec<Function<'a>>,
}

struct Function<'a> {
    entry: &'a Entry,
    inputs: Vec<&'a str>,
    optional: Vec<&'a str>,
    /// Python tuples of the function's own arguments.
    params: String,
    operands: String,
    /// The routes whose output dtype is not their input dtype.
    outputs: BTreeMap<String, Dtype>,
}

pub fn render(plan: &Plan) -> String {
    let functions = plan.entries.iter().map(function).collect();
    Module { marker: MARKER, runtime: RUNTIME, plan, functions }.to_string()
}

fn function(entry: &Entry) -> Function<'_> {
    let names = |role| -> Vec<&str> {
        entry
            .signature
            .tensors()
            .iter()
            .filter(|arg| arg.role == role)
            .map(|arg| arg.name.as_str())
            .collect()
    };
    let (inputs, optional) = (names(Role::Input), names(Role::OptionalScalar));
    let converting = entry.routes.iter().filter_map(|route| {
        let Semantics::Elementwise(formula) = route.semantics.as_ref()?;
        (formula.output != formula.input)
            .then(|| (request(entry, route, formula.input), formula.output))
    });
    Function {
        entry,
        params: tuple(entry.params.iter().map(|param| param.name.clone())),
        operands: tuple(inputs.iter().chain(&optional).map(|name| name.to_string())),
        outputs: converting.collect(),
        inputs,
        optional,
    }
}

/// The names of a route's params, and then the code of its input dtype.
fn request(entry: &Entry, route: &Route, input: Dtype) -> String {
    let params = entry.params.iter().filter_map(|param| {
        let key = entry.dispatch.keys.iter().position(|key| key.name == param.name)?;
        Some(format!("{:?}", route.keys[key].name))
    });
    tuple(params.chain([format!("0x{:04X}", input.code())]))
}

fn tuple(items: impl Iterator<Item = String>) -> String {
    match items.collect::<Vec<_>>().as_slice() {
        [only] => format!("({only},)"),
        items => format!("({})", items.join(", ")),
    }
}
