//! Adds up the device code's bytes by one key, for `--by`.

mod arguments;
mod spec;
mod units;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use kernsmith_binary::error::Result;
use kernsmith_binary::fatbin::{Arch, Kind, Module};
use kernsmith_binary::model::{Audit, Binary, NameId, Resources};

use crate::estimate::{self, Owner, Tally};
use crate::manifest;
use crate::names::Names;
use crate::report::{ArchResources, Group, Grouping};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Arch,
    File,
    Unit,
    Template,
    Kernel,
    Argument,
    Spec,
    Axis,
}

const KEYS: [(&str, Key); 8] = [
    ("arch", Key::Arch),
    ("file", Key::File),
    ("unit", Key::Unit),
    ("template", Key::Template),
    ("kernel", Key::Kernel),
    ("argument", Key::Argument),
    ("spec", Key::Spec),
    ("axis", Key::Axis),
];

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Key, String> {
        let name = match text.strip_suffix('s').filter(|_| text != "axis").unwrap_or(text) {
            "arg" => "argument",
            "axe" => "axis",
            singular => singular,
        };
        KEYS.iter().find(|(known, _)| *known == name).map(|(_, key)| *key).ok_or_else(|| {
            format!("there is no such key; use one of {}", KEYS.map(|(name, _)| name).join(", "))
        })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = KEYS.iter().find(|(_, key)| key == self).map_or("", |(name, _)| name);
        formatter.write_str(name)
    }
}

pub(crate) type Rows = HashMap<String, Tally>;

pub fn by(audit: &Audit, names: &Names, key: Key) -> Result<Grouping> {
    let all = || Functions::of(audit, 0..audit.contents.len());
    let origins = || manifest::required_origins(audit, names, &key.to_string());
    let mut groups = match key {
        Key::Arch => groups(archs(audit)),
        Key::File => {
            groups(of_modules(audit, |module| file_name(audit.inventory.binary_of(module)).into()))
        }
        Key::Unit => units::groups(audit, names),
        Key::Template => groups(all().templates(names)),
        Key::Kernel => kernels(audit, names, all()),
        Key::Argument => groups(arguments::rows(&all(), names)),
        Key::Spec => groups(spec::kernels(audit, &origins()?)),
        Key::Axis => groups(spec::axes(audit, &origins()?)),
    };
    groups.sort_by(|one, other| {
        let size = |group: &Group| (group.stored_bytes, group.raw_bytes);
        size(other).cmp(&size(one)).then_with(|| one.name.cmp(&other.name))
    });
    Ok(Grouping {
        key: key.to_string(),
        overlaps: matches!(key, Key::Argument | Key::Axis),
        groups,
    })
}

/// The bytes of some modules, added up by the function or variable that they belong to.
#[derive(Default)]
pub(crate) struct Functions {
    pub named: BTreeMap<NameId, Tally>,
    data: BTreeMap<NameId, Tally>,
    rest: Rows,
}

impl Functions {
    pub fn of(audit: &Audit, modules: Range<usize>) -> Self {
        let mut functions = Functions::default();
        for module in modules {
            estimate::split(audit, module, |owner, tally| match owner {
                Owner::Function(each) => *functions.named.entry(each.name).or_default() += tally,
                Owner::Data(name) => *functions.data.entry(name).or_default() += tally,
                Owner::Rest(name) => add(&mut functions.rest, name, tally),
            });
        }
        functions
    }

    /// Returns the rows for what belongs to no function, with a row for each variable.
    pub fn others(&self, names: &Names) -> Rows {
        let mut rows = self.rest.clone();
        for (&id, &tally) in &self.data {
            add(&mut rows, &format!("{} {}", estimate::DATA, names.short(id)), tally);
        }
        rows
    }

    pub fn templates(&self, names: &Names) -> Rows {
        let mut rows = self.rest.clone();
        self.data.values().for_each(|&tally| add(&mut rows, estimate::DATA, tally));
        self.named.iter().for_each(|(&id, &tally)| add(&mut rows, names.template(id), tally));
        rows
    }
}

pub(crate) fn add(rows: &mut Rows, name: &str, tally: Tally) {
    match rows.get_mut(name) {
        Some(row) => *row += tally,
        None => drop(rows.insert(name.to_owned(), tally)),
    }
}

pub(crate) fn archs(audit: &Audit) -> Rows {
    of_modules(audit, arch_name)
}

/// Names a module's row: `sm_90` for a cubin, and `sm_90 ptx` or the like for other kinds.
pub(crate) fn arch_name(module: &Module) -> String {
    match module.kind {
        Kind::Cubin => module.arch.to_string(),
        kind => format!("{} {}", module.arch, kind.name()),
    }
}

/// Names the file that holds `binary`. For a member of a static library, that is the library.
pub(crate) fn file_name(binary: &Binary) -> &str {
    let archive = |member: &String| binary.name.strip_suffix(&format!("({member})"));
    binary.member.as_ref().and_then(archive).unwrap_or(&binary.name)
}

fn of_modules(audit: &Audit, name: impl Fn(&Module) -> String) -> Rows {
    let mut rows = Rows::new();
    for (index, module) in audit.inventory.modules.iter().enumerate() {
        *rows.entry(name(module)).or_default() += estimate::whole(audit, index);
    }
    rows
}

fn kernels(audit: &Audit, names: &Names, functions: Functions) -> Vec<Group> {
    // Copies in several units may differ; the most that any needs is what limits a launch.
    let mut most: HashMap<NameId, BTreeMap<Arch, Resources>> = HashMap::new();
    for (module, contents) in audit.inventory.modules.iter().zip(&audit.contents) {
        for function in &contents.functions {
            let Some(resources) = function.resources else { continue };
            let most = most.entry(function.name).or_default().entry(module.arch).or_default();
            most.registers = most.registers.max(resources.registers);
            most.shared_bytes = most.shared_bytes.max(resources.shared_bytes);
            most.stack_bytes = most.stack_bytes.max(resources.stack_bytes);
        }
    }
    let others = functions.others(names);
    let ids: Vec<NameId> = functions.named.keys().copied().collect();
    let kernels =
        functions.named.into_iter().zip(names.distinct(&ids)).map(|((id, tally), name)| {
            let resources = most.remove(&id).into_iter().flatten().map(|(arch, most)| {
                let Resources { registers, shared_bytes, stack_bytes } = most;
                ArchResources { arch: arch.to_string(), registers, shared_bytes, stack_bytes }
            });
            let symbol = Some(names.symbol(id).to_owned());
            Group { symbol, resources: resources.collect(), ..group(name, tally) }
        });
    kernels.chain(groups(others)).collect()
}

fn groups(rows: Rows) -> Vec<Group> {
    rows.into_iter().map(|(name, tally)| group(name, tally)).collect()
}

pub(crate) fn group(name: String, tally: Tally) -> Group {
    let Tally { kernels, stored_bytes, stored_is_estimate, raw_bytes, used } = tally;
    let (symbol, resources, used) = (None, Vec::new(), used.if_known());
    Group { name, symbol, kernels, stored_bytes, stored_is_estimate, raw_bytes, used, resources }
}
