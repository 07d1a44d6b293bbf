//! Renders the stubs, which stand in for the exported instances that a build left out.

use std::collections::HashSet;

use askama::Template;
use kernsmith_plan::text::doc_safe;
use kernsmith_plan::{Plan, Stub, names};

use super::{File, Kind};

/// A `text` may be long, and its start is enough to know it by.
const SHOWN_CHARACTERS: usize = 200;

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
        let cpp = exported.cpp.split_whitespace().collect::<Vec<_>>().join(" ");
        Instance {
            label: doc_safe(&exported.requests[0]),
            cpp: doc_safe(&cpp.chars().take(SHOWN_CHARACTERS).collect::<String>()),
            cause: exported.left_out_by.unwrap_or_default(),
            symbols: stub.symbols.iter().filter(|(name, _)| defined.insert(name)).collect(),
        }
    };
    let instances: Vec<Instance> = plan.stubs.iter().map(instance).collect();
    let has_any = !defined.is_empty();
    has_any.then(|| File::new(path(), Source { banner, plan, instances }.to_string(), Kind::Stubs))
}
