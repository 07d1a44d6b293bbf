//! Decides which units, and whether the program, share each host variable. Sealing leaves them all
//! global, and this module renames them or makes them local.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use kernsmith_plan::{Plan, names};
use kernsmith_spec::Export;

use super::{Part, Tie, by_origin, demangled_name};
use crate::build::host_code::Symbol;
use crate::build::project::Project;

/// These options of nvcc change what the preprocessor defines.
const MACRO_OPTIONS: [&str; 6] =
    ["-D", "-U", "-include", "--define-macro", "--undefine-macro", "--pre-include"];

/// The macro flags of a part. Parts that differ in them share no variable, since a macro may change
/// its type or initial value.
type Macros = BTreeSet<String>;

/// One variable, which the linker would merge in plain C++, and the parts that define it.
struct Variable<'a> {
    symbol: &'a Symbol<'a>,
    /// The macros are `None` for a variable that `export: cxx` exports whatever they are.
    macros: Option<&'a Macros>,
    holders: Vec<usize>,
}

pub struct Sharing<'a> {
    plan: &'a Plan,
    macros: Vec<Macros>,
    /// The program that links the library is assumed to have these macros.
    programs_macros: Macros,
}

#[derive(Default)]
pub struct Decisions {
    pub ties: Vec<Tie>,
    /// Each part's index maps to the objcopy options to run on its object.
    pub edits: HashMap<usize, Vec<String>>,
}

impl<'a> Sharing<'a> {
    pub fn new(plan: &'a Plan, project: &Project, parts: &[Part<'_>]) -> Self {
        let macros: Vec<Macros> = parts.iter().map(|part| macros(part, project)).collect();
        // Only C++ can call a spec's raw `text`, and `NAME.cuh` gives it the common defines.
        // Without `text`, several libraries may be built from one header with other defines.
        let has_text = plan.instances.iter().any(|instance| instance.address.is_none());
        let common = macros.iter().cloned().reduce(|one, other| &one & &other);
        Sharing { plan, programs_macros: common.filter(|_| has_text).unwrap_or_default(), macros }
    }

    fn variables<'p>(&'p self, parts: &'p [Part<'p>]) -> Vec<Variable<'p>> {
        let mut found = BTreeMap::new();
        for (index, part) in parts.iter().enumerate() {
            for symbol in part.code.variables().filter(|symbol| !part.code.is_shadow(symbol)) {
                let is_exported = self.plan.export == Export::Cxx
                    && !symbol.is_hidden
                    && !guarded(symbol.name).starts_with("_ZZ");
                let macros = Some(&self.macros[index]).filter(|_| !is_exported);
                let new = || Variable { symbol, macros, holders: Vec::new() };
                found.entry((symbol.name, macros)).or_insert_with(new).holders.push(index);
            }
        }
        found.into_values().collect()
    }

    fn is_for_the_program(&self, variable: &Variable<'_>) -> bool {
        self.plan.export == Export::Cxx
            && variable.macros.is_none_or(|it| *it == self.programs_macros)
    }

    /// Lists the parts that must be probed before `decide` is called.
    pub fn to_probe(&self, parts: &[Part<'_>]) -> BTreeSet<usize> {
        let mut wanted = BTreeSet::new();
        for variable @ Variable { symbol, holders, .. } in &self.variables(parts) {
            let includes = |&index: &usize| parts[index].source.compilation.map(|it| &it.includes);
            if !symbol.is_weak && holders.iter().any(|it| includes(it) != includes(&holders[0])) {
                wanted.extend(holders);
            } else if symbol.name.starts_with("_ZZ") && self.is_for_the_program(variable) {
                let is_unknown = |&&index: &&usize| {
                    parts[index].code.owner_touches_module(symbol.name).is_none()
                };
                wanted.extend(holders.iter().filter(is_unknown));
            }
        }
        wanted
    }

    /// Decides each variable's symbol. Without `may_join`, a unit keeps its own copy of a variable
    /// that would otherwise tie it to another unit.
    pub fn decide(&self, parts: &[Part<'_>], may_join: bool) -> Decisions {
        let (mut decisions, variables) = (Decisions::default(), self.variables(parts));
        // Both sets name variables as `guarded` does, so that a guard goes with its variable.
        let (mut kept_in_unit, mut kept_in_library) = (HashSet::new(), HashSet::new());
        for variable @ Variable { symbol: Symbol { name, .. }, holders, .. } in &variables {
            for tie in kernel_ties(parts, variable) {
                if may_join && tie.obstacle(parts).is_none() {
                    decisions.ties.push(tie);
                } else {
                    kept_in_unit.insert(guarded(name));
                }
            }
            if !may_join && holders.iter().any(|&it| parts[it].code.is_constructed(name)) {
                kept_in_unit.insert(guarded(name));
            }
            // A function's static may record what was done to this library's copy of a kernel or a
            // device variable. The program and other libraries have their own copies.
            let is_bound = |&index: &usize| {
                let was_found = || parts[index].findings.bound_statics.contains(*name);
                parts[index].code.owner_touches_module(name).unwrap_or_else(was_found)
            };
            let is_static = name.starts_with("_ZZ");
            if is_static && self.is_for_the_program(variable) && holders.iter().any(is_bound) {
                kept_in_library.insert(guarded(name));
            }
        }

        for variable @ Variable { symbol: Symbol { name, is_weak, .. }, macros, holders } in
            &variables
        {
            if kept_in_unit.contains(&guarded(name)) {
                holders.iter().for_each(|&part| decisions.keep_private(part, name));
                continue;
            }
            let is_open =
                self.is_for_the_program(variable) && !kept_in_library.contains(&guarded(name));
            // In plain C++ two headers could not both define a strong symbol. Here they can, since
            // their units are compiled apart, and each keeps its own variable.
            let same = if *is_weak {
                vec![holders.clone()]
            } else {
                by_origin(parts, &demangled_name(name), holders)
            };
            for (number, holders) in same.iter().enumerate() {
                let group = names::hash([&*format!("{macros:?} {number}")]);
                let own = names::variable_symbol(&self.plan.name, group, name);
                let shared = if is_open && number == 0 { *name } else { &own };
                decisions.share(parts, holders, name, shared);
            }
        }
        // Linked device code has one copy of a variable, so all that name it must share its shadow.
        for (index, Part { code, .. }) in parts
            .iter()
            .enumerate()
            .filter(|(_, it)| !(it.source.is_relocatable() && it.source.exports_cxx))
        {
            let shadows = code.variables().filter(|symbol| code.is_shadow(symbol));
            shadows.for_each(|shadow| decisions.keep_private(index, shadow.name));
        }
        decisions
    }
}

impl Decisions {
    fn edit(&mut self, part: usize, option: String) {
        self.edits.entry(part).or_default().push(option);
    }

    fn keep_private(&mut self, part: usize, name: &str) {
        self.edit(part, format!("--localize-symbol={name}"));
    }

    /// Makes the holders' copies of `name` one variable, whose symbol is `shared`.
    fn share(&mut self, parts: &[Part<'_>], holders: &[usize], name: &str, shared: &str) {
        let is_constructed = holders.iter().any(|&it| parts[it].code.is_constructed(name));
        let needs_it =
            |part: &usize| !is_constructed || parts[*part].code.is_used_after_startup(name);
        let (mut users, mut others): (Vec<usize>, Vec<usize>) =
            holders.iter().copied().partition(needs_it);
        if users.is_empty() {
            // One copy stays shared, since the program may still use the variable.
            users.push(others.remove(0));
        }
        others.into_iter().for_each(|part| self.keep_private(part, name));
        for &part in &users {
            if shared != name {
                self.edit(part, format!("--redefine-sym={name}={shared}"));
            }
            if !is_constructed && !parts[part].code.variable(name).is_weak {
                self.edit(part, format!("--weaken-symbol={shared}"));
            }
        }
        if is_constructed && users.len() > 1 {
            self.ties.push(Tie {
                what: format!(
                    "the variable `{}`, which each unit would construct",
                    demangled_name(name)
                ),
                remedy: "declare it `inline`, or `const` if nothing writes it",
                parts: users,
            });
        }
    }
}

/// A flag such as `static bool is_set_up` stands for one copy of a kernel, so units that share it
/// must share the kernel too.
fn kernel_ties(parts: &[Part<'_>], variable: &Variable<'_>) -> Vec<Tie> {
    let Variable { symbol, holders, .. } = variable;
    let mut by_kernel: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for &index in holders.iter().filter(|_| holders.len() > 1) {
        let kernels = parts[index].code.kernels_configured_by_users_of(symbol.name);
        kernels.into_iter().for_each(|kernel| by_kernel.entry(kernel).or_default().push(index));
    }
    let tie = |(kernel, parts)| Tie {
        what: format!("`{}`, and the attributes of `{kernel}`", demangled_name(symbol.name)),
        remedy: "set the attributes in every call",
        parts,
    };
    by_kernel.into_iter().filter(|(_, parts)| parts.len() > 1).map(tie).collect()
}

/// Gives a variable and its initialization guard the same name. `_ZGVZ1fvE1v` guards `_ZZ1fvE1v`,
/// and `_ZGV1v` guards `v`.
fn guarded(symbol: &str) -> String {
    match symbol.strip_prefix("_ZGV") {
        Some(rest) => format!("_Z{rest}"),
        None if symbol.starts_with("_Z") => symbol.to_owned(),
        None => format!("_Z{}{symbol}", symbol.len()),
    }
}

/// Collects a part's macro flags. The project's own are left out, as the program has them too.
fn macros(part: &Part<'_>, project: &Project) -> Macros {
    let defines = part.source.compilation.iter().flat_map(|it| &it.defines);
    let mut macros: Macros = defines.map(|(name, value)| format!("-D{name}={value}")).collect();
    let mut flags = part.source.users_flags().iter();
    while let Some(flag) = flags.next() {
        if MACRO_OPTIONS.contains(&flag.as_str()) {
            macros.extend(flags.next().map(|value| format!("{flag}{value}")));
        } else if flag
            .split([',', '='])
            .any(|it| MACRO_OPTIONS.iter().any(|option| it.starts_with(option)))
        {
            macros.insert(flag.clone());
        }
    }
    for define in &project.defines {
        macros.remove(&define.flag());
    }
    // Plain C++ often mixes files with and without assertions, and they share their variables.
    macros.retain(|flag| !matches!(flag.split('=').next(), Some("-DNDEBUG" | "-UNDEBUG")));
    macros
}
