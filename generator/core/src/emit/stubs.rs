//! Renders the stubs, which stand in for the exported instances that a build left out.

use std::collections::HashSet;

use askama::Template;
use kernsmith_plan::text::{doc_safe, shown_on_one_line};
use kernsmith_plan::{Plan, Stub, names};

use super::{File, Kind};

#[derive(Template)]
#[template(path = "cuda/stubs.cu", escape = "none")]
struct Source<'a> {
    banner: &'a str,
    plan: &'a Plan,
    instances: Vec<Instance<'a>>,
}

/// The texts are safe in a string literal.
struct Instance<'a> {
    label: String,
    cpp: String,
    cause: &'a str,
    symbols: Vec<&'a (String, bool)>,
}

pub fn path() -> String {
    format!("src/{}.cu", names::STUBS)
}

pub(super) fn file<'a>(plan: &'a Plan, banner: &'a str) -> Option<File> {
    let mut defined = HashSet::new();
    let instance = |stub: &'a Stub| {
        let exported = &plan.exported[stub.instance];
        Instance {
            label: doc_safe(&exported.requests[0]),
            cpp: doc_safe(&shown_on_one_line(&exported.cpp)),
            cause: exported.left_out_by.unwrap_or_default(),
            symbols: stub.symbols.iter().filter(|(name, _)| defined.insert(name)).collect(),
        }
    };
    let instances: Vec<Instance> = plan.stubs.iter().map(instance).collect();
    let has_any = !defined.is_empty();
    has_any.then(|| File::new(path(), Source { banner, plan, instances }.to_string(), Kind::Stubs))
}
