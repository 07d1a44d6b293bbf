//! The Python function of a built-in family's kernel.

use std::collections::{BTreeMap, BTreeSet};

use super::{code, tuple};
use crate::dtype::Dtype;
use crate::plan::{Entry, Role, Route};

pub struct Function<'a> {
    pub inputs: Vec<&'a str>,
    pub optional: Vec<&'a str>,
    /// Python tuples of the function's own arguments.
    pub params: String,
    pub operands: String,
    /// The output dtype of each request that is not built to give its input dtype.
    pub outputs: BTreeMap<String, Dtype>,
}

pub fn function(entry: &Entry) -> Function<'_> {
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
    let (mut outputs, mut plain) = (BTreeMap::new(), BTreeSet::new());
    for route in &entry.routes {
        let Some((input, output)) = route.semantics.as_ref().map(|it| it.dtypes()) else {
            continue;
        };
        let key = request(entry, route, input);
        if input == output {
            plain.insert(key);
        } else {
            let widest = outputs.entry(key).or_insert(output);
            *widest = output.max(*widest);
        }
    }
    outputs.retain(|key, _| !plain.contains(key));
    Function {
        params: tuple(entry.params.iter().map(|param| param.name.clone())),
        operands: tuple(inputs.iter().chain(&optional).map(|name| name.to_string())),
        outputs,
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
    tuple(params.chain([code(input)]))
}
