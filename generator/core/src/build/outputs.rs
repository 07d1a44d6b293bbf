//! Lists the kinds of file that a build can be asked for.

use std::collections::BTreeSet;
use std::str::FromStr;

use kernsmith_plan::Plan;
use kernsmith_spec::Goal;
use kernsmith_spec::diagnostic::suggest;

use super::link;
use super::manifest::Manifest;
use crate::emit::modules;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OutputKind {
    Static,
    Shared,
    Objects,
    Cubin,
    Ptx,
    Fatbin,
}

const NAMES: [(&str, OutputKind); 6] = [
    ("static", OutputKind::Static),
    ("shared", OutputKind::Shared),
    ("objects", OutputKind::Objects),
    ("cubin", OutputKind::Cubin),
    ("ptx", OutputKind::Ptx),
    ("fatbin", OutputKind::Fatbin),
];

/// The kinds that `--emit` names. There is at least one.
#[derive(Clone, Debug)]
pub struct Outputs(BTreeSet<OutputKind>);

impl Default for Outputs {
    fn default() -> Self {
        Outputs([OutputKind::Static, OutputKind::Shared].into())
    }
}

/// Reads a list such as `static,cubin`.
impl FromStr for Outputs {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let kind = |word: &str| {
            let found = NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
            found.map(|(_, kind)| *kind).ok_or_else(|| {
                format!("there is no output `{word}`; {}", suggest(word, NAMES.map(|it| it.0)))
            })
        };
        text.split(',').map(str::trim).map(kind).collect::<Result<_, _>>().map(Outputs)
    }
}

impl Outputs {
    /// Returns `None` if there are no lists.
    pub fn union(lists: impl IntoIterator<Item = Outputs>) -> Option<Outputs> {
        lists.into_iter().reduce(|one, other| Outputs(&one.0 | &other.0))
    }

    pub fn has(&self, kind: OutputKind) -> bool {
        self.0.contains(&kind)
    }

    /// Returns the path, within the output folder, of what a program would most likely ship.
    pub(super) fn main_path(&self, plan: &Plan) -> String {
        match () {
            _ if self.has(OutputKind::Shared) => Manifest::shared_path(plan),
            _ if self.has(OutputKind::Static) => Manifest::static_path(plan),
            _ if self.has(OutputKind::Objects) => link::OBJECTS.into(),
            _ => modules::FOLDER.into(),
        }
    }

    pub fn goal(&self) -> Goal {
        let is_module = |kind: &OutputKind| *kind >= OutputKind::Cubin;
        match (self.0.iter().all(is_module), self.0.iter().any(is_module)) {
            (true, _) => Goal::Modules,
            (false, true) => Goal::LibraryAndModules,
            (false, false) => Goal::Library,
        }
    }
}
