//! Finds the device variables that units must share.
//!
//! Each unit is a CUDA module with its own copy of every variable, and modules cannot share them
//! without relocatable device code, which is slower. So the instances that use a written variable
//! must be in one unit.

use std::collections::{BTreeMap, BTreeSet};

use kernsmith_binary::compiled;
use kernsmith_binary::fatbin::Kind;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::ptx::{self, Access};
use super::{Part, Tie, by_origin, demangled_name};
use crate::build::host_code::HostCode;

/// The names of nvcc's own constants and of cuRAND's tables start with these. They are not `const`,
/// but nothing writes them, so they need no second compile.
const READ_ONLY: [&str; 10] = [
    "$",
    "_ZT",
    "__const",
    "__cudart_",
    "__nv_",
    "__unnamed_",
    "__PRETTY_FUNCTION__",
    "__cr_lgamma_table",
    "precalc_xorwow_",
    "mrg32k3aM",
];
const VARIABLE_SECTIONS: [&str; 2] = [".nv.global", ".nv.constant3"];

/// Lists the variables in an object's device code that are not known to be read-only. Each
/// demangled name maps to whether it is in constant memory. Returns `None` if the code is damaged.
pub fn variables(object: &[u8], host: &HostCode<'_>) -> Option<BTreeMap<String, bool>> {
    let mut found = BTreeMap::new();
    let mut add = |name: &str, is_in_constant_memory| {
        if !READ_ONLY.iter().any(|start| name.starts_with(start)) {
            found.insert(demangled_name(name), is_in_constant_memory);
        }
    };
    for entry in compiled::entries(object)? {
        if entry.module.kind == Kind::Ptx {
            let code = ptx::code(&String::from_utf8_lossy(&entry.decompressed()?));
            let variables = ptx::Module::parse(&code).variables;
            variables.iter().for_each(|(name, it)| add(name, it.is_in_constant_memory));
        } else if entry.module.kind == Kind::Cubin {
            let bytes = entry.decompressed()?;
            let cubin = object::File::parse(&*bytes).ok()?;
            for symbol in cubin.symbols().filter(|symbol| symbol.kind() == SymbolKind::Data) {
                let Some(index) = symbol.section_index() else { continue };
                let section = cubin.section_by_index(index).ok()?.name().ok()?;
                if VARIABLE_SECTIONS.iter().any(|start| section.starts_with(start)) {
                    add(symbol.name().ok()?, section.starts_with(".nv.constant"));
                }
            }
        }
    }
    let shadows = host.shadows();
    found.retain(|name, _| !shadows.get(name).is_some_and(|shadow| shadow.is_const));
    Some(found)
}

/// Finds the variables that several parts define and something might write, with those parts.
pub fn suspects(parts: &[Part<'_>]) -> BTreeMap<String, Vec<usize>> {
    let mut holders = writable(parts);
    holders.retain(|_, holders| holders.len() > 1);
    holders
}

/// Finds the variables that something might write, with the parts that define them.
pub fn writable(parts: &[Part<'_>]) -> BTreeMap<String, Vec<usize>> {
    let mut holders: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    let mut writable = BTreeSet::new();
    for (index, part) in parts.iter().enumerate().filter(|it| !it.1.device_variables.is_empty()) {
        let shadows = part.code.shadows();
        for (name, is_in_constant_memory) in &part.device_variables {
            holders.entry(name.clone()).or_default().push(index);
            if !is_in_constant_memory || shadows.get(name).is_some_and(|it| it.may_be_written) {
                writable.insert(name);
            }
        }
    }
    holders.retain(|name, _| writable.contains(name));
    holders
}

/// Ties the parts that really use one written variable. The `suspects` must have been probed.
pub fn ties(parts: &[Part<'_>], suspects: BTreeMap<String, Vec<usize>>) -> Vec<Tie> {
    let holders: BTreeSet<usize> = suspects.values().flatten().copied().collect();
    let shadows: BTreeMap<_, _> =
        holders.iter().map(|&it| (it, parts[it].code.shadows())).collect();
    let mut ties = Vec::new();
    for (name, holders) in &suspects {
        let uses = |index: &usize| {
            parts[*index].findings.accesses.contains_key(name)
                || shadows[index].get(name).is_some_and(|shadow| shadow.is_used)
        };
        let writes = |index: &usize| {
            let (findings, shadow) = (&parts[*index].findings, shadows[index].get(name));
            let is_const = findings.const_statics.contains(name);
            let least = if is_const { Access::Written } else { Access::Escapes };
            findings.accesses.get(name).is_some_and(|access| *access >= least)
                || shadow.is_some_and(|shadow| shadow.may_be_written)
        };
        for mut users in by_origin(parts, name, holders) {
            users.retain(uses);
            if users.len() > 1 && users.iter().any(writes) {
                ties.push(Tie {
                    what: format!("the device variable `{name}`, which is written"),
                    remedy: "pass the data as an argument or in the workspace. If nothing writes \
                             it, declare it `const`",
                    parts: users,
                });
            }
        }
    }
    ties
}
