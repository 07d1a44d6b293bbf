//! A kernel's entry point, and its table of routes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::instances::Instances;
use super::rows::Row;
use super::{Entry, KeyValue, Route, names};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::family::{Lowered, Request};
use crate::spec::Kernel;

pub(super) fn entry<'a>(
    library: &str,
    kernel: &'a Kernel,
    lowered: Lowered<'a>,
    instances: &mut Instances<'a>,
) -> Entry {
    let mut routes: BTreeMap<(Vec<KeyValue>, usize), Route> = BTreeMap::new();
    for Request { row, keys, instantiation, detail, semantics } in lowered.requests {
        if row.trimmed {
            continue;
        }
        let instance = instances.request(library, kernel, row, instantiation);
        let route = routes.entry((keys.clone(), instance)).or_insert(Route {
            keys,
            instance,
            archs: Vec::new(),
            detail,
            semantics,
        });
        route.archs.extend(&row.archs);
        route.archs.sort();
        route.archs.dedup();
    }
    let mut routes: Vec<Route> = routes.into_values().collect();
    routes.sort_by(|a, b| {
        (&a.keys, Reverse(a.archs.last())).cmp(&(&b.keys, Reverse(b.archs.last())))
    });

    let mut doc = lowered.doc;
    doc.push(String::new());
    doc.extend(built_for(&routes));
    let name = &kernel.name.value;
    Entry {
        kernel: name.clone(),
        function: names::function(name),
        symbol: names::entry_symbol(library, name),
        span: kernel.name.span,
        doc,
        params: lowered.params,
        signature: lowered.signature,
        dispatch: lowered.dispatch,
        routes,
        problems: lowered.problems,
    }
}

/// Routes that differ only in their last key share a line.
fn built_for(routes: &[Route]) -> Vec<String> {
    let mut lines: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for route in routes {
        let Some((last, leading)) = route.keys.split_last() else { continue };
        let leading: String = leading.iter().map(|key| format!("{}: ", key.name)).collect();
        lines.entry(leading).or_default().push(&last.name);
    }
    if lines.is_empty() {
        return vec!["Nothing was built for this kernel.".into()];
    }
    let line = |(leading, mut lasts): (String, Vec<&str>)| {
        lasts.dedup();
        format!("- {leading}{}", lasts.join(", "))
    };
    ["Built for:".into()].into_iter().chain(lines.into_iter().map(line)).collect()
}

/// Refuses two rows that one call would both match, yet that compute different things.
pub(super) fn check_distinct(lowered: &Lowered, diagnostics: &mut Diagnostics) {
    let mut seen: HashMap<(&[KeyValue], u16), (&Row, &str)> = HashMap::new();
    for request in &lowered.requests {
        let (row, cpp) = (request.row, request.instantiation.cpp.as_str());
        for arch in &row.archs {
            let (earlier, earlier_cpp) =
                *seen.entry((&request.keys, arch.sm)).or_insert((row, cpp));
            if earlier_cpp != cpp {
                let keys: Vec<&str> =
                    lowered.dispatch.keys.iter().map(|key| key.name.as_str()).collect();
                diagnostics.push(Diagnostic::error(
                    row.span,
                    format!("a call cannot choose between {} and {}, since it passes only {}", earlier.label, row.label, keys.join(" and ")),
                    "make them separate kernels, or make the value an input and pass it as a scalar",
                ));
                return;
            }
        }
    }
}
