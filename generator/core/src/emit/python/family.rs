//! The Python function of a built-in family's kernel.

use std::collections::BTreeMap;

use kernsmith_plan::{Entry, KeyValue, Role};
use kernsmith_spec::dtype::Dtype;

use super::{code, tuple};

pub struct Function<'a> {
    pub inputs: Vec<&'a str>,
    pub optional: Vec<&'a str>,
    /// Python tuples of the function's own arguments.
    pub params: String,
    pub operands: String,
    /// The default output dtype of each request, where it is not the input's: the usual one if that
    /// was built, or else the widest.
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
    let mut preferred = BTreeMap::new();
    let built =
        entry.routes.iter().filter_map(|route| Some((&route.keys, route.computation.as_ref()?)));
    // A call that was not recorded must fail, and not take another dtype.
    for (keys, computation) in built.chain(entry.unused.iter().map(|(keys, it)| (keys, it))) {
        let (input, output) = computation.dtypes();
        let rank = (output == computation.usual_output(), output.bits(), output, input);
        let best = preferred.entry(request(entry, keys, input)).or_insert(rank);
        *best = rank.max(*best);
    }
    let converting = preferred.into_iter().filter(|(_, (.., output, input))| output != input);
    let outputs = converting.map(|(key, (.., output, _))| (key, output)).collect();
    Function {
        params: tuple(entry.params.iter().map(|param| param.name.clone())),
        operands: tuple(inputs.iter().chain(&optional).map(|name| name.to_string())),
        outputs,
        inputs,
        optional,
    }
}

/// The names of a route's params, and then the code of its input dtype.
fn request(entry: &Entry, keys: &[KeyValue], input: Dtype) -> String {
    let params = entry.params.iter().filter_map(|param| {
        let key = entry.dispatch.keys.iter().position(|key| key.name == param.name)?;
        Some(format!("{:?}", keys[key].name))
    });
    tuple(params.chain([code(input)]))
}
