//! Merges requests that need the same machine code into one instance.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::names;
use super::rows::Row;
use crate::arch::Arch;
use crate::family::Instantiation;
use crate::spec::Kernel;

/// An instance that has no unit yet.
pub(super) struct Wanted<'a> {
    /// The first kernel that asked, whose flags and defines are those of all that did.
    pub kernel: &'a Kernel,
    pub row: &'a Row,
    pub instantiation: Instantiation,
    pub symbol: String,
    pub archs: BTreeSet<Arch>,
    pub requests: Vec<String>,
    /// The name that the first row gave its unit.
    pub unit: Option<String>,
}

type Identity<'a> = (String, &'a [String], &'a [(String, String)]);

#[derive(Default)]
pub(super) struct Instances<'a> {
    pub wanted: Vec<Wanted<'a>>,
    indices: HashMap<Identity<'a>, usize>,
    stems: HashSet<String>,
}

impl<'a> Instances<'a> {
    /// The index of the instance that serves `row`.
    pub fn request(
        &mut self,
        library: &str,
        kernel: &'a Kernel,
        row: &'a Row,
        instantiation: Instantiation,
    ) -> usize {
        let identity = (instantiation.cpp.clone(), &kernel.flags[..], &row.defines[..]);
        let index = *self.indices.entry(identity).or_insert(self.wanted.len());
        if index == self.wanted.len() {
            let mut stem = instantiation.stem.clone();
            while !self.stems.insert(stem.clone()) {
                stem = format!("{stem}_{index}");
            }
            self.wanted.push(Wanted {
                kernel,
                row,
                instantiation,
                symbol: names::instance_symbol(library, &stem),
                archs: BTreeSet::new(),
                requests: Vec::new(),
                unit: row.unit.clone(),
            });
        }
        let wanted = &mut self.wanted[index];
        wanted.archs.extend(&row.archs);
        wanted.requests.push(row.label.clone());
        index
    }
}
