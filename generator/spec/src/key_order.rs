//! Refuses a signature whose order would follow that of JSON keys, which many tools sort.

use super::Sources;
use super::reader::find;
use super::yaml::{Entry, Kind, Node};
use crate::diagnostic::{Diagnostic, Spanned};

/// Refuses several default `params` from a JSON file. They are given in the order of their axes.
pub fn unordered_params(sources: &Sources, params: &[Spanned<String>]) -> Option<Diagnostic> {
    let [_, second, ..] = params else { return None };
    if !sources.is_json(second.span) {
        return None;
    }
    let names: Vec<&str> = params.iter().map(|name| name.value.as_str()).collect();
    let line = match sources.is_json(Default::default()) {
        true => format!(r#""params": ["{}"]"#, names.join(r#"", ""#)),
        false => format!("params: [{}]", names.join(", ")),
    };
    Some(Diagnostic::error(
        second.span,
        "JSON keys have no order, so the order of this kernel's parameters is unclear",
        format!("add `{line}` to the kernel"),
    ))
}

/// Returns an error for each kernel of a JSON spec that has several `args` in one object.
pub(super) fn unordered_args(sources: &Sources, root: &Node) -> Vec<Diagnostic> {
    let kernels = find(entries(root), "kernels").map_or(&[][..], entries);
    let keys = kernels.iter().flat_map(|kernel| entries(&kernel.value));
    let all_args = keys.filter(|entry| ["args", "launch_args"].contains(&&*entry.key));
    let has_several = |args: &&Entry| args.value.items().iter().any(|item| entries(item).len() > 1);
    let refuse = |Entry { key, value: args, .. }: &Entry| {
        let object = |entry: &Entry| {
            format!("{{{}: {}}}", sources.text(entry.key_span), sources.text(entry.value.span))
        };
        let objects: Vec<String> = args.items().iter().flat_map(entries).map(object).collect();
        Diagnostic::error(
            args.span,
            "JSON keys have no order, so the order of these arguments is unclear",
            format!("list them: `\"{key}\": [{}]`", objects.join(", ")),
        )
    };
    all_args
        .filter(has_several)
        .filter(|args| sources.is_json(args.value.span))
        .map(refuse)
        .collect()
}

fn entries(node: &Node) -> &[Entry] {
    match &node.kind {
        Kind::Map(entries) => entries,
        _ => &[],
    }
}
