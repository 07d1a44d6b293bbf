//! Groups rows into modules of device code, which a program loads through the driver.
//!
//! A program asks for a module by name, so each is a kernel's rows, or those of one `unit`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use kernsmith_spec::Kernel;
use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics};

use super::instances::PendingInstance;
use super::rows::Row;
use super::{Unit, names, units};

#[derive(Clone, Debug)]
pub struct Module {
    /// The unit has the module's name, and every architecture that one of its kernels has.
    pub unit: Unit,
    /// Rust has this name for the module's constant.
    pub constant: String,
    pub kernels: Vec<ModuleKernel>,
}

#[derive(Clone, Debug)]
pub struct ModuleKernel {
    pub instance: usize,
    /// A `text` or a launcher has no name. All the kernels that it brings keep their own.
    pub name: Option<String>,
    pub archs: Vec<Arch>,
}

/// A row that is built, with its instance and its name in the module.
pub(super) struct Wanted<'a> {
    pub kernel: &'a Kernel,
    pub row: &'a Row,
    pub instance: usize,
    pub name: Option<String>,
}

impl Wanted<'_> {
    fn error(&self, message: String, remedy: &str) -> Diagnostic {
        let span = self.kernel.unit.as_ref().map_or(self.kernel.name.span, |unit| unit.span);
        Diagnostic::error(span, message, remedy)
    }
}

pub(super) fn group(
    wanted: &[Wanted],
    pending: &[PendingInstance],
    diagnostics: &mut Diagnostics,
) -> Vec<Module> {
    let mut by_name: BTreeMap<&str, Vec<&Wanted>> = BTreeMap::new();
    for each in wanted {
        let name = each.row.unit.as_ref().unwrap_or(&each.kernel.name.value);
        by_name.entry(name).or_default().push(each);
    }
    let (mut modules, mut constants) = (Vec::new(), HashMap::from([("ALL".to_owned(), "")]));
    for (name, members) in by_name {
        diagnostics.take(check(name, &members));
        let constant = names::rust_constant(name);
        if constants.insert(constant.clone(), name).is_some() {
            let message =
                format!("the module `{name}` would be `{constant}` in Rust, which is taken");
            diagnostics.push(members[0].error(message, "give it another name with `unit`"));
        }
        let instances = BTreeSet::from_iter(members.iter().map(|it| it.instance));
        let mut unit = units::unit(name.to_owned(), &Vec::from_iter(instances), pending);
        let archs = BTreeSet::from_iter(members.iter().flat_map(|it| it.row.archs.iter().copied()));
        unit.compilation.archs = archs.into_iter().collect();
        let kernel = |each: &&Wanted| ModuleKernel {
            instance: each.instance,
            name: each.name.clone(),
            archs: each.row.archs.clone(),
        };
        modules.push(Module { unit, constant, kernels: members.iter().map(kernel).collect() });
    }
    modules
}

fn check(module: &str, members: &[&Wanted]) -> Result<(), Diagnostic> {
    let first = members[0];
    let mut named: HashMap<(&str, u16), &Wanted> = HashMap::new();
    for &each in members {
        let (one, other) = (&first.row.label, &each.row.label);
        if (&each.kernel.flags, &each.row.defines) != (&first.kernel.flags, &first.row.defines) {
            let message = format!(
                "the module `{module}` would hold {one} and {other}, which differ in flags or defines"
            );
            return Err(each.error(message, "give them different modules with `unit`"));
        }
        if each.kernel.is_relocatable() {
            let message = format!("{other} has relocatable device code, but a module is whole");
            return Err(
                each.error(message, "remove `-rdc` and `-dlto`, and `include` all that it calls")
            );
        }
        let Some(name) = &each.name else { continue };
        for arch in &each.row.archs {
            let earlier = *named.entry((name, arch.sm)).or_insert(each);
            if earlier.instance != each.instance {
                let message =
                    format!("{} and {other} would both be called `{name}`", earlier.row.label);
                return Err(
                    each.error(message, "print in `symbol` every axis that tells them apart")
                );
            }
        }
    }
    Ok(())
}
