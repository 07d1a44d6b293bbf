//! Finds what a build could leave out, and says how.

mod code;
mod compression;
mod data;
mod debug_and_ptx;
mod duplicates;
mod files;
mod sample;
mod unasked;
mod unused;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kernsmith_binary::error::Result;
use kernsmith_binary::model::Audit;

use crate::names::Names;
use crate::report::{Duplicate, Finding};
use crate::what_if::copies::Scopes;

/// A finding must save this many bytes, and at least the stored device code over the divisor below.
const SMALLEST_SAVING_BYTES: u64 = 1024;
const SMALLEST_SAVING_DIVISOR: u64 = 500;
const EXAMPLES: usize = 3;

struct Context<'a> {
    audit: &'a Audit,
    names: &'a Names<'a>,
    scopes: Scopes,
    smallest_saving: u64,
}

/// Findings may overlap, so their savings do not add up.
pub fn find(audit: &Audit, names: &Names) -> Result<(Vec<Duplicate>, Vec<Finding>)> {
    let stored: u64 = audit.inventory.modules.iter().map(|module| module.stored_bytes()).sum();
    let smallest_saving = SMALLEST_SAVING_BYTES.max(stored / SMALLEST_SAVING_DIVISOR);
    let context = Context { audit, names, scopes: Scopes::new(&audit.inventory), smallest_saving };
    let others = || {
        let finders = [
            data::find,
            compression::find,
            debug_and_ptx::find,
            files::find,
            unasked::find,
            unused::find,
        ];
        let findings: Result<Vec<_>> = finders.iter().map(|find| find(&context)).collect();
        (duplicates::find(audit, names), findings)
    };
    let (in_code, (duplicates, others)) = rayon::join(|| code::find(&context), others);
    let mut findings = [in_code?, others?.concat()].concat();
    findings.retain(|finding| finding.stored_bytes >= smallest_saving);
    findings.sort_by_key(|finding| Reverse(finding.stored_bytes));
    Ok((duplicates, findings))
}

/// Adds up the amounts by name, and returns the few names with the largest totals.
fn largest<'a>(amounts: impl IntoIterator<Item = (&'a str, u64)>) -> Vec<String> {
    let mut totals = BTreeMap::<_, u64>::new();
    for (name, amount) in amounts {
        *totals.entry(name).or_default() += amount;
    }
    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_by_key(|(_, total)| Reverse(*total));
    totals.into_iter().take(EXAMPLES).map(|(name, _)| name.into()).collect()
}
