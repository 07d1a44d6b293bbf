//! Renders the source of one kernel's entry points.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use kernsmith_plan::{Entry, LeftOut, Param, Plan, Steps, Variant};
use kernsmith_spec::arch::Arch;

use super::c;
use super::unit::arch_list;

#[derive(Template)]
#[template(path = "cuda/entry.cu", escape = "none")]
pub(super) struct EntrySource<'a> {
    banner: &'a str,
    plan: &'a Plan,
    entry: &'a Entry,
    parameters: c::Parameters,
    symbols: BTreeSet<&'a str>,
    /// This is `None` unless a usage or tuning file left out a route of guarded rules.
    left_out: Option<&'a LeftOut>,
    /// This maps each distinct list of architectures to its start in the array that all routes
    /// share.
    arch_lists: BTreeMap<&'a [Arch], usize>,
}

impl<'a> EntrySource<'a> {
    pub fn new(banner: &'a str, plan: &'a Plan, entry: &'a Entry) -> Self {
        let symbols = entry
            .routes
            .iter()
            .chain(&entry.stages)
            .map(|route| route.instance)
            .chain(entry.companions.iter().flatten().copied())
            .map(|instance| plan.instances[instance].symbol.as_str())
            .collect();
        let left_out = entry.dispatch.preference().map(|preference| &preference.left_out);
        let left_out = left_out.filter(|left_out| !left_out.routes.is_empty());
        let unbuilt = left_out.into_iter().flat_map(|it| &it.routes).map(|(_, archs)| archs);
        let lists =
            entry.routes.iter().chain(&entry.stages).map(|route| &route.archs).chain(unbuilt);
        let mut arch_lists: BTreeMap<&[Arch], usize> = lists.map(|archs| (&archs[..], 0)).collect();
        let mut next = 0;
        for (archs, start) in &mut arch_lists {
            *start = next;
            next += archs.len() + 1;
        }
        EntrySource {
            banner,
            plan,
            entry,
            parameters: c::parameters(entry),
            symbols,
            left_out,
            arch_lists,
        }
    }

    fn workspace_symbol(&self) -> &str {
        self.entry.other_symbols.workspace.as_deref().unwrap_or_default()
    }

    /// Returns the enum constants that the entry's params accept.
    fn variants(&self) -> impl Iterator<Item = &Variant> {
        let enums = self.entry.params.iter().filter_map(Param::enum_index);
        enums.flat_map(|index| &self.plan.enums[index].variants)
    }

    /// Returns the parameters of `ks_run`, which has its own names for the args.
    fn locals(&self, names: &'a [String]) -> Vec<(&str, &'a str)> {
        let params = self.entry.params.iter().map(|param| param.name.as_str());
        let types = self.parameters.iter().map(|(c_type, _)| c_type.as_str());
        types.zip(params.chain(names.iter().map(String::as_str))).collect()
    }

    /// Returns the C++ that calls `ks_run` with a `ks::Call ks_call`.
    fn run(&self) -> String {
        let namespace = match &self.entry.dispatch.steps {
            Steps::Scripted { namespace: Some(namespace), .. } => format!("::{namespace}::"),
            _ => String::new(),
        };
        let names: String = self.parameters.iter().map(|(_, name)| format!("{name}, ")).collect();
        format!("{namespace}ks_run({names}ks_call)")
    }
}

/// Spells an `int64_t` in C++, which has no literal for the smallest one.
fn int64(value: &i64) -> String {
    if *value == i64::MIN { "INT64_MIN".into() } else { value.to_string() }
}
